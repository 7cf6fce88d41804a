"""What a real scanner makes of a tank: uneven currents, gains, crosstalk, offsets and noise."""

import numpy as np
from numpy.typing import NDArray

from reconstruction.features.channels import Channels
from reconstruction.scenes import Scene

Floats = NDArray[np.float32]

_GLITCHES = 0.25  # For each pair of frames, of each kind: source, sink and electrode.


def measure(
    scene: Scene, references_ohm: Floats, laters_ohm: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Turn pairs of resistance matrices into pairs of frames, each pair with a scanner of its own.

    The scanner reads the steps between consecutive electrodes, and the potentials are their running sum.
    """
    errors, (source, sink) = scene.tank.errors, np.asarray(scene.injections).T
    cases, injections, electrodes = len(references_ohm), *scene.frame_shape

    def error(worst: float, rows: int = 1, columns: int = 1) -> Floats:
        """Each scanner has its own share of the worst standard deviation."""
        evenly: Floats = rng.random((cases, rows, columns), np.float32) - np.float32(0.5)
        evenly *= worst * 12**0.5 * rng.random((cases, 1, 1), np.float32) ** 1.5
        return evenly

    def rare(size: float, rows: int, columns: int) -> Floats:
        struck = rng.random((cases, rows, columns), np.float32) < _GLITCHES / (rows * columns)
        return np.asarray(struck * size * rng.standard_normal((cases, 1, 1), np.float32), np.float32)

    def drift(rows: int, columns: int) -> Floats:
        return error(errors.gain_drift, rows, columns) + rare(errors.glitch, rows, columns)

    # What the source gives and the sink does not take leaves through all electrodes alike.
    current = 1 + error(errors.gain / 2, injections)
    imbalance = error(errors.imbalance) + error(errors.imbalance / 4, injections)
    given, taken = current + imbalance, current - imbalance
    frames = np.stack(
        [
            given * references_ohm[:, source] - taken * references_ohm[:, sink],
            (given + drift(injections, 1)) * laters_ohm[:, source]
            - (taken + drift(injections, 1)) * laters_ohm[:, sink],
        ]
    )
    channels = Channels(scene)
    level_ohm = np.sqrt(np.square(channels(frames[0])[:, ~channels.driven]).mean(axis=1))[:, None, None]
    frames *= 1 + error(errors.gain / 4, 1, electrodes)
    frames[1] *= 1 + drift(1, electrodes) / 2

    unit = np.eye(electrodes, dtype=np.float32)
    step = unit - np.roll(unit, 1, axis=0)
    steps = _times(frames, step)
    steps += error(errors.imbalance) * frames  # Amplifiers are as unbalanced as currents are.
    steps += error(errors.crosstalk) * _times(steps, step - step.T)
    steps *= 1 + error(errors.gain, 1, electrodes)
    steps += level_ohm * (
        error(errors.offset, 1, electrodes)
        + rare(3 * errors.offset, 1, electrodes)
        + error(errors.offset / 3, injections, electrodes)
    )
    steps[1] += level_ohm * error(errors.noise * 2**0.5, injections, electrodes)  # That of both frames.
    if not scene.tank.electrodes.driven_are_measured:
        # The steps must sum to zero, and one that nobody reads takes up the errors, not the last.
        steps[:, :, np.arange(injections), source] -= steps.sum(axis=-1)
    reference, frame = _times(steps, np.tri(electrodes, dtype=np.float32) - 1)
    return reference, frame


def _times(values: Floats, matrix: Floats) -> Floats:
    """One large product is many times faster than a stack of small ones."""
    return (values.reshape(-1, len(matrix)) @ matrix).reshape(*values.shape[:-1], -1)
