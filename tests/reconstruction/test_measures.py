import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn import metrics

from reconstruction.measures import confusion_measures, map_measures
from vesica.maps.paper import PAPER

# True positives, false positives and false negatives among 1,555 elements that reproduce the paper's tables.
COUNTS = {"qda-pca": (28, 8, 0), "qda": (26, 6, 2), "lda": (28, 88, 0), "elastic-net": (32, 156, 0)}


@pytest.mark.parametrize("method", COUNTS)
def test_the_papers_tables(method):
    measures = confusion_measures(*COUNTS[method], 1555 - sum(COUNTS[method]))
    for name in measures.keys() - {"mcnemar"}:
        assert measures[name] == pytest.approx(PAPER[name][method], abs=0.0011), name


def test_mcnemar_as_in_equation_34():
    assert confusion_measures(36, 0, 2, 1517)["mcnemar"] == PAPER["mcnemar"]["cart"]


def test_against_other_libraries():
    rng = np.random.default_rng(0)
    truths = rng.random((3, 225)) < 0.3
    maps = (0.3 * truths + 0.7 * rng.random(truths.shape)).round(1)
    ours = map_measures(maps, truths)
    for case, (found, truth) in enumerate(zip(maps, truths, strict=True)):
        pictures = truth.reshape(15, 15).astype(float), found.reshape(15, 15)
        theirs = {
            "kappa": metrics.cohen_kappa_score(truth, found >= 0.5),
            "f1": metrics.f1_score(truth, found >= 0.5),
            "auc": metrics.roc_auc_score(truth, found),
            "mae": metrics.mean_absolute_error(truth, found),
            "mse": metrics.brier_score_loss(truth, found),
            "psnr_db": peak_signal_noise_ratio(*pictures, data_range=1),
            "ssim": structural_similarity(*pictures, win_size=15, data_range=1, use_sample_covariance=False),
        }
        assert {name: ours[name][case] for name in theirs} == pytest.approx(theirs)


def test_an_empty_map_has_no_precision_and_no_overlap():
    measures = map_measures([0.0, 0.1, 0.2], [True, False, False])
    assert np.isnan(measures["precision"]) and measures["f1"] == measures["kappa"] == 0
