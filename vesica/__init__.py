"""A bladder monitor for a 16-electrode EIT belt.

The names here are Vesica's Python interface. Each is imported on first use, to keep start-up quick.
"""

import importlib

_NAMES_BY_MODULE = {
    "acquisition.files": ["open_frames"],
    "reconstruction.classifiers.estimator": ["ElementClassifier"],
    "reconstruction.gauss_newton": ["GaussNewton"],
    "reconstruction.grid": ["Grid"],
    "reconstruction.measures": ["map_measures"],
    "reconstruction.model": ["Model"],
    "reconstruction.model_file": ["load_model", "save_model"],
    "reconstruction.scenes": ["Scene", "load_scene"],
    "vesica.studies.estimators": [
        "IntervalClassifier",
        "MixtureBayesClassifier",
        "NeighboursClassifier",
        "PooledMixtureClassifier",
    ],
    "vesica.studies.saving": ["SavedClassifier"],
    "vesica.training.tank.simulation": ["Simulation", "simulate"],
    "vesica.training.train": ["train"],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'vesica' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
