import re

from support.models import TINY_SCENE

from reconstruction.classifiers.methods import METHODS
from vesica.cli import main


def test_the_report_is_whole_and_agrees_with_the_summary(tmp_path, capsys):
    scene = 'name = "<b>mine</b>"' + TINY_SCENE.replace("spacing_mm = 20", "spacing_mm = 40")
    (tmp_path / "scene.toml").write_text(scene.replace("500", "250").replace("steps = 150", "steps = 60"))
    arguments = [
        tmp_path / "scene.toml",
        "--cases",
        30,
        "--out",
        tmp_path / "report.html",
        "--work-dir",
        tmp_path,
    ]
    assert main(["compare", *map(str, arguments)]) == 0

    page, summary = (tmp_path / "report.html").read_text(), capsys.readouterr().out
    for method, name in METHODS.items():
        raw, learned = re.search(rf"^{method} +(\S+) +(\S+)$", summary, re.MULTILINE).groups()
        assert re.search(rf"<td>{name}</td>((?!<tr>).)*>{raw} \(((?!<tr>).)*>{learned} \(", page)
    assert "0.872" in page and "agree" in page and "Simulated data" in page
    assert page.count('src="data:image/png') == page.count("src=") == 6
    assert "<b>mine" not in page


def test_a_person_is_no_scene_to_compare_on(capsys):
    assert main(["compare", "belt"]) == 1
    assert "needs a tank" in capsys.readouterr().err
