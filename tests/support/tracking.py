"""Run a tracker over a simulated person."""

from functools import cache

import numpy as np

from reconstruction.model_file import load_model
from simulators.person import Person

shipped = cache(load_model)


def person(seed=0, **settings):
    return Person(shipped().scene, seed, **{"living": False, "fill_ml_per_min": 4} | settings)


def follow(tracker, who, start_s, end_s, period_s=10.0):
    """Each frame's estimate, by its time."""
    times_s = np.arange(start_s, end_s, period_s).tolist()
    return {time_s: tracker.update(time_s, who.transfer_ohm(time_s)) for time_s in times_s}


def last(estimates):
    return estimates[max(estimates)]


def voids(estimates):
    """The newest revision of each."""
    return list({void.start_s: void for each in estimates.values() for void in each.voids}.values())


def width_ml(estimate):
    return estimate.volume.high_ml - estimate.volume.low_ml
