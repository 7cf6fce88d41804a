"""A banded Cholesky factor that solves many right-hand sides at the speed of a matrix product."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import cholesky_banded, get_blas_funcs

from reconstruction.forward.mesh import Floats


class BandedCholesky:
    """LAPACK's own banded solve reads the whole factor again for each right-hand side.

    Cut into squares as wide as the band, the factor is triangles on the diagonal and triangles below it.
    """

    def __init__(self, band: Floats) -> None:
        """`band[j, i - j]` holds entry (i, j), in a whole number of squares. It is overwritten."""
        factor = cholesky_banded(band.T, overwrite_ab=True, lower=True, check_finite=False)
        self._width = width = band.shape[1] - 1
        flat, size = factor.ravel(order="F"), factor.itemsize
        strides = width * (width + 1) * size, width * size, size
        count = len(band) // width
        self._diagonal = as_strided(flat, (count, width, width), strides).copy().mT
        self._below = as_strided(flat[width:], (count - 1, width, width), strides).copy().mT
        self._solve_triangle, self._times_triangle = get_blas_funcs(("trsm", "trmm"), (factor,))

    def half_solve(self, right: Floats) -> Floats:
        """L⁻¹ b, whose Gram matrix is bᵀ A⁻¹ b."""
        out = np.zeros((len(self._diagonal), self._width, right.shape[1]), self._diagonal.dtype)
        out.reshape(-1, right.shape[1])[: len(right)] = right
        # Transposed, the blocks are in BLAS's own order, and are solved in place.
        blocks = out.mT
        for k in range(int(out.any(axis=(1, 2)).argmax()), len(out)):
            if k:
                blocks[k] -= self._times_triangle(1, self._below[k - 1], blocks[k - 1], side=1, trans_a=1)
            self._solve_triangle(1, self._diagonal[k], blocks[k], side=1, lower=1, trans_a=1, overwrite_b=1)
        return out.reshape(-1, right.shape[1])

    def solve(self, right: Floats) -> Floats:
        out = self.half_solve(right)
        blocks = out.reshape(-1, self._width, right.shape[1]).mT
        for k in reversed(range(len(blocks))):
            if k < len(self._below):
                blocks[k] -= self._times_triangle(1, self._below[k], blocks[k + 1], side=1)
            self._solve_triangle(1, self._diagonal[k], blocks[k], side=1, lower=1, overwrite_b=1)
        return out[: len(right)]
