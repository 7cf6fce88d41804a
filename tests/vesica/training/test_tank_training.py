import numpy as np
import pytest
from support.models import TINY_SCENE, tiny_model, unseen_cases

import vesica
from reconstruction.classifiers.methods import METHODS
from vesica.cli import main


def dice(cases, model):
    inside = cases.inside[model.target]
    return vesica.map_measures(cases.maps(model), inside)["f1"][inside.any(axis=1)].mean()


@pytest.mark.parametrize("features", ["raw", "learned"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_objects_and_survives_its_file(method, features, tmp_path):
    vesica.save_model(tiny_model(method, features), tmp_path / "model")
    model = vesica.load_model(tmp_path / "model")
    np.testing.assert_array_equal(
        unseen_cases().maps(model), unseen_cases().maps(tiny_model(method, features))
    )
    assert dice(unseen_cases(), model) > (0.7 if features == "learned" else 0.25)


def test_the_resistive_model_ignores_conductors():
    model = tiny_model("qda-pca", "learned", "resistive")
    assert dice(unseen_cases(), model) > 0.7
    assert (unseen_cases().maps(model)[unseen_cases().inside["conductive"].any(axis=1)] >= 0.5).mean() < 0.002


def test_learned_maps_ignore_offsets_and_the_waters_conductivity():
    model, reference, frame = (
        tiny_model("qda-pca", "learned"),
        unseen_cases().references_ohm[0],
        unseen_cases().frames_ohm[:3],
    )
    offsets = np.random.default_rng(0).normal(0, 100, (2, 16, 1))
    changed = model.map(3 * reference + offsets[0], 3 * frame + offsets[1])
    np.testing.assert_allclose(changed, [model.map(reference, each) for each in frame], atol=0.01)


def test_a_dead_scanner_gives_numbers():
    assert np.isfinite(tiny_model("qda-pca", "learned").map(np.zeros((16, 16)), np.zeros((16, 16)))).all()


def test_the_same_seed_gives_the_same_file(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY_SCENE.replace("500", "100").replace("steps = 150", "steps = 5"))
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        options = ["--seed", seed, "--out", tmp_path / name, "--work-dir", tmp_path / f"work-{name}"]
        assert main(["train", *map(str, [tmp_path / "tiny.toml", *options])]) == 0
    a, b, c = (vesica.load_model(tmp_path / name).classifier.offset for name in "abc")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert np.array_equal(a, b) and not np.array_equal(a, c)


def test_a_ball_is_found_in_3d(tmp_path):
    scene = vesica.load_scene("ottawa").model_dump()
    scene["domain"]["spacing_mm"] = 40
    scene["domain"]["objects"] |= {"most": 1, "diameter_mm": (100, 140), "none_share": 0}
    scene["domain"]["training"] = {"cases": 150, "steps": 80, "width": 32, "mesh_mm": 60}
    model = vesica.train(vesica.Scene.model_validate(scene), work_dir=tmp_path)
    cases = vesica.simulate(model.scene, 8)
    found, true = (
        w @ model.grid.centres_mm / w.sum(1)[:, None] for w in (cases.maps(model), cases.inside["resistive"])
    )
    assert np.linalg.norm(found - true, axis=1).mean() < 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("kit5", "there is no scene 'kit5'"),
        ("kit4 --method svm", "choose one of ridge"),
        ("kit4 --seed -1", "the seed must be"),
        ("ottawa --target conductive", "choose resistive"),
        ("belt --features raw", "has a person in it"),
        ("kit4 --out .", "is a folder"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(arguments, cause, tmp_path, capsys):
    assert main(["train", "--out", str(tmp_path / "m"), "--work-dir", str(tmp_path), *arguments.split()]) == 1
    assert cause in capsys.readouterr().err and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "old", "new", "cause"),
    [
        ("train", "cases = 500", "cases = 1000000", "limit of 2 GB"),
        ("train", "spacing_mm = 20", "spacing_mm = 0.5", "limit of 100000 elements"),
        ("train --features raw", "spacing_mm = 20", "spacing_mm = 1.5", "limited to 15000 elements"),
        ("compare", "spacing_mm = 20", "spacing_mm = 1.5", "limited to 15000 elements"),
        ("compare --cases 1000000", "", "", "give --cases 10 to"),
    ],
)
def test_a_size_past_a_limit_is_refused_before_any_work(command, old, new, cause, tmp_path, capsys):
    scene = tmp_path / "large.toml"
    scene.write_text(TINY_SCENE.replace(old, new))
    assert (
        main([*command.split(), str(scene), "--out", str(tmp_path / "m"), "--work-dir", str(tmp_path)]) == 1
    )
    assert cause in capsys.readouterr().err and list(tmp_path.iterdir()) == [scene]


def test_too_many_unseen_cases_are_refused():
    with pytest.raises(ValueError, match="ask for 1 to 64901 cases"):
        vesica.simulate("kit4", 100_000)
