"""Learned features: a small network turns a pair of frames into a rough picture of the target."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Arrays, Floats
from reconstruction.features.channels import Channels
from reconstruction.scenes import Scene

Pair = tuple[Floats, Floats]

_CHANGE_COMPONENTS = 160
_REFERENCE_COMPONENTS = 30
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
    def fit(cls, scene: Scene, measured_ohm: Pair, exact_ohm: Pair) -> Self:
        """From simulated references and frames, with a scanner's errors and without."""
        channels = Channels(scene)
        usual = channels(exact_ohm[0]).mean(axis=0) * ~channels.driven
        to_level = usual / (usual @ usual)
        reference, change, _ = _compare(channels(measured_ohm[0]), channels(measured_ohm[1]), to_level)
        exact_reference, exact_change, _ = _compare(channels(exact_ohm[0]), channels(exact_ohm[1]), to_level)

        centre = reference.mean(axis=0)
        # Without a floor, the reference of a scene in which little varies would be all rounding and mesh.
        reference_axes = _axes(scene, reference - centre, reference - exact_reference, 0.02 * reference.std())
        reference_axes = reference_axes[:, -_REFERENCE_COMPONENTS:]

        # Large objects by the wall would drown all other cases, so each case is scaled to one size.
        errors, floor = change - exact_change, 1e-4 * change.std()
        size = np.linalg.norm(change @ _axes(scene, change, errors, floor), axis=1, keepdims=True)
        scale = np.median(size) / (size + _TINY)
        arrays = {
            "to_level": to_level,
            "change_axes": _axes(scene, scale * change, scale * errors, floor)[:, -_CHANGE_COMPONENTS:],
            "reference_axes": reference_axes,
            "reference_centre": centre @ reference_axes,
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
        if len(state) == 1:
            state = state[0]  # Its length is then a plain number, on which NumPy is several times faster.
        for widen, bias, narrow in self._blocks:
            wide = _unit(state) @ widen + bias
            state += (np.maximum(wide[..., : len(narrow)], 0) * wide[..., len(narrow) :]) @ narrow
        on_lattice = _unit(state) @ arrays["last"] + arrays["last_bias"]
        at_corners = np.atleast_2d(on_lattice).take(arrays["corners"], axis=1)
        field: Floats = np.einsum("nce,ce->ne", at_corners, arrays["corner_weights"])
        return field


def _compare(reference: Floats, frames: Floats, to_level: Floats) -> tuple[Floats, Floats, Floats]:
    """The reference and the change at one level, and the frames' level over the reference's."""
    level = (reference @ to_level)[..., None]
    ratio = (np.vecdot(frames, reference) / (np.vecdot(reference, reference) + _TINY))[..., None]
    reference = reference / np.copysign(np.abs(level) + _TINY, level)
    return reference, frames / np.copysign(np.abs(ratio * level) + _TINY, level) - reference, ratio


def _axes(scene: Scene, values: Floats, errors: Floats, floor: float) -> Floats:
    """From channels to the whitened principal components of their reciprocal part, the largest last.

    A tank reads the same when its driven and its measuring pair change places. Whatever does not is the
    scanner's doing, and tells how much of the rest is too, which is then taken off.
    """
    source, sink = np.asarray(scene.injections).T
    unit = np.eye(scene.electrode_count)
    centred = unit - unit.mean(axis=0)
    first, second = np.triu_indices(scene.electrode_count)
    products = centred[first, :, None] * centred[second, None, :]
    tanks = Channels(scene)((products + products.mT)[:, source] - (products + products.mT)[:, sink])
    strengths, bases = np.linalg.eigh(tanks.T @ tanks)
    reciprocal, faulty = bases[:, strengths > 1e-9], bases[:, strengths <= 1e-9]

    def covariance(samples: Floats) -> NDArray[np.float64]:
        return np.asarray(samples.T.astype(float) @ samples / len(samples) + floor**2 * np.eye(len(bases)))

    with_faulty = faulty.T @ covariance(errors)
    mended = reciprocal - faulty @ np.linalg.solve(with_faulty @ faulty, with_faulty @ reciprocal)
    variances, axes = np.linalg.eigh(mended.T @ covariance(values) @ mended)
    whitening: Floats = (mended @ axes / np.sqrt(variances)).astype(np.float32)
    return whitening


def _unit(state: Floats) -> Floats:
    """What is left of a layer norm, once its centring and its scale are in the weights."""
    unit: Floats = (state.T * np.vecdot(state, state) ** -0.5).T
    return unit
