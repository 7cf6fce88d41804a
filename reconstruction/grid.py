"""The elements of a map: where each lies and how large it is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_ELEMENTS = 100_000


@dataclass(frozen=True, eq=False)
class Grid:
    centres_mm: NDArray[np.float32]
    """By element and axis: x, y and, in 3D, z."""
    sizes: NDArray[np.float32]
    """Each element's area in mm², or its volume in mm³."""
    spacing_mm: float
    """The edge of a square or cubic element; for triangles, about that of a square of their area."""

    @classmethod
    def box(cls, region_mm: ArrayLike, spacing_mm: float) -> Self:
        """Squares or cubes centred on a region, given as (low, high) for each axis. The last runs fastest."""
        region = np.asarray(region_mm, float)
        counts = np.ceil((region[:, 1] - region[:, 0]) / spacing_mm - 1e-9)
        if counts.prod() > MAX_ELEMENTS:
            raise ValueError(
                f"a map with a spacing of {spacing_mm:g} mm would pass the limit of {MAX_ELEMENTS} elements; "
                "raise the scene's spacing_mm"
            )
        axes = [
            middle + spacing_mm * (np.arange(count) - (count - 1) / 2)
            for middle, count in zip(region.mean(axis=1), counts, strict=True)
        ]
        centres = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        sizes = np.full(len(centres), spacing_mm ** len(axes), np.float32)
        return cls(centres.astype(np.float32), sizes, float(spacing_mm))

    def __len__(self) -> int:
        return len(self.centres_mm)

    @property
    def dimensions(self) -> int:
        return int(self.centres_mm.shape[1])

    def select(self, keep: NDArray[np.bool_]) -> Self:
        return type(self)(self.centres_mm[keep], self.sizes[keep], self.spacing_mm)

    def neighbours(self, count: int | None = None) -> NDArray[np.intp]:
        """Each element's nearest elements, itself first: by default 9 in 2D and 7 in 3D."""
        from scipy.spatial import KDTree  # Only fitting needs this, and running a model needs no SciPy.

        count = min(count or (9 if self.dimensions == 2 else 7), len(self))
        nearest = KDTree(self.centres_mm).query(self.centres_mm, k=list(range(1, count + 1)))[1]
        return np.asarray(nearest, np.intp)
