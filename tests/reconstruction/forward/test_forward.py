import numpy as np
import pytest
from scipy.spatial import Delaunay

from reconstruction.forward import Electrodes, Mesh, inclusion_changes_ohm, lattice_cells, solve
from reconstruction.forward.mesh import Topology


def box(shape, size_mm, jitter=0.0, thickness_mm=10.0):
    axes = [np.linspace(0, size, count) for size, count in zip(size_mm, shape, strict=True)]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    inner = (slice(1, -1),) * len(shape)
    nodes[inner] += np.random.default_rng(0).uniform(-jitter, jitter, nodes[inner].shape)
    return Mesh(nodes.reshape(-1, len(shape)), Topology(lattice_cells(shape)), thickness_mm)


def patch(x_mm, y_mm, z_mm, count=12):
    """Even points on a rectangle; an argument is a (from, to) pair, and None leaves the axis out."""
    steps = (np.arange(count) + 0.5) / count
    axes = [np.unique(a + (b - a) * steps) for a, b in filter(None, (x_mm, y_mm, z_mm))]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))


def between_ends_ohm(mesh, dimensions, conductance, contact_ohm):
    ends = np.array([patch((x, x), (0, 20), (0, 10) if dimensions == 3 else None, 120) for x in (0, 100)])
    frame = solve(mesh, Electrodes.at(mesh, ends), conductance, contact_ohm).frame_ohm([(0, 1)])
    return frame[0, 0] - frame[0, 1]


@pytest.mark.parametrize("shape", [(11, 5), (11, 5, 3)])
def test_a_bar_obeys_ohms_law_with_its_contacts_in_series(shape):
    mesh = box(shape, (100, 20, 10)[: len(shape)], jitter=1.0)
    bar_ohm = 0.1 / (0.5 * 0.02 * 0.01)
    found = between_ends_ohm(mesh, len(shape), mesh.conductance(0.5), [30, 70])
    assert found == pytest.approx(bar_ohm + 100, rel=1e-5)


def test_fibres_conduct_only_along_z():
    mesh = box((11, 5, 3), (100, 20, 10), jitter=1.0)
    assert between_ends_ohm(mesh, 3, mesh.conductance(0.5, 2.0), 1) == pytest.approx(1002, rel=1e-5)
    ends = np.array([patch((0, 100), (0, 20), (z, z), 120) for z in (0, 10)])
    frame = solve(mesh, Electrodes.at(mesh, ends), mesh.conductance(0.5, 2.0), 1).frame_ohm([(0, 1)])
    assert frame[0, 0] - frame[0, 1] == pytest.approx(0.01 / (2.5 * 0.1 * 0.02) + 2, rel=1e-4)


def test_a_disc_converges_to_the_fourier_series_at_second_order():
    # With a poor contact the current spreads evenly under an electrode, which has a closed form.
    angles, half_width, n = np.arange(8) * np.pi / 4, np.pi / 16, np.arange(1, 20000)[:, None]
    terms = np.sinc(n * half_width / np.pi) ** 2 / n * (np.cos(n * angles) - np.cos(n * (angles - angles[1])))
    exact = terms.sum(axis=0) / (np.pi * 0.2 * 0.05)

    errors = []
    for rings in (8, 16, 32):
        turns = [
            k / rings * 100 * np.exp(2j * np.pi * np.arange(8 * k) / (8 * k)) for k in range(1, rings + 1)
        ]
        nodes = np.r_[0, *turns].view(float).reshape(-1, 2)
        mesh = Mesh.with_narrow_band(nodes, Delaunay(nodes).simplices, thickness_mm=50)
        arcs = 100 * np.exp(1j * (angles[:, None] + half_width * (np.arange(64) - 31.5) / 32))
        electrodes = Electrodes.at(mesh, np.stack([arcs.real, arcs.imag], axis=-1))
        frame = solve(mesh, electrodes, mesh.conductance(0.2), 1e6).frame_ohm([(0, 1)])[0]
        errors.append(np.linalg.norm(np.diff(frame[2:] - exact[2:])) / np.linalg.norm(np.diff(exact[2:])))
    assert errors[-1] < 2e-3
    assert np.log2(errors[0] / errors[2]) / 2 == pytest.approx(2, abs=0.3)


def test_a_3d_bar_of_rising_conductivity_converges_at_second_order():
    exact = 0.1 * (1 - np.exp(-2)) / 2 / (0.02 * 0.01) + 2
    errors = []
    for n in (1, 2, 4):
        mesh = box((4 * n + 1, 2 * n + 1, 2 * n + 1), (100, 20, 10))
        conductance = mesh.conductance(np.exp(mesh.centres_mm[:, 0] / 50))
        errors.append(abs(between_ends_ohm(mesh, 3, conductance, 1) - exact))
    assert np.log2(errors[0] / errors[2]) / 2 == pytest.approx(2, abs=0.1)


@pytest.fixture(scope="module")
def block():
    mesh = box((13, 8, 9), (120, 70, 80), jitter=2.0)
    spots = [patch((x, x + 12), (0, 0), (z, z + 12)) for z in (17, 51) for x in (13, 41, 67, 95)]
    conductivity = np.random.default_rng(1).uniform(0.15, 0.35, len(mesh.cells))
    return mesh, np.array(spots), conductivity, np.linspace(100, 400, 8)


def resistance(mesh, points, conductivity, contact):
    return solve(mesh, Electrodes.at(mesh, points), mesh.conductance(conductivity), contact)


def test_driving_and_measuring_pairs_can_be_swapped(block):
    frame = resistance(*block).frame_ohm([(0, 3), (5, 6)])
    assert abs(frame[0, 5] - frame[0, 6]) > 1
    assert frame[0, 5] - frame[0, 6] == pytest.approx(frame[1, 0] - frame[1, 3], rel=1e-9)


def test_first_order_changes_match_finite_differences(block):
    mesh, points, conductivity, contact = block
    solution = resistance(*block)
    nudge = 1e-6 * np.random.default_rng(2).random(len(conductivity))
    nudged = resistance(mesh, points, conductivity + nudge, contact)
    change = nudged.resistance_ohm - solution.resistance_ohm
    np.testing.assert_allclose(solution.change_ohm(mesh.to_edges @ nudge), change, rtol=1e-3)
    np.testing.assert_allclose(solution.jacobian([(0, 3)])[0] @ nudge, change[0] - change[3], rtol=1e-3)

    shifted = points + np.array([1e-4, 0, 2e-4])
    change = resistance(mesh, shifted, conductivity, contact).resistance_ohm - solution.resistance_ohm
    predicted = solution.changes_on_moving_ohm(Electrodes.at(mesh, shifted)).sum(axis=0)
    np.testing.assert_allclose(predicted, change, atol=1e-3 * np.abs(change).max())


def test_inclusions_match_solving_afresh(block):
    mesh, points, conductivity, contact = block
    solution = resistance(*block)
    distance = np.linalg.norm(mesh.centres_mm - [55, 38, 40], axis=1)
    shares = np.array([distance < 15, distance < 28], float)
    changes = inclusion_changes_ohm(solution, shares, [0.3, 3.0])
    for share, row in zip(shares, changes, strict=True):
        for extra, change in zip([0.3, 3.0], row, strict=True):
            exact = resistance(mesh, points, conductivity + extra * share, contact).resistance_ohm
            exact -= solution.resistance_ohm
            assert np.linalg.norm(change - exact) < 0.04 * np.linalg.norm(exact)
