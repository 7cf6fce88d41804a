"""Many inclusions, at any contrast, from one factorisation of the body without them.

An inclusion adds `t M` to the stiffness matrix `K`, where `t` is its extra conductivity. With the fields `U`,
the resistance changes by `-t (m₀ - t m₁ + t² m₂ - ...)`, where `mₖ = Uᵀ M (K⁻¹ M)ᵏ U`. That series diverges
for urine, but its [2/2] matrix Padé approximant (two steps of block Lanczos) is good to a few percent.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from reconstruction.forward.mesh import Floats
from reconstruction.forward.solution import Solution

NEGLIGIBLE_MODE = 1e-5


def inclusion_changes_ohm(solution: Solution, shares: Floats, extra_s_per_m: Sequence[float]) -> Floats:
    """The change in `resistance_ohm` for each inclusion (a row of `shares`, per cell) and each contrast."""
    stiffnesses = [_stiffness(solution, share) for share in shares]
    fields = solution.fields

    # Most of an inclusion's modes are weak. Equal sizes keep them above rounding, and the weakest go.
    starts, sizes = [], []
    for stiffness in stiffnesses:
        energy, modes = np.linalg.eigh((fields.T @ (stiffness @ fields)).astype(float))
        kept = energy > NEGLIGIBLE_MODE * energy[-1]
        starts.append(fields @ (modes[:, kept] / np.sqrt(energy[kept])).astype(fields.dtype))
        sizes.append(modes[:, kept] * np.sqrt(energy[kept]))
    cuts = np.cumsum([size.shape[1] for size in sizes])[:-1]

    sources = np.hstack([stiffness @ start for stiffness, start in zip(stiffnesses, starts, strict=True)])
    replies = solution.factor.solve(sources) + fields @ (solution.per_volt.T @ sources)
    parts = zip(stiffnesses, np.split(replies, cuts, axis=1), strict=True)
    echoes = np.hstack([stiffness @ reply for stiffness, reply in parts])
    halves = solution.factor.half_solve(echoes)

    changes = []
    columns = (np.split(each, cuts, axis=1) for each in (sources, replies, echoes, halves))
    t = np.asarray(extra_s_per_m)[:, None, None]
    for size, source, reply, echo, half in zip(sizes, *columns, strict=True):
        m0, m1, m2 = np.eye(size.shape[1]), source.T @ reply, echo.T @ reply
        m3 = half.T @ half + (echo.T @ fields) @ (solution.per_volt.T @ echo)
        system = np.block([[m0, m1], [m1, m2]]) + t * np.block([[m1, m2], [m2, m3]]).astype(float)
        drive = np.vstack([m0, m1]) @ size.T
        changes.append(-t * drive.T @ np.linalg.pinv(system, rcond=1e-7, hermitian=True) @ drive)
    return np.array(changes)


def _stiffness(solution: Solution, share: Floats) -> sparse.csr_array:
    inside = np.flatnonzero(share > 0)
    conductance = solution.mesh.to_edges[:, inside] @ share[inside]
    edges = np.flatnonzero(conductance != 0)
    difference = solution.mesh.topology.difference[edges]
    return (difference.T @ (difference * conductance[edges, None])).tocsr()
