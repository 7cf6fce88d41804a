import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from vesica import ElementClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("method", ["qda-pca", "ridge", "cart"])
def test_scikit_learns_own_contract(method):
    ties = {
        "check_classifier_multioutput": "A QDA's surest probabilities round to 1, and so lose their order."
    }
    check_estimator(ElementClassifier(method), expected_failed_checks=ties if method == "qda-pca" else {})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "svm"}, "choose one of"),
        ({"neighbours": [[0, 9]] * 2}, "neighbours"),
        ({"components": 0}, "1 or"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=cause):
        ElementClassifier(**settings).fit(rng.random((30, 3)), rng.random((30, 2)) < 0.5)
