"""From the network's outline of the bladder to the field that each element's PCA and QDA read.

An outline is an ellipsoid's centre (x, y, z), the logs of its width and height over its depth, and how far
it leans forward for each mm of height. The volume sets its size.
"""

import numpy as np

from reconstruction.classifiers.fitted import Floats

OUTLINE_CENTRE = np.array([0, 75, 15, 0.2, 0.2, 0.2], np.float32)
OUTLINE_UNIT = np.array([10, 10, 10, 0.3, 0.3, 0.3], np.float32)


def outline_field(axes_mm: Floats, outline: Floats, volume_ml: float, doubt: float) -> Floats:
    """From -1 outside to 1 inside, at points given by axis. `doubt` is the interval's width in `to_root`."""
    x, y, z, width, height, lean = outline.tolist()
    radius_mm = float(np.cbrt(750 * max(volume_ml, 0.5) / np.pi))
    depth_mm = radius_mm * float(np.exp(-(width + height) / 3))
    to_unit_ball = np.array([[np.exp(-width), 0, 0], [0, 1, lean], [0, 0, np.exp(-height)]]) / depth_mm
    ball = to_unit_ball.astype(np.float32) @ axes_mm - (to_unit_ball @ (x, y, z)).astype(np.float32)[:, None]
    inside_mm = radius_mm * (1 - np.sqrt(np.einsum("ae,ae->e", ball, ball)))
    # Bounded, because a QDA's parabola turns round on values far from all that it has seen.
    field: Floats = (inside_mm / (28 + 22 * doubt)).clip(-1, 1)
    return field
