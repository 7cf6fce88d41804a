"""Time maps, fitting and simulation beside pyEIT and scikit-learn, in processor time on one core.

The tank's model is kit4's, trained for a few steps only: its arithmetic is that of a full one.
pyEIT's `solve` is one product with a matrix that its set-up made beforehand, and it has point electrodes.
scikit-learn is handed each element's principal components; our time includes features and PCA.

Example: python benchmarks/map_speed.py
"""

import argparse
import tempfile
import time

import numpy as np
from joblib import parallel_config
from pyeit.eit import protocol
from pyeit.eit.fem import EITForward
from pyeit.eit.jac import JAC
from pyeit.mesh import PyEITMesh
from scipy.spatial import KDTree
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from threadpoolctl import threadpool_limits

import vesica
from reconstruction.tank_geometry import tank_electrodes, tank_mesh
from reconstruction.tracking.tracker import Tracker
from simulators.pelvis.body import DISTURBANCES, simulate_body, table_weights
from simulators.pelvis.trunk import Lattice, Trunk
from simulators.person import Person
from vesica.training.tank.cases import UNSEEN_MESH

FITTING_CASES = 2000
FRAMES_PER_BODY = 100


def cpu_s(work, repeats=1, rounds=3):
    """The best round's mean."""
    times_s = []
    for _ in range(rounds):
        started_s = time.process_time()
        for _ in range(repeats):
            work()
        times_s.append((time.process_time() - started_s) / repeats)
    return min(times_s)


def row(work, ours_s, peer, peer_s):
    ours, theirs = (f"{s:.3g} s" if s >= 1 else f"{1e3 * s:.3g} ms" for s in (ours_s, peer_s))
    ratio = peer_s / ours_s
    print(f"| {work} | {ours} | {peer}: {theirs} | {ratio:,.{0 if ratio >= 10 else 2}f} |", flush=True)


def kit4_with(**training):
    scene = vesica.load_scene("kit4").model_dump()
    scene["domain"]["training"] |= training
    return vesica.Scene.model_validate(scene)


def for_pyeit(mesh, electrode_nodes):
    """pyEIT wants every cell's corners in the positive order."""
    nodes, cells = mesh.nodes_mm.astype(float), mesh.cells.copy()
    backward = np.linalg.det(nodes[cells[:, 1:]] - nodes[cells[:, :1]]) < 0
    cells[backward, :2] = cells[backward, 1::-1]
    return PyEITMesh(nodes, cells, el_pos=electrode_nodes), protocol.create(16)


def tank_for_pyeit(tank, mesh):
    return for_pyeit(mesh, tank_electrodes(tank, mesh).nodes[:, 0, 0])


def gauss_newton(elements):
    """pyEIT's name and time for one image, on a disc of about so many triangles."""
    tank, mesh_mm = vesica.load_scene("kit4").tank, 7.0
    for _ in range(4):
        mesh = tank_mesh(tank, mesh_mm)
        mesh_mm *= (len(mesh.cells) / elements) ** 0.5
    solver = JAC(*tank_for_pyeit(tank, mesh))
    solver.setup()
    frame = solver.v0 * 1.01
    return f"pyEIT's `solve`, {len(mesh.cells):,} elements", cpu_s(
        lambda: solver.solve(frame, solver.v0), 500
    )


def maps_and_fitting():
    with tempfile.TemporaryDirectory() as work_dir:
        tank = vesica.train(kit4_with(cases=500, steps=20), work_dir=work_dir)
    cases = vesica.simulate(kit4_with(mesh_mm=20), FITTING_CASES)
    fields, labels = tank.features.field(cases.references_ohm, cases.frames_ohm), cases.inside[tank.target]
    usable = labels.sum(axis=0) > 3  # scikit-learn refuses an element that is hardly ever inside.
    neighbours, labels, loop = tank.grid.neighbours()[usable], labels[:, usable], []

    def fit_each():
        for reads, inside in zip(neighbours, labels.T, strict=True):
            components = PCA(2).fit_transform(fields[:, reads])
            qda = QuadraticDiscriminantAnalysis(reg_param=0.05).fit(components, inside)
            loop.append((qda, components[:1].copy()))

    loop_fit_s = cpu_s(fit_each, rounds=1)
    each_s = cpu_s(lambda: [qda.predict_proba(components) for qda, components in loop]) / len(loop)

    belt = vesica.load_model()
    person = Person(belt.scene)
    times_s = 0.4 * np.arange(1500)
    frames = np.float32([person.potentials_ohm(time_s, belt.scene.injections) for time_s in times_s])

    def track():
        tracker = Tracker(belt)
        for time_s, frame in zip(times_s.tolist(), frames, strict=True):
            tracker.update(time_s, frame)
            probability = tracker.probability()
        assert probability is not None

    reference, frame = cases.references_ohm[0], cases.frames_ohm[0]
    ways = {
        tank: {"One frame to a map, tank": cpu_s(lambda: tank.map(reference, frame), 500)},
        belt: {
            "One frame to a map, belt, tracked as at the bedside (mean)": cpu_s(track) / len(frames),
            "One frame to a map, belt, from scratch": cpu_s(lambda: belt.map(frames[0], frames[-1]), 200),
        },
    }
    for model, timings in ways.items():
        pyeit = gauss_newton(len(model.grid))
        for work, ours_s in timings.items():
            row(f"{work}, {len(model.grid):,} elements", ours_s, *pyeit)
            row("The same", ours_s, "one scikit-learn QDA per element", each_s * len(model.grid))

    stack_s = cpu_s(lambda: tank.map(reference, cases.frames_ohm)) / FITTING_CASES
    print(f"| Each of {FITTING_CASES:,} frames at once, tank | {1e3 * stack_s:.3g} ms | | |")
    fit_s = cpu_s(lambda: vesica.ElementClassifier(neighbours=neighbours).fit(fields, labels))
    row(
        f"Fitting {len(loop):,} QDAs with PCA to {FITTING_CASES:,} cases",
        fit_s,
        "a scikit-learn loop",
        loop_fit_s,
    )


def simulation_2d():
    """Ours includes meshing, drawing the objects, their labels, the reference and the scanner's errors."""
    scene = vesica.load_scene("kit4")
    mesh = tank_mesh(scene.tank, scene.tank.mesh_mm * UNSEEN_MESH)
    forward, conductivity = EITForward(*tank_for_pyeit(scene.tank, mesh)), np.ones(len(mesh.cells))
    row(
        f"Simulating a 2D case, {len(mesh.nodes_mm):,} nodes",
        cpu_s(lambda: vesica.simulate(scene, 250), rounds=2) / 250,
        "pyEIT's `solve_eit`",
        cpu_s(lambda: forward.solve_eit(conductivity), 3),
    )


def simulation_3d():
    """A body is solved once, and each frame of it is then a weighted sum of that solution's table."""
    scene, rng = vesica.load_scene("belt"), np.random.default_rng(0)
    pelvis, (source, sink) = scene.domain, np.transpose(scene.injections)

    def frames_of_a_body():
        volume_ml, urine, posture = rng.uniform((0, 1, 0), (700, 3, 1), (FRAMES_PER_BODY, 3)).T
        disturbances = rng.normal(0, 0.01, (FRAMES_PER_BODY, sum(DISTURBANCES.values())))
        weights = table_weights(pelvis, volume_ml, urine, posture, disturbances)
        resistance_ohm = np.tensordot(weights, simulate_body(pelvis, rng).table_ohm, axes=1)
        return resistance_ohm[:, source] - resistance_ohm[:, sink]

    trunk, belt_mm = Trunk(350, 210, 2.8, 15, (0, 0), 11, 0, (-100, 250)), np.array(pelvis.electrodes_mm)
    mesh = Lattice.under(trunk, belt_mm, pelvis.mesh_mm, rng).mesh(trunk)
    forward = EITForward(*for_pyeit(mesh, KDTree(mesh.nodes_mm).query(trunk.on_skin_mm(*belt_mm.T))[1]))
    pyeit = "pyEIT's `solve_eit`", cpu_s(lambda: forward.solve_eit(np.ones(len(mesh.cells))), rounds=1)
    body_s = cpu_s(frames_of_a_body, 3, rounds=2)
    work = f"Simulating a 3D frame, {len(mesh.nodes_mm):,} nodes"
    row(f"{work}, at {FRAMES_PER_BODY} frames a body", body_s / FRAMES_PER_BODY, *pyeit)
    row("The same, at one frame a body", body_s, *pyeit)


def main():
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    print("| work | Vesica | beside | times faster |\n| --- | --- | --- | --- |")
    with threadpool_limits(1), parallel_config("sequential"):
        maps_and_fitting()
        simulation_2d()
        simulation_3d()


if __name__ == "__main__":
    main()
