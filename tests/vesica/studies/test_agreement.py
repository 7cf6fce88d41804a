import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from vesica.studies.agreement.statistics import limits_of_agreement, share


def test_single_checks_give_the_textbook_limits():
    errors = np.random.default_rng(0).normal(10, 40, 25)
    limits = limits_of_agreement(errors, np.arange(25))
    assert limits.bias[1:] == pytest.approx(ttest_1samp(errors, 0).confidence_interval())
    assert limits.upper.value == pytest.approx(errors.mean() + 1.95996 * errors.std(ddof=1), abs=0.01)


def test_repeated_checks_give_the_limits_of_the_analysis_of_variance():
    random = np.random.default_rng(0)
    errors = random.normal(0, 50, (12, 1)) + random.normal(0, 20, (12, 5))
    between, within = 5 * errors.mean(axis=1).var(ddof=1), errors.var(axis=1, ddof=1).mean()
    half = 1.95996 * np.sqrt((between - within) / 5 + within)
    limits = limits_of_agreement(errors.ravel(), np.repeat(np.arange(12), 5))
    assert limits.lower.value == pytest.approx(errors.mean() - half, abs=0.01)


def test_intervals_hold_the_truth_19_times_in_20_with_unequal_repeats():
    random = np.random.default_rng(0)
    truths, held = [15, 15 - 1.96 * 50, 15 + 1.96 * 50, 0.5], []
    for _ in range(1000):
        people = np.repeat(np.arange(20), random.integers(1, 12, 20))
        errors = random.normal(15, 40, 20)[people] + random.normal(0, 30, len(people))
        figures = [*vars(limits_of_agreement(errors, people)).values(), share(errors > 15, people)]
        held.append([figure.low < truth < figure.high for figure, truth in zip(figures, truths, strict=True)])
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.025)


def test_a_share_of_single_checks_has_wilsons_interval():
    figure = share(np.arange(200) < 170, np.arange(200))
    assert figure[1:] == pytest.approx(binomtest(170, 200).proportion_ci(method="wilson"), abs=0.001)


def test_one_person_gives_figures_without_intervals():
    limits = limits_of_agreement(np.array([10.0, 30.0]), np.array(["a", "a"]))
    assert limits.bias.value == 20
    assert np.isnan(limits.bias.low)
