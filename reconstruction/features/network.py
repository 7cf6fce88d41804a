"""Learned features: a small network turns a pair of frames into a rough picture of the target."""

from typing import Self

import numpy as np

from reconstruction.classifiers.fitted import Arrays, Floats
from reconstruction.features.channels import Channels
from reconstruction.scenes import Scene

_CHANGE_COMPONENTS = 160
_REFERENCE_COMPONENTS = 30
_LOG_ODDS_SPAN = 25
_TINY = np.float32(1e-12)


class NetworkInputs:
    """The direction and size of the change, and what the reference shows of the tank.

    Overall conductivity is divided out of both frames. Single channels never are: they have fixed offsets.
    """

    def __init__(self, scene: Scene, arrays: Arrays) -> None:
        self.arrays = arrays
        self._channels = Channels(scene)
        self.count: int = arrays["change_axes"].shape[1] + 2 + arrays["reference_axes"].shape[1]

    @classmethod
    def fit(cls, scene: Scene, references_ohm: Floats, frames_ohm: Floats) -> Self:
        channels = Channels(scene)
        usual = channels(references_ohm).mean(axis=0) * ~channels.driven
        to_level = usual / (usual @ usual)
        reference, change, _ = _compare(channels(references_ohm), channels(frames_ohm), to_level)
        # Without a floor, the reference of a scene in which little varies would be all rounding and mesh.
        reference_axes = _whitening(
            reference - reference.mean(axis=0), _REFERENCE_COMPONENTS, 0.02 * reference.std()
        )
        arrays = {
            "to_level": to_level,
            "change_axes": _whitening(change, _CHANGE_COMPONENTS, 1e-4 * change.std()),
            "reference_axes": reference_axes,
            "reference_centre": reference.mean(axis=0) @ reference_axes,
        }
        return cls(scene, arrays)

    def __call__(self, references_ohm: Floats, frames_ohm: Floats) -> Floats:
        """By frame. There is one reference for all frames, or one for each."""
        arrays = self.arrays
        reference, change, ratio = _compare(
            self._channels(references_ohm), self._channels(frames_ohm), arrays["to_level"]
        )
        change = change @ arrays["change_axes"]
        count = change.shape[1]
        size = np.sqrt(np.vecdot(change, change) / count + 1e-6)[:, None]
        inputs = np.empty((len(change), self.count), np.float32)
        inputs[:, :count] = change / size
        inputs[:, count : count + 1] = 3 * np.log(size + 0.02) + 2
        inputs[:, count + 1 : count + 2] = 3 * np.tanh(8 * (ratio - 1))
        inputs[:, count + 2 :] = 3 * np.tanh(
            (reference @ arrays["reference_axes"] - arrays["reference_centre"]) / 3
        )
        return inputs


class TankNetwork:
    """Gated residual blocks answer on a lattice, and the answers are interpolated to the map's elements."""

    def __init__(self, scene: Scene, arrays: Arrays) -> None:
        self.arrays = arrays
        self._inputs = NetworkInputs(scene, arrays)
        self._blocks = list(zip(arrays["widen"], arrays["widen_bias"], arrays["narrow"], strict=True))

    def field(self, reference_ohm: Floats, frames_ohm: Floats) -> Floats:
        """The network's own log-odds, scaled to about -1 to 1. Squashing them would mislead a QDA."""
        arrays = self.arrays
        state = self._inputs(reference_ohm, frames_ohm) @ arrays["first"] + arrays["first_bias"]
        for widen, bias, narrow in self._blocks:
            wide = _normalised(state) @ widen + bias
            gate, value = wide[:, : len(narrow)], wide[:, len(narrow) :]
            state += (np.maximum(gate, 0) * value) @ narrow
        log_odds = _normalised(state) @ arrays["last"] + arrays["last_bias"]
        at_corners = (log_odds / _LOG_ODDS_SPAN).take(arrays["corners"], axis=1)
        field: Floats = np.einsum("nce,ce->ne", at_corners, arrays["corner_weights"])
        return field


def _compare(reference: Floats, frames: Floats, to_level: Floats) -> tuple[Floats, Floats, Floats]:
    """The reference and the change at one level, and the frames' level over the reference's."""
    level = (reference @ to_level)[..., None]
    ratio = (np.vecdot(frames, reference) / (np.vecdot(reference, reference) + _TINY))[..., None]
    reference = reference / np.copysign(np.abs(level) + _TINY, level)
    return reference, frames / np.copysign(np.abs(ratio * level) + _TINY, level) - reference, ratio


def _whitening(values: Floats, components: int, floor: float) -> Floats:
    variances, axes = np.linalg.eigh(values.T.astype(float) @ values / len(values))
    scaled: Floats = (axes / np.sqrt(variances.clip(0) + floor**2))[:, -components:].astype(np.float32)
    return scaled


def _normalised(state: Floats) -> Floats:
    centred = state - state.sum(axis=1, keepdims=True) / state.shape[1]
    unit: Floats = centred / np.sqrt(np.vecdot(centred, centred) / state.shape[1] + 1e-5)[:, None]
    return unit
