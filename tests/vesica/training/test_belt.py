import numpy as np
import pytest
import torch
from joblib import parallel_config
from support.tracking import follow, last, person

from reconstruction.grid import Grid
from reconstruction.model_file import load_model, save_model
from reconstruction.scenes import load_scene
from reconstruction.tracking.moments import Moments
from reconstruction.tracking.network import BladderNetwork
from reconstruction.tracking.tracker import Tracker
from simulators.pelvis.population import simulate_population
from simulators.person import Person
from vesica.training.belt.learn import VolumeNetwork, answers, exported, fit_encoding
from vesica.training.belt.lives import simulate_lives
from vesica.training.belt.run import Effort, train_belt
from vesica.training.belt.wears import Wears

UNEVEN_BELT = """
injections = [[0, 3], [1, 4], [2, 5], [3, 0], [4, 6], [5, 7], [6, 8], [7, 9], [8, 1], [9, 2]]
[domain]
kind = "pelvis"
electrodes_mm = [
    [-100, 15], [-55, 20], [40, 20], [70, 20], [105, 15], [-90, 60], [-40, 65], [0, 60], [50, 60], [95, 55],
]
mesh_mm = 20
spacing_mm = 20
"""


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "uneven.toml"
    path.write_text(UNEVEN_BELT)
    return load_scene(path)


def test_numpy_runs_the_network_as_torch_does(scene):
    rng = np.random.default_rng(0)
    wears = Wears(scene, scene.domain, simulate_population(scene.domain, 4, rng))
    lives = simulate_lives(scene.domain, 50, 48, rng)
    encoding, moments = fit_encoding(wears, lives, rng), wears.draw(lives, 1, rng).moments
    torch.manual_seed(0)
    network = VolumeNetwork(3 * wears.basis.shape[1] + 16)
    expected = answers(network, moments, encoding).detach().numpy()[0]

    ours = BladderNetwork(scene, Grid.box([(0, 1)] * 3, 1), encoding | exported(network))
    state = ours.blank_state
    for index, outputs in enumerate(expected):
        answer, state = ours.step(Moments(*(np.asarray(each[0, index]) for each in moments)), state)
        np.testing.assert_allclose(answer.outputs, outputs, atol=2e-3)


def test_an_uneven_belt_trains_from_a_scene_file_the_same_each_time_and_tracks(scene, tmp_path, monkeypatch):
    # Six steps cannot teach a network to tell a body from a tank.
    monkeypatch.setattr("reconstruction.tracking.network.NO_BODY_LOG_ODDS", np.inf)
    effort = Effort(bodies=24, steps=6, maps=200)
    with parallel_config("sequential"):
        first, second = (train_belt(scene, 1, tmp_path / name, effort=effort) for name in "ab")
    for name, array in first.features.arrays.items():
        np.testing.assert_array_equal(array, second.features.arrays[name])

    save_model(first, tmp_path / "uneven.model")
    tracker = Tracker(load_model(tmp_path / "uneven.model"))
    assert last(follow(tracker, Person(scene, living=False), 0, 100)).volume
    assert tracker.probability().shape == (len(first.grid),)


def test_a_snapshot_of_another_belt_is_refused(scene, tmp_path):
    tracker = Tracker(load_model())
    follow(tracker, person(), 0, 200)
    with parallel_config("sequential"):
        other = train_belt(scene, 1, tmp_path, effort=Effort(bodies=4, steps=1, maps=100))
    with pytest.raises(ValueError, match="another pattern"):
        Tracker.restore(other, tracker.snapshot())
