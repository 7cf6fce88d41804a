import numpy as np
from support.models import TINY_SCENE, scene_from

from reconstruction.features.network import NetworkInputs
from reconstruction.scenes.tank import Errors
from vesica.training.tank.cases import Cases


def test_reciprocity_takes_off_more_of_a_glitch_than_averaging_does(tmp_path):
    errors = dict.fromkeys(Errors.model_fields, 0) | {"glitch": 0.05, "noise": 0.001, "water_drift": 0.03}
    scene = scene_from(
        TINY_SCENE + "\n".join(["[domain.errors]", *(f"{k} = {v}" for k, v in errors.items())])
    )
    cases, rng = Cases.simulate(scene, 100, 0, tmp_path)[np.arange(2000) % 100], np.random.default_rng(0)
    inputs = NetworkInputs.fit(scene, cases.measure(rng), cases.exact())
    measured, exact = cases.measure(rng), cases.exact()

    def miss(references, frames):
        """Along the change's largest components."""
        return np.square(inputs(references, frames) - inputs(*exact))[:, 100:120].mean()

    def averaged_with_reciprocal(frames):
        steps = frames - np.roll(frames, -1, axis=2)
        steps -= steps.mean(axis=1, keepdims=True)
        steps = (steps + steps.mT) / 2
        return steps - steps.cumsum(axis=2)

    assert miss(*measured) < 0.9 * miss(*map(averaged_with_reciprocal, measured))
