import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

from vesica.studies.dataset import Dataset
from vesica.studies.estimators import MixtureBayesClassifier, PooledMixtureClassifier
from vesica.studies.validation import accuracy_interval, methods, outer_folds, validate


def dataset(rows, labels, people):
    columns = [f"column {n}" for n in range(rows.shape[1])]
    return Dataset(columns, rows, labels.astype(str), people.astype(str), list(range(len(rows))), "person")


def recognisable_people(count=30, repeats=4, seed=0):
    """Each person's rows are near copies, so any leak between training and test gives a perfect score."""
    random = np.random.default_rng(seed)
    people = np.repeat(np.arange(count), repeats)
    rows = random.normal(size=(count, 5))[people] + 0.01 * random.normal(size=(len(people), 5))
    return dataset(rows + 3 * (people % 2)[:, None], people % 2, people)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_every_method_reaches_093_on_real_tables(load):
    rows, labels = load(return_X_y=True)
    data = dataset(rows, labels, np.arange(len(rows)))
    for method, estimator in methods(len(data.classes)).items():
        outcome = validate(method, estimator, data, outer_folds(data))
        assert outcome.balanced_accuracy >= 0.93, method
        assert outcome.balanced_accuracy == pytest.approx(balanced_accuracy_score(labels, outcome.verdicts))
        assert np.array_equal(outcome.counts, confusion_matrix(labels, outcome.verdicts))


@pytest.mark.parametrize("method", methods(2))
def test_labels_shuffled_between_people_score_at_chance(method):
    data = recognisable_people(count=60)

    def score(data):
        return validate(method, methods(2)[method], data, outer_folds(data, 4)).balanced_accuracy

    assert score(data) > 0.9
    assert np.mean([score(data.shuffled(seed)) for seed in range(5)]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(("count", "folds"), [(30, 30), (61, 10)])
def test_no_fit_sees_a_person_that_it_is_tested_on(count, folds):
    data, tested = recognisable_people(count), []

    class Watched(MixtureBayesClassifier):
        def fit(self, rows, labels, groups):
            self.seen_ = set(groups)
            return super().fit(rows, labels, groups)

        def predict_proba(self, rows):
            tested.append(set(data.people[np.isin(data.rows[:, 0], rows[:, 0])]))
            assert self.seen_ == set(data.people) - tested[-1]
            return super().predict_proba(rows)

    validate("watched", Watched(), data, outer_folds(data))
    assert len(tested) == folds
    assert sum(map(len, tested)) == count


def test_rows_are_not_pooled_when_people_change_class():
    random = np.random.default_rng(0)
    people, labels = np.repeat(np.arange(10), 40), np.arange(400) % 2
    data = dataset(random.normal(size=(400, 1)) + 1.2 * labels[:, None], labels, people)
    outcome = validate("pooled", PooledMixtureClassifier(), data, outer_folds(data))
    # One row tells 73% at best. Pooling by person would give 50%, and by person and label nearly 100%.
    assert 0.65 < outcome.balanced_accuracy < 0.8
    assert outcome.classifier.pool_by is None


def test_repeating_peoples_rows_does_not_narrow_the_interval():
    people = np.arange(40)
    truth, verdicts = people % 2, (people + (people < 8)) % 2
    once = accuracy_interval(truth, verdicts, people)
    assert once[0] < 0.8 < once[1]
    assert accuracy_interval(*np.repeat([truth, verdicts, people], 50, axis=1)) == pytest.approx(once)
    assert 0.8 < accuracy_interval(truth, truth, people)[0] < 0.95
