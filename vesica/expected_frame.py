"""What a scanner should measure on a scene with nothing unusual in it."""

import numpy as np

from acquisition.files.differences import Expected
from reconstruction.forward import solve
from reconstruction.scenes import Scene
from reconstruction.tank_geometry import tank_electrodes, tank_mesh


def expected_frame(scene: Scene) -> Expected:
    injections = np.array(scene.injections)
    if scene.has_person:
        from simulators.person import Person

        return Expected(injections, np.asarray(Person(scene, living=False).transfer_ohm(0.0), np.float64))
    tank, count = scene.tank, scene.electrode_count
    mesh = tank_mesh(tank, tank.mesh_mm)
    conductance = mesh.conductance(np.full(len(mesh.cells), tank.water_s_per_m))
    solution = solve(mesh, tank_electrodes(tank, mesh), conductance, np.sqrt(np.prod(tank.contact_ohm)))
    frame_ohm, jacobian = solution.frame_ohm(injections)[:, :count], solution.jacobian(injections)[:, :count]
    return Expected(injections, np.asarray(frame_ohm, np.float64), np.asarray(jacobian, np.float64))
