import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from support.models import tiny_model

from reconstruction import model_file
from reconstruction.model_file import load_model, save_model


@pytest.fixture
def path(tmp_path):
    save_model(tiny_model("qda-pca", "learned"), tmp_path / "tiny.model")
    return tmp_path / "tiny.model"


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    change(arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays)


def with_header(**changes):
    def change(arrays):
        arrays["header"] = np.frombuffer(
            json.dumps(json.loads(bytes(arrays["header"])) | changes).encode(), "u1"
        )

    return change


def test_a_model_carries_its_scene_seed_and_versions(path):
    model = load_model(path)
    assert (model.scene, model.seed, model.method) == (tiny_model().scene, 0, "qda-pca")
    assert model.versions["numpy"] == np.__version__


def test_running_a_model_needs_numpy_alone(path):
    program = (
        "import sys, numpy, vesica; frame = numpy.eye(16); vesica.load_model(sys.argv[1]).map(frame, frame); "
        "print({'scipy', 'sklearn', 'torch', 'joblib', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_header(format_version=2), "needs a newer Vesica"),
        (with_header(scene={}), "scene.name"),
        (lambda arrays: arrays.pop("features/last"), "lacks 'last'"),
        (lambda arrays: arrays.update(header=np.array([print], object)), "allow_pickle"),
        (lambda arrays: arrays["classifier/offset"].fill(np.nan), "not numbers"),
        (lambda arrays: arrays["classifier/neighbours"].fill(10**6), "out of bounds"),
        (lambda arrays: arrays.update({"grid/sizes": np.ones(3)}), "do not match"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(path, change, cause):
    rewrite(path, change)
    with pytest.raises(ValueError, match=cause):
        load_model(path)


def test_damage_anywhere_is_refused_or_harmless(path):
    whole, rng, frames = (
        path.read_bytes(),
        np.random.default_rng(0),
        np.random.default_rng(1).random((2, 16, 16)),
    )
    expected = load_model(path).map(*frames)
    for place in np.r_[
        rng.integers(200, size=40), rng.integers(len(whole), size=20), -rng.integers(1, 1500, 60)
    ]:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.integers(8)
        for content in (flipped, whole[:place]):
            path.write_bytes(content)
            try:
                model = load_model(path)
            except ValueError as error:
                assert "make one with vesica train" in str(error)
            else:
                np.testing.assert_array_equal(model.map(*frames), expected)


def test_a_file_that_unpacks_past_the_limit_is_refused_unread(path, monkeypatch):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.npy", bytes(2_000_000))
    monkeypatch.setattr(model_file, "MAX_BYTES", 2_000_000)
    with pytest.raises(ValueError, match=r"at most .* 2 MB"):
        load_model(path)


def test_frames_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="16 injections by 16 electrodes"):
        tiny_model().map(np.ones((16, 16)), np.ones((3, 8, 8)))
