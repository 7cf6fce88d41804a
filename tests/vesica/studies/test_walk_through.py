"""The commands of docs/studies.md, on its 40 people, with fewer frames and folds to be quick."""

import csv
import re
import runpy
import shlex
from pathlib import Path

from vesica.cli import main

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/studies.md").read_text(encoding="utf-8").partition("## A walk-through")[2]


def test_the_walk_through(tmp_path, monkeypatch, capsys):
    simulate, enter, *commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines()
    assert (simulate, enter) == ("python benchmarks/clinic.py clinic", "cd clinic")
    runpy.run_path(str(ROOT / "benchmarks/clinic.py"))["simulate"](tmp_path, period_s=40)
    monkeypatch.chdir(tmp_path)
    printed = {}
    for command in commands:
        _, *words = shlex.split(command)
        arguments = [str(path) for word in words for path in sorted(Path().glob(word)) or [word]]
        assert main(arguments + ["--folds", "4"] * (words[0] == "study")) == 0, command
        printed[words[0], words[1]] = capsys.readouterr().out

    agreement = printed["agreement", "fills/*.npz"]
    assert "of 40 people" in agreement
    assert int(re.search(r"mean absolute error +(\d+) mL", agreement)[1]) < 100
    assert int(re.search(r"coverage of the 90% interval +(\d+)%", agreement)[1]) > 70
    for table, methods in (("fills.csv", 4), ("signals.csv", 7)):
        scores = re.findall(r"^\S+ +(\d\.\d+) +\S+ to", printed["study", table], re.MULTILINE)
        assert len(scores) == methods
        assert min(map(float, scores)) > 0.7
    with Path("verdicts.csv").open(encoding="utf-8-sig") as file:
        loose = [row for row in csv.DictReader(file) if row["condition"] == "electrode off"]
    assert {(row["verdict"], row["simulated"]) for row in loose} == {("electrode off", "yes")}
    assert all(re.search(r"\d ?(dB|%)\S*, (above|at most|between) -?\d", row["reasons"]) for row in loose)
