import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from support.models import tiny_model

import vesica
from vesica.cli import main
from vesica.maps.pictures import Painter


@pytest.fixture
def run(tmp_path):
    vesica.save_model(tiny_model(), tmp_path / "tiny.model")
    options = ["--model", tmp_path / "tiny.model", "--out", tmp_path / "out"]
    return lambda *arguments: main(["reconstruct", *map(str, [*arguments, *options])])


def record(path, count, **changes):
    cases = vesica.simulate(tiny_model().scene, 5)
    frames_ohm = np.concatenate([cases.references_ohm[:1], np.resize(cases.frames_ohm, (count - 1, 16, 16))])
    arrays = {"time_s": 0.4 * np.arange(count), "voltages": frames_ohm * 2e-3, "current_a": 2e-3}
    path.parent.mkdir(exist_ok=True)
    np.savez(path, **arrays | {"injections": tiny_model().scene.injections} | changes)
    return frames_ohm


def test_each_frame_is_mapped_against_the_first(run, tmp_path):
    frames_ohm = record(tmp_path / "long.npz", 1100, simulated=True)
    assert run(tmp_path / "long.npz") == 0
    maps = np.load(tmp_path / "out/long/maps.npz")
    np.testing.assert_allclose(maps["probability"], tiny_model().map(frames_ohm[0], frames_ohm), atol=1e-3)
    np.testing.assert_array_equal(maps["centres_mm"], tiny_model().grid.centres_mm)
    assert maps["simulated"] and maps["time_s"][-1] == pytest.approx(439.6) and maps["sizes_mm2"][0] == 400


def test_a_picture_and_a_conductivity_image(run, tmp_path):
    frames_ohm = record(tmp_path / "pair.npz", 2)
    assert run(tmp_path / "pair.npz", "--plot", "--conductivity", "hybrid") == 0
    maps = np.load(tmp_path / "out/pair/maps.npz")
    expected = vesica.GaussNewton(tiny_model()).image(*frames_ohm, maps["probability"][1])
    np.testing.assert_allclose(maps["conductivity_ratio"][1], expected, rtol=0.01)
    assert imread(tmp_path / "out/pair/maps.png").std() > 0.1


@pytest.mark.parametrize("place_mm", [[50, -30], [50, -30, 70]])
def test_a_picture_shows_an_element_where_it_lies(place_mm):
    grid = vesica.Grid.box([(-100, 100), (-80, 80), (0, 120)][: len(place_mm)], 20)
    painter = Painter(tiny_model().scene, grid)
    for view, axes in enumerate(painter.views):
        image = painter.draw(Figure().subplots(), (grid.centres_mm == place_mm).all(axis=1) * 1.0, view=view)
        left, _, bottom, _ = image.get_extent()
        [[row, column]] = np.argwhere(image.get_array() == 1)
        assert [left + 20 * column + 10, bottom + 20 * row + 10] == [place_mm[axis] for axis in axes]


@pytest.mark.parametrize(
    ("count", "changes", "cause"),
    [
        (2, {"injections": vesica.load_scene("belt").injections}, "injection"),
        (2, {"voltages": np.random.default_rng(0).normal(size=(2, 16, 17))}, "17 electrodes"),
        (1, {}, "at least two frames"),
        (1100, {"time_s": np.r_[np.arange(1099), 0]}, "time"),
    ],
)
def test_a_bad_file_leaves_no_results(run, tmp_path, capsys, count, changes, cause):
    record(tmp_path / "bad.npz", count, **changes)
    capsys.readouterr()
    assert run(tmp_path / "bad.npz") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.glob("out/**/*.npz"))


def test_files_of_one_name_do_not_overwrite_each_other(run, tmp_path, capsys):
    for folder in "ab":
        record(tmp_path / folder / "same.npz", 2)
    assert run(*tmp_path.glob("*/same.npz")) == 1
    assert "collide" in capsys.readouterr().err
