"""The features of one window of frames. Each is explained in docs/studies.md."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skimage.feature import graycomatrix, graycoprops

from reconstruction.grid import Grid
from reconstruction.tracking.contact import Contacts

Floats = NDArray[np.float64]

TEXTURES = ("contrast", "homogeneity", "energy", "correlation", "entropy")

_LEVELS, _LEVEL_MM = 16, 10
_LEAST_OHM = 1e-6  # keeps a dead scanner's ratios and logarithms finite
_OPEN_OHM = 1e6


class Belt:
    """Turns frames into a value at each electrode, and those into contrasts between the belt's parts."""

    def __init__(self, electrodes_mm: ArrayLike, injections: ArrayLike) -> None:
        places = np.asarray(electrodes_mm, dtype=float)
        along, height = places.T
        self._driven = (np.asarray(injections)[:, :, None] == np.arange(len(places))).any(axis=1)
        self._contacts = Contacts(injections, len(places))
        self._mirror = np.linalg.norm(places[:, None] - places * [-1, 1], axis=2).argmin(axis=1)
        self._upward = _contrast(height - height.mean())
        self._inward = _contrast(np.abs(along).mean() - np.abs(along))

    def features(self, time_s: Floats, frames_ohm: Floats, reference_ohm: Floats) -> dict[str, float]:
        frames, reference = self._sensed(frames_ohm), self._sensed(reference_ohm)
        frame = frames.mean(axis=0)
        strength = _rms(frame, axis=0)
        strength_pct = 100 * strength / strength.mean()
        change_pct = (
            100 * (strength - _rms(reference, axis=0)) / np.maximum(strength, _rms(reference, axis=0))
        )
        contact = np.minimum(self._contacts.measure(frames_ohm.mean(axis=0))[0], _OPEN_OHM)
        course_pct = 100 * _rms(frames, axis=(1, 2)) / _rms(frames)
        minutes = (time_s - time_s.mean()) / 60
        # The median electrode, so that one loose electrode does not pass for movement.
        wander = np.median(_rms(frames - frame, axis=(0, 1)) / strength)
        steps = np.median(_rms(np.diff(frames, axis=0), axis=1) / strength, axis=1)
        features = {
            "signal_energy_db": 20 * np.log10(_rms(frame)),
            "spread_pct": strength_pct.std(ddof=1),
            "contact_spread_db": 20 * np.log10(contact.max() / np.median(contact)),
            "left_right_difference_pct": np.abs(strength_pct - strength_pct[self._mirror]).mean(),
            "row_gradient_pct": self._upward @ strength_pct,
            "centre_gradient_pct": self._inward @ strength_pct,
            "change_pct": np.median(change_pct),
            "change_spread_pct": change_pct.std(ddof=1),
            "change_left_right_difference_pct": np.abs(change_pct - change_pct[self._mirror]).mean(),
            "change_row_gradient_pct": self._upward @ change_pct,
            "change_centre_gradient_pct": self._inward @ change_pct,
            "unsteadiness_db": 20 * np.log10(wander),
            "largest_step_db": 20 * np.log10(steps.max()),
            "slope_pct_per_min": minutes @ course_pct / (minutes @ minutes),
            "steepest_slope_pct_per_min": np.abs(np.diff(course_pct) / np.diff(minutes)).max(),
        }
        return {name: float(value) for name, value in features.items()}

    def _sensed(self, frames_ohm: Floats) -> Floats:
        """Without each injection's offset, or its driven electrodes, which mostly show their own contact."""
        offset = frames_ohm.mean(axis=-1, keepdims=True, where=~self._driven)
        return np.where(self._driven, 0.0, frames_ohm - offset)


def texture(grid: Grid, probability: Floats | None) -> dict[str, float | None]:
    """Haralick's co-occurrence features of the bladder's thickness as seen from the front."""
    if probability is None:
        return {f"map_{name}": None for name in TEXTURES}
    across, _, up = np.round((grid.centres_mm - grid.centres_mm.min(axis=0)) / grid.spacing_mm).astype(int).T
    thickness_mm = np.zeros((across.max() + 1, up.max() + 1))
    np.add.at(thickness_mm, (across, up), probability * grid.spacing_mm)
    picture = np.round(thickness_mm / _LEVEL_MM).clip(0, _LEVELS - 1).astype(np.uint8)
    angles = np.arange(4) * np.pi / 4
    pairs = graycomatrix(picture, [1], angles, _LEVELS, symmetric=True)  # type: ignore[no-untyped-call]
    values = (graycoprops(pairs, name).mean() for name in TEXTURES)  # type: ignore[no-untyped-call]
    return {f"map_{name}": float(value) for name, value in zip(TEXTURES, values, strict=True)}


def _contrast(score: Floats) -> Floats:
    """Weights for the mean where the score is positive less the mean where it is negative."""
    above, below = score > 1e-6, score < -1e-6
    return np.asarray(above / max(above.sum(), 1) - below / max(below.sum(), 1))


def _rms(values: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    return np.asarray(np.sqrt(np.mean(values**2, axis=axis)) + _LEAST_OHM)
