import numpy as np
import pytest
from support.models import TINY_SCENE, scene_from

from reconstruction.features.channels import Channels
from reconstruction.grid import Grid
from reconstruction.scenes import Scene, built_in_scenes, load_scene
from reconstruction.tank_geometry import tank_grid


@pytest.mark.parametrize("name", built_in_scenes())
def test_built_in_scenes_survive_json(name):
    scene = load_scene(name.upper())
    assert Scene.model_validate_json(scene.model_dump_json()) == scene
    assert scene.has_person == name.startswith("belt")


def test_the_papers_scene_has_its_sizes():
    scene = load_scene("paper")
    grid = tank_grid(scene.tank)
    assert (scene.electrode_count, len(Channels(scene)), scene.tank.training.cases) == (8, 32, 5000)
    assert len(grid) == pytest.approx(1555, rel=0.02)
    assert grid.sizes.sum() == pytest.approx(np.pi * 170 * 115, rel=0.01)


def test_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY_SCENE, encoding="utf-8-sig", newline="\r\n")
    assert load_scene(tmp_path / "tiny.toml") == scene_from(TINY_SCENE)


def test_letter_case_and_quoted_numbers_do_not_matter():
    typed = 'Name = "My Tank"' + TINY_SCENE.upper().replace("= 140", '= "140"')
    assert scene_from(typed) == scene_from(TINY_SCENE, "My Tank")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("radius_mm", "radius", "domain.radius_mm: missing.*domain.radius: no such setting"),
        ("radius_mm = 140", "radius_mm = 0.14", "all lengths are in mm"),
        ("radius_mm = 140", "radius_mm = nan", "finite"),
        ("[15, 0]", "[15, 16]", "counted from 0 to 15"),
        ("[15, 0]", "[15, 15]", "two different electrodes"),
        ("67.5", "89", "electrodes 0 and 1 overlap"),
        ("[60, 100]", "[100, 60]", "lower end first"),
        ("conductive = 100", "conductive = 0.5", "above 1"),
        ("mesh_mm = 25", "mesh_mm = 0.01", "limit of 30000 nodes"),
        ("width_mm = 25", "width_mm = 25\nheights_mm = [10]", "one of `heights_mm` for each"),
        ('"tank"', '"cube"', 'give kind = "tank" or "pelvis"'),
        ("0.019", "0,019", "not TOML.*line 8"),
        ("injections", "x = " + "[" * 5000 + "\ninjections", "not TOML"),
        ("injections", "#" * 100_000 + "\ninjections", "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named_in_one_line(old, new, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        scene_from(TINY_SCENE.replace(old, new))
    assert "\n" not in str(caught.value)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="kit4, ktc2023"):
        load_scene("kit5")


def test_frames_of_another_pattern_are_refused():
    scene = load_scene("kit4")
    scene.check_pattern(np.array(scene.injections), 16)
    for pairs, electrodes, cause in [
        (load_scene("belt").injections, 16, r"drive \[0, 3\] in injection 0"),
        (scene.injections[:8], 16, "8 injections"),
        (scene.injections, 32, "32 electrodes"),
    ]:
        with pytest.raises(ValueError, match=cause):
            scene.check_pattern(pairs, electrodes)


def test_a_box_fills_its_region_and_knows_its_neighbours():
    grid = Grid.box([(0, 30), (-15, 15), (0, 30)], 10)
    assert grid.sizes.sum() == 30**3
    around = grid.centres_mm[grid.neighbours()[13]] - [15, 0, 15]
    assert np.abs(around).sum(axis=1).tolist() == [0] + [10] * 6
    with pytest.raises(ValueError, match="raise the scene's spacing_mm"):
        Grid.box([(0, 300)] * 3, 0.001)
