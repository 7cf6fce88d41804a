import numpy as np
import pytest
from support.models import TINY_SCENE, scene_from, tiny_model

import vesica


@pytest.mark.parametrize("contrast", [2, 0.4])
def test_the_image_finds_the_object_and_a_prior_recovers_its_conductivity(contrast):
    target = "conductive" if contrast > 1 else "resistive"
    text = TINY_SCENE.replace("conductive = 100\nresistive = 0.01", f"{target} = {contrast}\nnone_share = 0")
    cases = vesica.simulate(scene_from(text), 6)
    imager = vesica.GaussNewton(tiny_model())
    errors = []
    for reference, frame, inside in zip(
        cases.references_ohm, cases.frames_ohm, cases.inside[target], strict=True
    ):
        plain, hybrid = (np.log(imager.image(reference, frame, prior)) for prior in (None, inside))
        truth = np.log(contrast) * inside
        assert np.corrcoef(plain, truth)[0, 1] > 0.7
        assert np.exp(np.median(hybrid[inside])) == pytest.approx(contrast, rel=0.3)
        errors.append([np.abs(image - truth).mean() for image in (plain, hybrid)])
    plain_error, hybrid_error = np.mean(errors, axis=0)
    assert hybrid_error < 0.75 * plain_error


def test_no_change_gives_plain_water():
    reference = vesica.simulate(tiny_model().scene, 1).references_ohm[0]
    np.testing.assert_allclose(vesica.GaussNewton(tiny_model()).image(reference, reference), 1)
