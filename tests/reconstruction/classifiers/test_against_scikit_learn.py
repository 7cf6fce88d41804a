"""Every method, with shared inputs and with neighbours, against one scikit-learn estimator per element."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from reconstruction.classifiers import trees
from reconstruction.classifiers.discriminant import fit_discriminant
from reconstruction.classifiers.logistic import fit_logistic
from reconstruction.classifiers.methods import L1_RATIOS, METHODS, fit_classifier
from reconstruction.classifiers.moments import Moments

CASES, INPUTS, ELEMENTS = 600, 6, 5
NEIGHBOURS = (np.arange(ELEMENTS)[:, None] + np.arange(4)) % INPUTS
either_input = pytest.mark.parametrize("neighbours", [None, NEIGHBOURS], ids=["shared", "neighbours"])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(CASES + 100, INPUTS))
    fields = (hidden @ (np.eye(INPUTS) + 0.4 * rng.normal(size=(INPUTS, INPUTS))) + 1).astype(np.float32)
    score = hidden[:, :ELEMENTS] + 0.4 * hidden[:, 1:] ** 2 + 0.5 * rng.normal(size=(len(hidden), ELEMENTS))
    return fields[:CASES], (score > 1.2)[:CASES], fields[CASES:]


def each_element(data, neighbours):
    fields, labels, unseen = data
    for element in range(ELEMENTS):
        reads = slice(None) if neighbours is None else neighbours[element]
        yield fields[:, reads].astype(float), labels[:, element], unseen[:, reads].astype(float)


def stretched(values, labels, factor):
    """Multiply each class's covariance by `factor(n)`, keeping its mean."""
    values = values.copy()
    for members in (labels, ~labels):
        mean = values[members].mean(axis=0)
        values[members] = mean + (values[members] - mean) * np.sqrt(factor(members.sum()))
    return values


def oracle(method, values, labels, unseen, components=None, **settings):
    """The paper divides by n - 1, or by n - 2 when it pools the classes. scikit-learn divides by n."""
    if components:
        pca = PCA(components).fit(values)
        values, unseen = pca.transform(values), pca.transform(unseen)
    if method.startswith("qda"):
        estimator = QuadraticDiscriminantAnalysis(**settings)
        return estimator.fit(stretched(values, labels, lambda n: n / (n - 1)), labels).decision_function(
            unseen
        )
    estimator = LinearDiscriminantAnalysis(solver="lsqr", **settings)
    return estimator.fit(stretched(values, labels, lambda n: CASES / (CASES - 2)), labels).decision_function(
        unseen
    )


@either_input
@pytest.mark.parametrize("method", ["lda", "qda", "lda-pca", "qda-pca"])
def test_discriminants(data, neighbours, method):
    components = 3 if method.endswith("pca") else None
    ours = fit_classifier(method, *data[:2], neighbours, components).log_odds(data[2])
    theirs = [oracle(method, *element, components) for element in each_element(data, neighbours)]
    np.testing.assert_allclose(ours.T, theirs, rtol=1e-3, atol=1e-3)


def test_regularised_pca_qda_from_uneven_batches(data):
    fields, labels, unseen = data
    batches = zip(np.split(fields, [1, 250]), np.split(labels, [1, 250]), strict=True)
    moments = Moments.of(batches, NEIGHBOURS)
    ours = fit_discriminant(moments, NEIGHBOURS, components=2, regularisation=0.3).log_odds(unseen)
    theirs = [oracle("qda", *element, 2, reg_param=0.3) for element in each_element(data, NEIGHBOURS)]
    np.testing.assert_allclose(ours.T, theirs, rtol=1e-3, atol=1e-3)


@either_input
def test_rda_equation_20_is_shrinkage(data, neighbours):
    ours = fit_discriminant(Moments.of([data[:2]], neighbours), neighbours, alpha=0, gamma=0.6)
    theirs = [oracle("lda", *element, shrinkage=0.4) for element in each_element(data, neighbours)]
    np.testing.assert_allclose(ours.log_odds(data[2]).T, theirs, rtol=1e-3, atol=1e-3)


def test_rda_equation_19_blends_the_covariances(data):
    ours = fit_discriminant(Moments.of([data[:2]], None), None, alpha=0.3).log_odds(data[2])
    for found, (values, labels, unseen) in zip(ours.T, each_element(data, None), strict=True):
        classes = values[~labels], values[labels]
        pooled = sum((len(each) - 1) * np.cov(each.T) for each in classes) / (CASES - 2)
        outside, inside = (
            np.log(len(each))
            + multivariate_normal(each.mean(0), 0.3 * np.cov(each.T) + 0.7 * pooled).logpdf(unseen)
            for each in classes
        )
        np.testing.assert_allclose(found, inside - outside, rtol=1e-3, atol=1e-3)


def penalised(l1_ratio, strength, cases):
    return LogisticRegression(
        C=1 / (strength * cases), l1_ratio=l1_ratio, solver="saga", tol=1e-6, max_iter=5000
    )


@either_input
@pytest.mark.parametrize("l1_ratio", L1_RATIOS.values())
def test_logistic_regression(data, neighbours, l1_ratio):
    ours = fit_logistic(*data[:2], neighbours, l1_ratio, strengths=[0.02], tolerance=1e-6)
    fitted = [penalised(l1_ratio, 0.02, CASES).fit(x, y) for x, y, _ in each_element(data, neighbours)]
    theirs = np.array([each.coef_[0] for each in fitted])
    np.testing.assert_allclose(ours.projection[:, 0].T, theirs, atol=0.01)
    np.testing.assert_allclose(ours.offset, [each.intercept_[0] for each in fitted], atol=0.01)
    np.testing.assert_array_equal(ours.projection[:, 0].T == 0, theirs == 0)


def test_logistic_strength_has_the_best_cross_validated_accuracy(data):
    strengths, folds = [0.3, 0.03, 0.001], PredefinedSplit(np.arange(CASES) % 3)
    ours = fit_logistic(*data[:2], None, 0.5, strengths, tolerance=1e-6).projection[:, 0].T
    for found, (x, y, _) in zip(ours, each_element(data, None), strict=True):
        scores = [
            cross_val_score(penalised(0.5, each, 400), x, y, cv=folds).mean().round(9) for each in strengths
        ]
        best = penalised(0.5, strengths[np.argmax(scores)], CASES).fit(x, y)
        np.testing.assert_allclose(found, best.coef_[0], atol=0.02)


@either_input
def test_cart(data, neighbours):
    ours = fit_classifier("cart", *data[:2], neighbours).probability(data[2])
    theirs = [
        DecisionTreeClassifier(**trees.SETTINGS).fit(x, y).predict_proba(unseen)[:, 1]
        for x, y, unseen in each_element(data, neighbours)
    ]
    np.testing.assert_allclose(ours.T, theirs, atol=2e-4)


@either_input
@pytest.mark.parametrize("method", METHODS)
def test_elements_with_one_class_or_a_single_case_inside(data, neighbours, method):
    fields, labels, unseen = data[0].copy(), data[1].copy(), data[2]
    labels[:, 0], labels[:, 1], labels[:, 2] = False, True, np.arange(CASES) == 300
    fields[:, 0] = 1
    probability = fit_classifier(method, fields, labels, neighbours).probability(unseen)
    assert np.isfinite(probability).all()
    assert probability[:, 0].max() < 0.01 and probability[:, 1].min() > 0.99
