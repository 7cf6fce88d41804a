import numpy as np
import pytest
from scipy.stats import multivariate_hypergeom, multivariate_normal, norm
from sklearn.datasets import load_wine
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from vesica.studies.estimators import (
    IntervalClassifier,
    MixtureBayesClassifier,
    NeighboursClassifier,
    PooledMixtureClassifier,
)
from vesica.studies.estimators.base import balanced_weights, brier_loss
from vesica.studies.estimators.intervals import STRATEGIES
from vesica.studies.estimators.reasons import reason
from vesica.studies.estimators.reduction import reduce_references
from vesica.studies.estimators.rules import find_rules, holds

WINE = load_wine(return_X_y=True)


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    "estimator",
    [
        *map(IntervalClassifier, STRATEGIES),
        MixtureBayesClassifier(),
        PooledMixtureClassifier(),
        NeighboursClassifier(),
        NeighboursClassifier(reduce=True),
    ],
    ids=repr,
)
def test_scikit_learns_estimator_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 50


def test_informativeness_is_the_hypergeometric_surprise():
    rows, labels = WINE
    rules = find_rules(rows, labels, 3)
    assert len(rules) > 2 * rows.shape[1]
    for rule, inside in zip(rules, holds(rules, rows).T, strict=True):
        counts = np.bincount(labels[inside], minlength=3)
        surprise = -multivariate_hypergeom.logpmf(counts, np.bincount(labels), inside.sum())
        assert rule["informativeness"] == pytest.approx(surprise)


def test_a_planted_threshold_is_found_and_given_as_the_reason(random):
    rows = random.normal(size=(200, 5))
    labels = np.array(["misplaced"] * 26 + ["good"] * 174)
    rows[:, 3] = np.r_[np.linspace(10.2, 20, 26), np.linspace(0, 7.9, 174)]
    columns = ["a", "b", "c", "left_right_difference_pct", "e"]
    classifier = IntervalClassifier().fit(rows, labels)

    new = [[0, 0, 0, 14, 0], [0, 0, 0, 2.5, 0]]
    assert classifier.predict(new).tolist() == ["misplaced", "good"]
    assert classifier.features_.tolist() == [3]
    assert classifier.explain(new, columns) == [
        ["left-right difference 14%, above 9%"],
        ["left-right difference 2.5%, at most 9%"],
    ]


def test_a_class_in_the_middle_gets_an_interval_with_two_ends():
    rows = np.r_[np.linspace(0, 2.7, 40), np.linspace(3.3, 5.7, 40), np.linspace(6.3, 9, 40)][:, None]
    classifier = IntervalClassifier().fit(rows, np.repeat([0, 1, 0], 40))
    assert classifier.explain([[4], [8]], ["dose (mg)"]) == [
        ["dose 4 mg, between 3 mg and 6 mg"],
        ["dose 8 mg, above 6 mg"],
    ]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_verdict_has_reasons_that_are_true_of_its_row(strategy):
    rows, labels = WINE
    explanations = IntervalClassifier(strategy).fit(rows, labels).explain(rows)
    for row, reasons in zip(rows, explanations, strict=True):
        assert reasons
        for text in reasons:
            _, feature, _, side, *ends = text.replace("at most", "at_most").replace(" and ", " ").split()
            value, low, high = row[int(feature)], float(ends[0]), float(ends[-1])
            assert {"above": value > low, "at_most": value <= high, "between": low < value <= high}[side]


def test_a_value_is_never_rounded_onto_its_threshold():
    assert reason("fill_ml_per_min", 9.0004, 9, np.inf) == "fill 9.0004 mL/min, above 9 mL/min"


def test_the_hierarchy_starts_from_the_class_that_is_named():
    sides = IntervalClassifier("hierarchical", normal=2).fit(*WINE).sides_
    assert np.sign(sides).tolist() == [[1, -1, 0], [-1, 1, 0], [-1, -1, 1]]


@pytest.mark.parametrize("kind", [MixtureBayesClassifier, PooledMixtureClassifier])
def test_several_gaussians_part_classes_that_one_cannot(kind, random):
    stripes = random.integers(4, size=800)
    rows, labels = random.normal(size=(800, 3)), stripes % 2
    rows[:, 1] += 8 * stripes
    scores = [kind(most).fit(rows[:400], labels[:400]).score(rows[400:], labels[400:]) for most in (1, 4)]
    assert scores[0] < 0.7
    assert scores[1] > 0.95


def test_forward_search_finds_the_telling_features_and_the_posterior_is_bayes_rule(random):
    labels = (np.arange(600) < 150).astype(int)
    rows = random.normal(size=(600, 12))
    rows[:, [7, 2]] += labels[:, None] * [2.5, 1.5]
    for priors, expected in ((None, [0.75, 0.25]), ([1, 9], [0.1, 0.9])):
        classifier = MixtureBayesClassifier(max_features=2, priors=priors).fit(rows, labels)
        assert classifier.features_.tolist() == [7, 2]
        own = [rows[labels == label][:, [7, 2]] for label in (0, 1)]
        joint = np.array([norm(o.mean(0), o.std(0)).pdf(rows[:, [7, 2]]).prod(1) for o in own]).T * expected
        assert classifier.predict_proba(rows) == pytest.approx(joint / joint.sum(1, keepdims=True), abs=0.01)


def test_pooling_multiplies_a_persons_likelihoods(random):
    people = np.repeat(np.arange(40), 30)
    labels = people % 2
    rows = scale(random.normal(size=(len(people), 2)) + 0.6 * labels[:, None])
    classifier = PooledMixtureClassifier(max_gaussians=1).fit(rows, labels, people)

    densities = map(multivariate_normal, classifier.means_, classifier.covariances_)
    joint = np.array([density.pdf(rows[:3]).prod() for density in densities])
    assert classifier.predict_proba(rows[:4], ["a", "a", "a", "b"])[1] == pytest.approx(joint / joint.sum())
    assert np.mean(classifier.predict(rows) == labels) < 0.75
    assert np.mean(classifier.predict(rows, people) == labels) > 0.95


def test_k_is_the_best_by_leaving_out_whole_people(random):
    people = np.repeat(np.arange(16), 4)
    labels = people % 2
    rows = scale((random.normal(size=(16, 3))[people] + labels[:, None]) + 0.1 * random.normal(size=(64, 3)))
    losses = []
    for k in range(1, 13):
        oracle = KNeighborsClassifier(k)
        shares = cross_val_predict(
            oracle, rows, labels, groups=people, cv=LeaveOneGroupOut(), method="predict_proba"
        )
        losses.append(brier_loss(shares.T, labels, balanced_weights(labels)))
    classifier = NeighboursClassifier("none", max_k=12).fit(rows, labels, people)

    assert classifier.k_ == np.argmin(losses) + 1 > 4
    oracle = KNeighborsClassifier(classifier.k_).fit(rows, labels)
    assert classifier.predict_proba(rows + 0.3) == pytest.approx(oracle.predict_proba(rows + 0.3), abs=1e-5)


@pytest.mark.parametrize(("selection", "width"), [("forward", 8), ("backward", 8), ("both", 60)])
def test_selection_keeps_the_telling_features(selection, width, random):
    rows = random.uniform(-1, 1, size=(300, width))
    labels = np.hypot(rows[:, 1], rows[:, 4]) < 0.8
    assert sorted(NeighboursClassifier(selection).fit(rows, labels).features_) == [1, 4]


def test_the_reduced_set_classifies_every_row_and_lies_on_the_boundary(random):
    rows = random.uniform(-1, 1, size=(600, 2))
    labels = (rows[:, 0] > 0).astype(int)
    kept = reduce_references(rows, labels)
    assert KNeighborsClassifier(1).fit(rows[kept], labels[kept]).score(rows, labels) == 1
    assert len(kept) < 30
    assert np.abs(rows[kept, 0]).max() < 0.2


@pytest.mark.parametrize("reduce", [False, True])
def test_dependence_runs_from_0_for_interleaved_classes_to_1_for_distant_ones(reduce):
    labels, line = np.arange(20) % 2, np.arange(20.0)
    for rows, expected in ((line, 0), (line + 100 * labels, 1)):
        assert NeighboursClassifier(reduce=reduce).fit(rows[:, None], labels).dependence() == expected
