import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine

from vesica.studies.estimators import NeighboursClassifier
from vesica.studies.saving import SavedClassifier
from vesica.studies.validation import methods

WINE = load_wine()
LABELS = WINE.target_names[WINE.target].astype(object)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "wine.classifier"
    SavedClassifier(methods(3)["bayes"].fit(WINE.data, LABELS), WINE.feature_names).save(path)
    return path


@pytest.mark.parametrize(
    "estimator", [*methods(3, "class_2").values(), NeighboursClassifier(reduce=True)], ids=repr
)
def test_a_loaded_classifier_gives_the_same_answers(estimator, tmp_path):
    SavedClassifier(estimator.fit(WINE.data, LABELS), WINE.feature_names).save(tmp_path / "a")
    loaded = SavedClassifier.load(tmp_path / "a")
    assert loaded.columns == WINE.feature_names
    assert np.array_equal(loaded.estimator.predict_proba(WINE.data), estimator.predict_proba(WINE.data))
    assert loaded.estimator.predict(WINE.data).tolist() == estimator.predict(WINE.data).tolist()
    assert (tmp_path / "a").stat().st_mode & 0o077 == 0


def test_the_manual_s_example(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/studies.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    assert re.fullmatch(r".*proline 1065, above \d+.*\n\[0\]\n", capsys.readouterr().out)


def test_other_files_are_refused_by_name(saved):
    whole = saved.read_bytes()
    for content in (
        b"",
        whole[:-40],
        whole[:200] + bytes(30) + whole[230:],
        pickle.dumps([1]),
        b"a,b\n1,2\n",
    ):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=r"wine\.classifier is damaged, or is not a classifier"):
            SavedClassifier.load(saved)


def test_a_later_format_asks_for_an_upgrade(saved):
    arrays = dict(np.load(saved))
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | {"version": 2})
    np.savez(saved.with_suffix(".npz"), **arrays)
    with pytest.raises(ValueError, match="newer Vesica"):
        SavedClassifier.load(saved.with_suffix(".npz"))
