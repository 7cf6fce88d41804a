"""A tank scene small enough to train in a second or two."""

import tempfile
from functools import cache
from pathlib import Path

from reconstruction.scenes import load_scene
from vesica.training.tank.simulation import simulate
from vesica.training.train import train

TINY_SCENE = f"""
injections = {[[k, (k + 1) % 16] for k in range(16)]}

[domain]
kind = "tank"
radius_mm = 140
depth_mm = 70
water_s_per_m = 0.019
spacing_mm = 20

[domain.electrodes]
width_mm = 25
angles_deg = {[90 - 22.5 * k for k in range(16)]}

[domain.objects]
most = 1
diameter_mm = [60, 100]
shapes = ["circle"]
conductive = 100
resistive = 0.01

[domain.training]
cases = 500
steps = 150
width = 32
mesh_mm = 25
"""
"""The tank and pattern of kit4, with a coarse map."""


def scene_from(text, name="tiny"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.toml"
        path.write_text(text)
        return load_scene(path)


@cache
def tiny_model(method="ridge", features="raw", target="conductive"):
    """Raw features spare the import of torch. `save_model` makes a file of it."""
    return train(
        scene_from(TINY_SCENE), method=method, features=features, target=target, work_dir=_work().name
    )


@cache
def unseen_cases():
    return simulate(scene_from(TINY_SCENE), 60)


@cache
def _work():
    return tempfile.TemporaryDirectory()
