"""A tank's meshes, electrodes and map."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import Delaunay

from reconstruction.forward import Electrodes, Mesh
from reconstruction.forward.mesh import Floats, Indices
from reconstruction.grid import MAX_ELEMENTS, Grid
from reconstruction.scenes.tank import Tank

# The field bends most at the electrodes' edges, so the rings of a mesh close up toward the wall.
_WALL_REFINEMENT = (0.45, 0.6, 0.8)


def tank_grid(tank: Tank) -> Grid:
    if tank.elements == "triangles":
        count = np.pi * np.prod(tank.radius_mm) / tank.spacing_mm**2
        if count > MAX_ELEMENTS:
            raise ValueError(f"the map would pass the limit of {MAX_ELEMENTS} elements; raise spacing_mm")
        rings = max(2, round(np.sqrt(count / 6)))
        nodes_mm = (
            ring_points(np.linspace(1, 0, rings + 1), np.full(rings + 1, 1.04 / rings)) * tank.radius_mm
        )
        mesh = Mesh.with_narrow_band(nodes_mm, Delaunay(nodes_mm).simplices)
        return Grid(mesh.centres_mm.astype(np.float32), mesh.sizes.astype(np.float32), tank.spacing_mm)
    region_mm = [*((-radius, radius) for radius in tank.radius_mm), (0, tank.depth_mm)]
    box = Grid.box(region_mm[: tank.dimensions], tank.spacing_mm)
    return box.select(from_wall_mm(tank, box.centres_mm) > 0)


def tank_mesh(tank: Tank, mesh_mm: float, turns: ArrayLike = 0.0) -> Mesh:
    """Rings of nodes, stacked in 3D. `turns` rotates each ring, to give other meshes of the same tank."""
    step = mesh_mm / max(tank.radius_mm)
    wall_steps = step * np.array(_WALL_REFINEMENT[:: 1 if tank.dimensions == 2 else 3])
    inner_radius = 1 - 0.87 * wall_steps.sum()
    inner = np.linspace(inner_radius, 0, max(1, round(inner_radius / (0.87 * step))) + 1)
    radii = np.r_[1, 1 - 0.87 * np.cumsum(wall_steps)[:-1], inner]
    nodes_mm = ring_points(radii, np.r_[wall_steps, np.full(len(inner), step)], turns=turns) * tank.radius_mm
    cells = Delaunay(nodes_mm).simplices
    if tank.dimensions == 3:
        heights_mm = np.linspace(0, tank.depth_mm, max(2, round(tank.depth_mm / mesh_mm)) + 1)
        nodes_mm, cells = stacked(nodes_mm, heights_mm), _prisms(cells, len(heights_mm) - 1)
    return Mesh.with_narrow_band(nodes_mm.astype(np.float32), cells, tank.depth_mm)


def tank_electrodes(tank: Tank, mesh: Mesh, shift_mm: ArrayLike = 0.0, width: ArrayLike = 1.0) -> Electrodes:
    """The scene's electrodes and then the idle ones, moved along the wall and up, and scaled in width."""
    settings = tank.electrodes
    angles = np.radians(settings.angles_deg + settings.idle_angles_deg)[:, None]
    if settings.heights_mm:  # A sunflower's seeds cover a disc evenly.
        seeds = np.arange(12) + 0.5
        patch = np.sqrt(seeds / 12)[:, None] / 2 * np.c_[np.cos(2.4 * seeds), np.sin(2.4 * seeds)]
    else:
        points = max(8, round(8 * settings.width_mm / tank.mesh_mm))
        patch = np.c_[(np.arange(points) + 0.5) / points - 0.5, np.zeros(points)]
    offsets_mm = patch * settings.width_mm * np.reshape(width, (-1, 1, 1))
    offsets_mm = offsets_mm + np.broadcast_to(shift_mm, (len(angles), 2))[:, None]
    x_mm, y_mm = tank.radius_mm
    angles = angles + offsets_mm[..., 0] / np.hypot(x_mm * np.sin(angles), y_mm * np.cos(angles))
    axes = [x_mm * np.cos(angles), y_mm * np.sin(angles)]
    if settings.heights_mm:
        axes.append(np.array(settings.heights_mm)[:, None] + offsets_mm[..., 1])
    return Electrodes.at(mesh, np.stack(axes, axis=-1))


def from_wall_mm(tank: Tank, points_mm: Floats) -> Floats:
    """How far inside the wall points lie. In an ellipse this errs on the near side."""
    distance_mm: Floats = (1 - np.linalg.norm(points_mm[..., :2] / tank.radius_mm, axis=-1)) * min(
        tank.radius_mm
    )
    return distance_mm


def ring_points(
    radii: Floats, steps: Floats, multiple: int = 1, turns: ArrayLike = 0.0
) -> NDArray[np.float64]:
    """Points about `steps` apart on circles, each of which holds a multiple of `multiple` of them."""
    rings = []
    for radius, step, turn in zip(radii, steps, np.resize(turns, len(radii)), strict=True):
        count = multiple * max(1, round(2 * np.pi * radius / step / multiple)) if radius else 1
        angles = 2 * np.pi * (np.arange(count) / count + turn)
        rings.append(radius * np.c_[np.cos(angles), np.sin(angles)])
    return np.concatenate(rings)


def stacked(points_mm: Floats, heights_mm: Floats) -> NDArray[np.float64]:
    return np.column_stack([np.tile(points_mm, (len(heights_mm), 1)), np.repeat(heights_mm, len(points_mm))])


def _prisms(triangles: Indices, layers: int) -> Indices:
    """Three tetrahedra for each triangle and layer. With sorted corners, neighbours' cuts agree."""
    nodes = triangles.max() + 1
    corners = np.sort(triangles, axis=1)
    prisms = np.c_[corners, corners + nodes]
    tetrahedra = prisms[:, [[0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5]]].reshape(-1, 4)
    cells: Indices = (tetrahedra + nodes * np.arange(layers)[:, None, None]).reshape(-1, 4)
    return cells
