from dataclasses import replace

import numpy as np
import pytest

from reconstruction.scenes import load_scene
from reconstruction.tracking.space import centring, passive, reciprocal_basis
from simulators.pelvis.bladder import Bladder
from simulators.pelvis.body import simulate_body, table_weights
from simulators.person import Person

SCENE = load_scene("belt")
CENTRING = centring(passive(SCENE))


def seen(resistance_ohm):
    source, sink = np.array(SCENE.injections).T
    return CENTRING @ (resistance_ohm[source] - resistance_ohm[sink]).ravel()


def apart(a, b):
    return np.linalg.norm(a - b) / np.linalg.norm(b)


@pytest.mark.parametrize("volume_ml", [30, 400, 1500])
def test_a_bladder_of_any_shape_holds_its_volume(volume_ml):
    bladder = Bladder.draw(SCENE.domain, 30, np.random.default_rng(0))
    bladder = replace(bladder, squareness=2.9, taper=-0.3, tilt=0.15)
    points = np.random.default_rng(1).uniform([-140, 0, -60], [140, 200, 220], (1_000_000, 3))
    inside_ml = (bladder.distance_mm(volume_ml, points) < 0).mean() * 280 * 200 * 280 / 1000
    assert inside_ml == pytest.approx(volume_ml, rel=0.05)


def test_the_table_gives_its_own_rows_at_its_own_volumes():
    weights = table_weights(SCENE.domain, np.array(1500.0), np.array(3.5), np.array(0.0), np.zeros(24))
    assert np.flatnonzero(np.abs(weights) > 1e-5).tolist() == [0, 21]
    assert weights[[0, 21]] == pytest.approx([1, 1])


def test_a_finer_mesh_gives_the_same_body_and_bladder():
    finer = SCENE.domain.model_copy(update={"mesh_mm": 7.5})
    coarse, fine = (simulate_body(each, np.random.default_rng(5)).table_ohm for each in (SCENE.domain, finer))
    assert 0 < apart(seen(coarse[0]), seen(fine[0])) < 0.08
    assert apart(seen(coarse[11]), seen(fine[11])) < 0.08


def test_filling_lowers_the_resistance_between_any_two_electrodes():
    table = simulate_body(SCENE.domain, np.random.default_rng(0)).table_ohm
    across_ohm = table[:, 1, 1] + table[:, 6, 6] - 2 * table[:, 1, 6]
    by_volume_and_urine = across_ohm[1:22].reshape(7, 3)
    assert (by_volume_and_urine < 0).all()
    assert (np.diff(by_volume_and_urine, axis=0) < 0).all()
    assert (np.diff(by_volume_and_urine, axis=1) < 0).all()


def test_a_person_fills_and_voids_as_told_and_is_the_same_each_time():
    settings = {"start_ml": 100, "fill_ml_per_min": 5, "void_at_ml": 400, "residual_ml": 20, "living": False}
    person, again = (Person(SCENE, 7, **settings) for _ in range(2))
    assert [person.volume_ml(time_s) for time_s in (0, 1800, 3600, 3635)] == pytest.approx(
        [100, 250, 400, 20]
    )
    assert [void.start_s for void in person.voids(9000)] == pytest.approx([3600, 3635 + 4560])
    np.testing.assert_array_equal(person.transfer_ohm(1234), again.transfer_ohm(1234))


def test_a_belt_frame_has_103_coordinates_and_a_persons_frames_lie_among_them():
    basis = reciprocal_basis(SCENE)
    frame = CENTRING @ Person(SCENE).transfer_ohm(0).ravel()
    assert basis.shape == (256, 103)
    assert apart(basis @ (frame @ basis), frame) < 0.015
