"""Four scikit-learn classifiers, each of which tunes itself without ever testing a person on themselves."""

from vesica.studies.estimators.base import StudyClassifier
from vesica.studies.estimators.bayes import MixtureBayesClassifier
from vesica.studies.estimators.intervals import IntervalClassifier
from vesica.studies.estimators.neighbours import NeighboursClassifier
from vesica.studies.estimators.pooled import PooledMixtureClassifier

__all__ = [
    "IntervalClassifier",
    "MixtureBayesClassifier",
    "NeighboursClassifier",
    "PooledMixtureClassifier",
    "StudyClassifier",
]
