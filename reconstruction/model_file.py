"""Model files: a NumPy .npz of plain arrays, one of which is a JSON header. Nothing in one is ever run."""

import json
import platform
import zipfile
import zlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from reconstruction.classifiers.fitted import Arrays, Classifier
from reconstruction.features.network import TankNetwork
from reconstruction.features.raw import RawVoltages
from reconstruction.grid import Grid
from reconstruction.model import Features, Model
from reconstruction.scenes.scene import Scene, describe

FORMAT_VERSION = 1
MAX_BYTES = 256_000_000
MAX_ARRAYS = 256
SHIPPED_MODEL = Path(__file__).parent / "models" / "belt.model"


class _Header(BaseModel):
    format: Literal["vesica-model"] = "vesica-model"
    format_version: int = FORMAT_VERSION
    scene: Scene
    spacing_mm: float = Field(gt=0)
    features: Literal["raw", "learned"]
    method: str
    target: str
    seed: int
    versions: dict[str, str]


def save_model(model: Model, path: str | Path) -> None:
    """Write a model. A file that is already there is replaced only once the new one is whole."""
    header = _Header(
        scene=model.scene,
        spacing_mm=model.grid.spacing_mm,
        features="raw" if isinstance(model.features, RawVoltages) else "learned",
        method=model.method,
        target=model.target,
        seed=model.seed,
        versions=dict(model.versions) or _installed_versions(),
    )
    arrays: dict[str, Any] = {
        "header": np.frombuffer(header.model_dump_json().encode(), np.uint8),
        "grid/centres_mm": model.grid.centres_mm,
        "grid/sizes": model.grid.sizes,
        **{f"features/{name}": array for name, array in model.features.arrays.items()},
        **{f"classifier/{name}": array for name, array in model.classifier.arrays.items()},
    }
    _check_size(len(arrays), sum(np.asarray(array).nbytes for array in arrays.values()))
    partial = Path(f"{path}.partial")
    with partial.open("wb") as file:
        np.savez(file, **arrays)
    partial.replace(path)


def load_model(path: str | Path | None = None) -> Model:
    """Read a model file, or the belt model that ships with Vesica."""
    path = SHIPPED_MODEL if path is None else Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"there is no model file {path}; make one with vesica train")
    try:
        return _assemble(_read_arrays(path))
    except ValidationError as error:
        problem = describe(error)
    except KeyError as error:
        problem = f"it lacks {error}"
    except _DAMAGE as error:
        problem = str(error)
    raise ValueError(f"{path} cannot be used as a model: {problem}; make one with vesica train")


_DAMAGE = (
    ValueError,
    TypeError,
    IndexError,
    EOFError,
    MemoryError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        _check_size(len(members), sum(member.file_size for member in members))
        return {
            member.filename.removesuffix(".npy"): np.lib.format.read_array(archive.open(member))
            for member in members
        }


def _assemble(arrays: Arrays) -> Model:
    def part(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    settings = dict(json.loads(arrays["header"].tobytes()))
    if settings["format_version"] > FORMAT_VERSION:
        raise ValueError(f"it has format {settings['format_version']}, which needs a newer Vesica")
    header = _Header.model_validate(settings)
    grid = Grid(arrays["grid/centres_mm"], arrays["grid/sizes"], header.spacing_mm)
    model = Model(
        header.scene,
        grid,
        _features(header, grid, part("features/")),
        Classifier.from_arrays(part("classifier/")),
        header.seed,
        header.method,
        header.target,
        header.versions,
    )
    _check_parts_agree(model, arrays)
    return model


def _features(header: _Header, grid: Grid, arrays: Arrays) -> Features:
    if header.scene.has_person:
        from reconstruction.tracking.network import BladderNetwork  # The tracker itself imports models.

        return BladderNetwork(header.scene, grid, dict(arrays))
    return (RawVoltages if header.features == "raw" else TankNetwork)(header.scene, arrays)


def _check_parts_agree(model: Model, arrays: Arrays) -> None:
    """Map one frame now, so that a damaged file fails here and not at the bedside."""
    if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
        raise ValueError("it holds values that are not numbers")
    frame = np.arange(np.prod(model.scene.frame_shape)).reshape(model.scene.frame_shape)
    with np.errstate(all="ignore"):
        shapes = {model.map(frame, frame).shape, model.grid.sizes.shape, model.grid.centres_mm.shape[:-1]}
    if len(shapes) > 1 or model.grid.dimensions not in (2, 3):
        raise ValueError("its grid and its classifier do not match")


def _check_size(arrays: int, size_bytes: int) -> None:
    if arrays > MAX_ARRAYS or size_bytes > MAX_BYTES:
        raise ValueError(f"a model may hold at most {MAX_ARRAYS} arrays and {MAX_BYTES // 10**6} MB")


def _installed_versions() -> dict[str, str]:
    from importlib.metadata import distributions  # Slow to import, and loading does not need it.

    names = ("vesica", "numpy", "scipy", "scikit-learn", "torch")
    found = {name: package.version for name in names for package in distributions(name=name)}
    return {"python": platform.python_version()} | found
