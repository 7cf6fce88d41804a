"""A fitted classifier as a file of arrays and JSON. Opening one runs no code."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from acquisition.saving import draft_of
from vesica.studies import estimators
from vesica.studies.estimators import StudyClassifier

FORMAT = "vesica classifier"
FORMAT_VERSION = 1

_KINDS = {name: getattr(estimators, name) for name in estimators.__all__}


@dataclass(frozen=True)
class SavedClassifier:
    estimator: StudyClassifier
    columns: list[str]
    """The names of the estimator's inputs, in order."""
    pool_by: str | None = None
    """The column that names people, if a person's rows are to be pooled into one verdict."""
    simulated: bool = False

    def save(self, path: str | Path) -> None:
        check_is_fitted(self.estimator)
        if len(self.columns) != self.estimator.n_features_in_:
            raise ValueError(f"name all {self.estimator.n_features_in_} columns, not {len(self.columns)}")
        header = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "made_with": {name: version(name) for name in ("vesica", "scikit-learn", "numpy")},
            "kind": type(self.estimator).__name__,
            "parameters": {
                name: np.asarray(value).tolist() for name, value in self.estimator.get_params().items()
            },
            "columns": list(self.columns),
            "pool_by": self.pool_by,
            "simulated": self.simulated,
        }
        learned = {
            name: np.asarray(value) for name, value in vars(self.estimator).items() if name.endswith("_")
        }
        # Labels and names from a data frame are Python objects, which only pickle would store.
        learned = {
            name: np.array(each.tolist()) if each.dtype == object else each for name, each in learned.items()
        }
        with draft_of(Path(path)) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, header=json.dumps(header), **learned)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with Path(path).open("rb") as file:
            try:
                arrays = dict(np.load(file, allow_pickle=False))
                header = json.loads(arrays.pop("header").item())
                if header["format"] == FORMAT and header["version"] <= FORMAT_VERSION:
                    estimator = _KINDS[header["kind"]](**header["parameters"])
                    for name, value in arrays.items():
                        setattr(estimator, name, value if value.ndim else value.item())
                    estimator._probability(np.zeros((1, len(header["columns"]))))  # is it all there?
                    return cls(estimator, header["columns"], header["pool_by"], header["simulated"])
            except (
                ValueError,
                LookupError,
                TypeError,
                AttributeError,
                EOFError,
                zipfile.BadZipFile,
                zlib.error,
            ):
                header = {}
        if header.get("format") == FORMAT:
            raise ValueError(f"{path} was saved by a newer Vesica; upgrade to open it")
        raise ValueError(f"{path} is damaged, or is not a classifier that `vesica study` saved")
