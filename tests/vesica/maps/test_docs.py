"""The tutorials, run as they are written."""

import re
from pathlib import Path

import numpy as np
from matplotlib.image import imread

import vesica
from reconstruction.scenes import pelvis, tank
from vesica.cli import main

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks("python.md", "python")), names)
    assert names["measures"]["f1"].mean() > 0.7 and names["dice"].mean() > 0.3
    assert np.median(names["conductivity"][names["inside"][0]]) > 2


def test_an_unevenly_spaced_belt_from_scene_to_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    [scene] = blocks("models.md", "toml")
    scene = scene.replace("spacing_mm = 5", "spacing_mm = 15").partition("cases =")[0]
    Path("oval.toml").write_text(scene + "cases = 1000\nsteps = 150\nwidth = 48\nmesh_mm = 22")
    exec(blocks("models.md", "python")[0], {})
    for line in blocks("models.md", "sh")[0].splitlines():
        assert main(line.split()[1:]) == 0
    assert imread("results/oval/maps.png").std() > 0.1

    cases = vesica.simulate("oval.toml", 40)
    dice = vesica.map_measures(cases.maps(vesica.load_model("oval.model")), cases.inside["conductive"])["f1"]
    assert np.nanmean(dice) > 0.65


def test_every_setting_and_name_is_documented():
    parts = vesica.Scene, pelvis.Pelvis, tank.Electrodes, tank.Objects, tank.Layer, tank.Errors, tank.Training
    settings = {name for part in (*parts, tank.Tank) for name in part.model_fields}
    for page, names in (("models.md", settings), ("python.md", set(vesica.__all__))):
        code = " ".join(re.findall(r"`([^`\n]+)`", (DOCS / page).read_text(encoding="utf-8")))
        assert names - set(re.findall(r"\w+", code)) == set()
