"""A scene, and the reading of its TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from reconstruction.scenes.pelvis import Pelvis
from reconstruction.scenes.tank import Tank

MAX_FILE_BYTES = 100_000
_BUILT_IN = Path(__file__).parent
_KINDS = 'give kind = "tank" or "pelvis"'
_PLAIN_WORDS = {
    "extra_forbidden": "no such setting",
    "missing": "missing",
    "tuple_type": "give a list, in square brackets",
    "union_tag_invalid": _KINDS,
    "union_tag_not_found": _KINDS,
}


class Scene(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=64)
    injections: tuple[tuple[int, int], ...] = Field(min_length=1, max_length=256)
    """Source and sink electrode of each injection, counted from 0."""
    current_a: float = Field(default=1e-3, gt=0)
    frequency_hz: float = Field(default=100e3, gt=0)
    domain: Annotated[Pelvis | Tank, Field(discriminator="kind")]

    @property
    def electrode_count(self) -> int:
        return self.domain.electrode_count

    @property
    def has_person(self) -> bool:
        return isinstance(self.domain, Pelvis)

    @property
    def covers_children(self) -> bool:
        return isinstance(self.domain, Pelvis) and self.domain.covers_children

    @property
    def tank(self) -> Tank:
        if not isinstance(self.domain, Tank):
            raise ValueError(
                f"scene {self.name!r} has a person in it; this needs a tank, such as kit4 or paper"
            )
        return self.domain

    @property
    def frame_shape(self) -> tuple[int, int]:
        return len(self.injections), self.electrode_count

    def check_pattern(self, injections: ArrayLike, electrode_count: int | None = None) -> None:
        """Refuse frames that were measured with other injections or other electrodes."""
        pairs, expected = np.asarray(injections), np.asarray(self.injections)
        if electrode_count not in (None, self.electrode_count):
            problem = f"have {electrode_count} electrodes and it has {self.electrode_count}"
        elif pairs.shape != expected.shape:
            problem = f"have {pairs.size // 2} injections and it has {len(expected)}"
        elif (differs := (pairs != expected).any(axis=1)).any():
            at = int(differs.argmax())
            problem = f"drive {pairs[at].tolist()} in injection {at} and it drives {expected[at].tolist()}"
        else:
            return
        raise ValueError(
            f"the frames do not fit scene {self.name!r}: they {problem}; "
            "use a model trained on a scene with the frames' pattern"
        )

    @model_validator(mode="after")
    def _injections_use_the_electrodes(self) -> Self:
        for pair in self.injections:
            if pair[0] == pair[1] or not all(0 <= end < self.electrode_count for end in pair):
                raise ValueError(
                    f"injection {list(pair)} must name two different electrodes, "
                    f"counted from 0 to {self.electrode_count - 1}"
                )
        return self


def built_in_scenes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_scene(name_or_path: str | Path) -> Scene:
    """Read a built-in scene by its name, or any other from its TOML file."""
    name = str(name_or_path).lower()
    path = _BUILT_IN / f"{name}.toml" if name in built_in_scenes() else Path(name_or_path)
    if not path.is_file():
        raise ValueError(
            f"there is no scene {str(name_or_path)!r}; "
            f"give a TOML file or one of {', '.join(built_in_scenes())}"
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is too large for a scene file; the limit is {MAX_FILE_BYTES} bytes")
    try:
        settings = _in_lower_case(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        return Scene.model_validate({"name": path.stem[:64]} | settings)
    except ValidationError as error:
        raise ValueError(f"scene {path} needs mending: {describe(error)}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"scene {path} is not TOML in UTF-8: {error}") from None


def _in_lower_case(value: Any) -> Any:
    """Every key and word but the scene's own name."""
    if isinstance(value, dict):
        return {k.lower(): each if k.lower() == "name" else _in_lower_case(each) for k, each in value.items()}
    if isinstance(value, list):
        return [_in_lower_case(each) for each in value]
    return value.lower() if isinstance(value, str) else value


def describe(error: ValidationError) -> str:
    """The first few problems on one line, each with its setting's name as the file spells it."""
    problems = []
    for problem in error.errors()[:3]:
        setting = ".".join(str(part) for part in problem["loc"] if part not in ("tank", "pelvis"))
        message = _PLAIN_WORDS.get(problem["type"], problem["msg"])
        problems.append(f"{setting}: {message.removeprefix('Value error, ')}".removeprefix(": "))
    return "; ".join(problems)
