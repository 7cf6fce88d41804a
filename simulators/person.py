"""A simulated person in a belt, whose bladder fills and empties for ever. It knows its own truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from reconstruction.classifiers.fitted import Floats
from reconstruction.scenes import Scene
from reconstruction.scenes.pelvis import Pelvis
from reconstruction.tracking.space import passive
from reconstruction.tracking.values import Void
from simulators.pelvis.body import Placement, simulate_body, table_weights
from simulators.pelvis.fills import Fill
from simulators.pelvis.habits import Habits
from simulators.pelvis.timeline import Timeline

NOISE_SHARE = 1e-3  # 60 dB
GAIN_ERROR = 0.005
OPEN_CIRCUIT_OHM = 50_000.0
BREATH_HZ = 0.25


@dataclass(frozen=True)
class Mishap:
    kind: Literal["electrode_off", "belt_off", "movement", "upside_down", "misplaced", "on_saline"]
    start_s: float = 0.0
    end_s: float = np.inf
    electrode: int = 3


class Person:
    """The seed picks the body. A `living` person breathes, drifts and changes posture.

    Every fill is the same, unless `fills` gives a sequence to repeat.
    """

    def __init__(
        self,
        scene: Scene,
        seed: int = 0,
        *,
        start_ml: float = 50,
        fill_ml_per_min: float = 2.0,
        void_at_ml: float = 450,
        residual_ml: float = 30,
        living: bool = True,
        mishaps: Sequence[Mishap] = (),
        fills: Sequence[Fill] = (),
    ) -> None:
        if not isinstance(scene.domain, Pelvis):
            raise ValueError(f"scene {scene.name!r} has no person in it; replay a recording of it instead")
        self._pelvis, self._injections = scene.domain, np.array(scene.injections)
        self._seed, self._mishaps = seed, mishaps
        # Apart from training's seeds, so that no model has met this body.
        self._body = cache(
            lambda placement: simulate_body(self._pelvis, np.random.default_rng([seed, 1, 1]), placement)
        )
        self.body = self._body(Placement.RIGHT)

        rng = np.random.default_rng([seed, 2, 1])
        usual = Fill(fill_ml_per_min, rng.uniform(1.0, 2.6), void_at_ml, residual_ml, void_s=35)
        fills = fills or [replace(usual, void_s=200) if void_at_ml > 850 else usual]
        self._habits = Habits.draw(np.array([float(living)]), rng)
        self._timeline = Timeline(start_ml, fills, self._habits if living else None, rng)
        self._gains = rng.normal(1, GAIN_ERROR, (2, scene.electrode_count))
        source, sink = self._injections.T
        resistance = self.body.table_ohm[0]
        self._noise_ohm = NOISE_SHARE * (resistance[source] - resistance[sink])[passive(scene)].std()

    def volume_ml(self, time_s: float) -> float:
        return self._timeline.at(time_s).volume_ml

    def voids(self, until_s: float) -> list[Void]:
        return self._timeline.voids(until_s)

    def is_inside(self, time_s: float, points_mm: ArrayLike) -> Floats:
        """Which points the bladder holds, as 0 or 1."""
        state = self._timeline.at(time_s)
        first, second = (each.distance_mm(max(state.volume_ml, 1), points_mm) for each in self.body.bladders)
        return (first + state.bladder_posture * (second - first) < 0).astype(np.float32)

    def transfer_ohm(self, time_s: float) -> Floats:
        """The frame, with a scanner's noise and gain errors, for the scene's injections."""
        return self.potentials_ohm(time_s, self._injections)

    def potentials_ohm(self, time_s: float, injections: ArrayLike) -> Floats:
        rng = np.random.default_rng([self._seed, round(abs(time_s) * 1000)])
        now = [mishap for mishap in self._mishaps if mishap.start_s <= time_s < mishap.end_s]
        kinds = {mishap.kind for mishap in now}
        state = self._timeline.at(time_s)
        # The rate wanders, so that no frame rate stays in step with it.
        breath = np.sin(2 * np.pi * BREATH_HZ * time_s + 3 * np.sin(time_s / 7.3) + 5 * np.sin(time_s / 23))
        disturbances = state.disturbances + breath * self._habits.breath[0]
        if "movement" in kinds:
            disturbances = disturbances + Habits.jolt(rng)

        placement = next((each for each in Placement if each.value in kinds), Placement.RIGHT)
        volume_ml, urine, posture = map(np.asarray, state[:3])
        weights = table_weights(self._pelvis, volume_ml, urine, posture, disturbances)
        resistance = np.einsum("r,rij->ij", weights, self._body(placement).table_ohm)
        source, sink = np.asarray(injections).T
        frame = (resistance[source] - resistance[sink]) * self._gains[0] * self._gains[1, source, None]

        off = [mishap.electrode for mishap in now if mishap.kind == "electrode_off"]
        for electrode in range(len(resistance)) if "belt_off" in kinds else off:
            frame[:, electrode] = rng.normal(0, 200 * self._noise_ohm, len(frame))
            frame[:, electrode] += OPEN_CIRCUIT_OHM * ((source == electrode) * 1 - (sink == electrode))
        noisy: Floats = (frame + rng.normal(0, self._noise_ohm, frame.shape)).astype(np.float32)
        return noisy
