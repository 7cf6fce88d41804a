import numpy as np
import pytest
from matplotlib.path import Path

from reconstruction.features.channels import Channels
from reconstruction.grid import Grid
from reconstruction.scenes import load_scene
from reconstruction.scenes.tank import Errors
from reconstruction.tank_geometry import tank_mesh
from simulators.tank.objects import Object, draw_objects
from simulators.tank.rig import Rig
from simulators.tank.scanner import measure
from vesica.training.tank.lattice import Lattice

NO_ERRORS = Errors(**dict.fromkeys(Errors.model_fields, 0))


def flawless(name, **changes):
    scene = load_scene(name)
    tank = scene.tank.model_copy(
        update={"layer": None, "errors": NO_ERRORS, "contact_ohm": (20, 20)} | changes
    )
    return scene.model_copy(update={"domain": tank})


def round_object(centre_mm, radius_mm, contrast):
    outline = complex(*centre_mm[:2]) + radius_mm * np.exp(2j * np.pi * np.arange(60) / 60)
    return Object("conductive", contrast, np.array(centre_mm, float), radius_mm, outline)


def change(tank, each):
    rng = np.random.default_rng(0)
    rig = Rig(tank, tank_mesh(tank, tank.mesh_mm), rng)
    return rig.later_ohm([each], rng) - rig.reference_ohm()


@pytest.mark.parametrize("contrast", [300, 0.003])
@pytest.mark.parametrize("radius_mm", [15, 50])
def test_a_centred_disc_changes_the_resistance_as_theory_says(contrast, radius_mm):
    """Currents cos(t) at the wall give the potentials cos(t) (1 - m) / (1 + m) / (pi sigma depth)."""
    kit4 = load_scene("kit4").tank
    tank = flawless("kit4", electrodes=kit4.electrodes.model_copy(update={"width_mm": 4})).tank
    currents = np.cos(np.radians(tank.electrodes.angles_deg)) / 8
    m = (contrast - 1) / (contrast + 1) * (radius_mm / 140) ** 2
    expected = ((1 - m) / (1 + m) - 1) / (np.pi * 0.019 * 0.07)
    assert currents @ change(tank, round_object([0, 0], radius_mm, contrast)) @ currents == pytest.approx(
        expected, rel=0.06
    )


@pytest.mark.parametrize(("name", "count"), [("kit4", 32), ("ktc2023", 32), ("paper", 2), ("ottawa", 16)])
def test_a_symmetry_renumbers_a_case_into_that_of_the_moved_object(name, count):
    tank = flawless(name).tank
    lattice = Lattice.of(tank)
    assert len(lattice.symmetries) == count
    start = np.linalg.norm(lattice.points_mm - [40, 50, 180][: tank.dimensions], axis=1).argmin()
    before = change(tank, round_object(lattice.points_mm[start], 30, 0.01))
    for electrodes, points in lattice.symmetries[1:5]:
        moved = change(tank, round_object(lattice.points_mm[points == start][0], 30, 0.01))
        assert np.linalg.norm(before[electrodes][:, electrodes] - moved) < 0.1 * np.linalg.norm(moved)


def test_objects_have_their_size_and_keep_apart_and_within_the_ring():
    tank, rng = load_scene("kit4").tank, np.random.default_rng(0)
    mesh, points_mm = tank_mesh(tank, 30), Grid.box([(-140, 140)] * 2, 3).centres_mm.astype(float)
    for _ in range(25):
        rig = Rig(tank, mesh, rng)
        covered = np.zeros(len(points_mm), int)
        for each in draw_objects(tank, rig.room_mm, rng):
            inside = each.shares(points_mm, 3.0) > 0.5
            outline = Path(np.c_[each.outline_mm.real, each.outline_mm.imag])
            np.testing.assert_array_equal(inside, outline.contains_points(points_mm))
            assert 24 <= 2 * np.sqrt(each.size / np.pi) <= 110
            assert 9 * inside.sum() == pytest.approx(each.size, rel=0.15)
            covered += inside
        assert covered.max() <= 1 and (rig.room_mm(points_mm[covered > 0]) > 0).all()


@pytest.mark.parametrize("name", ["kit4", "ottawa"])
def test_the_scanner_adds_only_the_errors_that_the_scene_allows(name):
    rng = np.random.default_rng(0)
    resistance = rng.normal(size=(50, 16, 16)).astype(np.float32)
    scene = flawless(name)
    channels, (source, sink) = Channels(scene), np.transpose(scene.injections)
    true = channels(resistance[:, source] - resistance[:, sink])
    np.testing.assert_allclose(channels(measure(scene, resistance, resistance, rng)[1]), true, atol=1e-5)

    scene = flawless(name, errors=NO_ERRORS.model_copy(update={"offset": 0.1, "gain": 0.05}))
    reference, frame = measure(scene, resistance, resistance, rng)
    assert 0.01 < np.std(channels(reference) - true) / true.std() < 0.2
    np.testing.assert_allclose(frame, reference, atol=1e-4)


@pytest.mark.parametrize("error", ["imbalance", "crosstalk", "gain", "glitch"])
def test_a_scanners_errors_break_the_reciprocity_of_the_change(error):
    tank, rng = flawless("kit4").tank, np.random.default_rng(0)
    rig = Rig(tank, tank_mesh(tank, 20), rng)
    pair = rig.reference_ohm(), rig.later_ohm([round_object([40, 50], 30, 100)], rng)
    pairs = [np.tile(np.float32(each), (50, 1, 1)) for each in pair]

    def asymmetry(size):
        scene = flawless("kit4", errors=NO_ERRORS.model_copy(update={error: size}))
        reference, frame = measure(scene, *pairs, rng)
        steps = Channels(scene)(frame - reference).reshape(-1, 16, 16)
        return np.std(steps - steps.mT) / steps.std()

    assert asymmetry(0) < 1e-3 and 0.005 < asymmetry(0.02) < 1
