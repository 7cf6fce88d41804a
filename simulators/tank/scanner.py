"""What a real scanner makes of a tank: gains, offsets and noise."""

import numpy as np
from numpy.typing import NDArray

from reconstruction.features.channels import Channels
from reconstruction.scenes import Scene

Floats = NDArray[np.float32]


def measure(
    scene: Scene, references_ohm: Floats, laters_ohm: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Turn pairs of resistance matrices into pairs of frames, each pair with a scanner of its own.

    The scanner reads the steps between consecutive electrodes, and the potentials are their running sum.
    """
    errors, (source, sink) = scene.tank.errors, np.asarray(scene.injections).T
    cases, injections, electrodes = len(references_ohm), *scene.frame_shape

    def error(worst: float, rows: int, columns: int) -> Floats:
        """Each scanner has its own share of the worst standard deviation."""
        evenly: Floats = rng.random((cases, rows, columns), np.float32) - np.float32(0.5)
        evenly *= worst * 12**0.5 * rng.random((cases, 1, 1), np.float32) ** 1.5
        return evenly

    def gains(worst: float) -> Floats:
        return np.asarray((1 + error(worst, injections, 1) / 2) * (1 + error(worst, 1, electrodes)))

    frames = np.stack([each[:, source] - each[:, sink] for each in (references_ohm, laters_ohm)])
    channels = Channels(scene)
    level_ohm = np.sqrt(np.square(channels(frames[0])[:, ~channels.driven]).mean(axis=1))[:, None, None]
    frames *= 1 + error(errors.gain / 4, 1, electrodes)
    unit = np.eye(electrodes, dtype=np.float32)
    steps = _times(frames, unit - np.roll(unit, 1, axis=0))
    steps *= gains(errors.gain)
    steps[1] *= gains(errors.gain_drift)
    steps += level_ohm * (
        error(errors.offset, 1, electrodes) + error(errors.offset / 3, injections, electrodes)
    )
    steps[1] += level_ohm * error(errors.noise * 2**0.5, injections, electrodes)  # That of both frames.
    if not scene.tank.electrodes.driven_are_measured:
        # The steps must sum to zero, and one that nobody reads takes up the errors, not the last.
        steps[:, :, np.arange(injections), source] -= _times(steps, np.ones((electrodes, 1), np.float32))[
            ..., 0
        ]
    reference, frame = _times(steps, np.tri(electrodes, dtype=np.float32) - 1)
    return reference, frame


def _times(values: Floats, matrix: Floats) -> Floats:
    """One large product is many times faster than a stack of small ones."""
    return (values.reshape(-1, len(matrix)) @ matrix).reshape(*values.shape[:-1], -1)
