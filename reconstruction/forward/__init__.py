"""The forward model: linear finite elements and the complete electrode model, in 2D and 3D.

Lengths are in mm and conductivities in S/m. A 2D mesh stands for a slab of `Mesh.thickness_mm`.

    mesh = Mesh.with_narrow_band(nodes_mm, cells)
    electrodes = Electrodes.at(mesh, points_mm)
    solution = solve(mesh, electrodes, mesh.conductance(conductivity), contact_ohm)
    frame_ohm = solution.frame_ohm(injections)
"""

from reconstruction.forward.electrodes import Electrodes
from reconstruction.forward.inclusion import inclusion_changes_ohm
from reconstruction.forward.mesh import Mesh, lattice_cells
from reconstruction.forward.solution import Solution, solve

__all__ = ["Electrodes", "Mesh", "Solution", "inclusion_changes_ohm", "lattice_cells", "solve"]
