"""Batches of simulated wears: a body, a life, habits and a scanner, drawn afresh each time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Arrays, Floats
from reconstruction.scenes import Scene
from reconstruction.scenes.pelvis import Pelvis
from reconstruction.tracking.moments import Moments, length
from reconstruction.tracking.space import centring, frames_of_triangles, passive, reciprocal_basis
from simulators.pelvis.body import table_weights, volume_weights
from simulators.pelvis.habits import BUILD, Habits, by_row

BLEND = -0.25, 0.45
UPSIDE_DOWN_SHARE = 0.03
"""On a symmetric belt any body serves as one, so the network cannot learn the few simulated so by heart."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Arrays are by wear and then by moment."""

    moments: Moments
    life: Arrays
    bodies: NDArray[np.int64]
    outline: Floats
    misplaced: Floats
    fat_mm: Floats


class Wears:
    def __init__(self, scene: Scene, pelvis: Pelvis, population: Arrays) -> None:
        self.pelvis, self.population, self.frame_shape = pelvis, population, scene.frame_shape
        self.basis = reciprocal_basis(scene).astype(np.float32)
        self._to_frames = (frames_of_triangles(scene) @ centring(passive(scene))).astype(np.float32)
        self._by_fat = np.lexsort((population["fat_mm"], population["misplaced"]))
        self._fat_ranks = self._by_fat.argsort()
        places_mm = np.array(pelvis.electrodes_mm, np.float32)
        self._mesh_errors = _errors_by_distance(places_mm) @ self._to_frames
        self._mirror = _triangle_order(places_mm, places_mm * np.array([-1, 1], np.float32))
        self._upside_down = _triangle_order(places_mm, 2 * places_mm.mean(axis=0) - places_mm)

    def draw(self, lives: Arrays, count: int, rng: np.random.Generator, *, varied: bool = True) -> Batch:
        """Unless `varied`, the bodies are just as they were simulated."""
        chosen = rng.integers(len(lives["living"]), size=count)
        life = {name: values[chosen] for name, values in lives.items()}
        bodies = rng.integers(len(self.population["fat_mm"]), size=count)
        tables, outlines, misplaced, fat_mm = (
            self.population[name][bodies] for name in ("table_ohm", "outlines", "misplaced", "fat_mm")
        )
        if varied:
            self._blend(bodies, tables, outlines, rng)
            if self._mirror is not None:
                tables[::2] = tables[::2].take(self._mirror, axis=2)
                outlines[::2, ..., 0] *= -1
            if self._upside_down is not None:
                turned = (rng.random(count) < UPSIDE_DOWN_SHARE) & (misplaced == 0)
                tables[turned], misplaced[turned] = tables[turned].take(self._upside_down, axis=2), 1

        disturbances, posture = _disturbances(life, rng)
        by_volume = volume_weights(self.pelvis, life["volume_ml"]).astype(np.float32)
        first, second = np.moveaxis(by_volume[:, None] @ outlines, 1, 0)
        outline = (first + posture[..., None] * (second - first)).astype(np.float32)
        weights = table_weights(self.pelvis, life["volume_ml"], life["urine_s_per_m"], posture, disturbances)
        frames, noise = self._measure(weights @ tables, rng)
        per_body = (each[:, None] + 0 * noise for each in (misplaced, fat_mm))
        return Batch(_moments(frames, noise, life), life, bodies, outline, *per_body)

    def _blend(
        self, bodies: NDArray[np.int64], tables: Floats, outlines: Floats, rng: np.random.Generator
    ) -> None:
        """Move each body toward another as fat. To first order that is a new body, so none is met twice."""
        reach = len(self._by_fat) // 40 + 1
        ranks = self._fat_ranks[bodies] + rng.integers(-reach, reach + 1, len(bodies))
        others = self._by_fat.take(ranks, mode="clip")
        misplaced = self.population["misplaced"]
        share = rng.uniform(*BLEND, len(bodies)).astype(np.float32) * (
            misplaced[bodies] + misplaced[others] == 0
        )
        tables += share[:, None, None] * (self.population["table_ohm"][others] - tables)
        outlines += share[:, None, None, None] * (self.population["outlines"][others] - outlines)

    def _measure(self, triangles: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """What a scanner makes of the resistances. Its fixed errors also stand for the simulator's own."""
        count, steps, _ = triangles.shape
        injections, electrodes = self.frame_shape

        def errors(least: float, most: float, *shape: int) -> Floats:
            size = np.exp(rng.uniform(np.log(least), np.log(most), (count, 1, 1)))
            return (size * rng.standard_normal((count, *shape))).astype(np.float32)

        channels = errors(0.002, 0.012, 1, electrodes)
        gains = (
            1 + channels + errors(0.002, 0.012, injections, 1) + errors(0.001, 0.02, injections, electrodes)
        )
        gains *= 1 + errors(0.1, 0.1, 1, 1).clip(-0.3, 0.3)
        offsets = channels * errors(0.1, 1.5, injections, 1) + errors(0.001, 0.015, injections, electrodes)
        offsets += (errors(0.003, 0.04, 1, len(self._mesh_errors)) @ self._mesh_errors).reshape(offsets.shape)

        frames = (triangles.reshape(count * steps, -1) @ self._to_frames).reshape(count, steps, -1)
        typical = frames[:, :1].std(axis=2, keepdims=True)
        frames = frames * gains.reshape(count, 1, -1) + typical * offsets.reshape(count, 1, -1)
        frames = (frames.reshape(count * steps, -1) @ self.basis).reshape(count, steps, -1)
        # From 50 to 70 dB a frame, less what the frame rate and a moment's length average away.
        level = 10 ** (rng.uniform(-4.2, -2.6, (count, 1)) - rng.uniform(0, 0.55, (count, steps)))
        noise = (typical[..., 0] * level).astype(np.float32)
        return frames + noise[..., None] * rng.standard_normal(frames.shape, np.float32), noise


def _disturbances(life: Arrays, rng: np.random.Generator) -> tuple[Floats, Floats]:
    habits = Habits.draw(life["living"], rng)
    count, steps = life["step_s"].shape
    now = np.arange(count)[:, None], np.cumsum(life["turned"], axis=1).astype(int)
    by_posture, bladder = habits.postures(now[1].max() + 1, rng)
    build = by_row(BUILD) * rng.normal(size=habits.drift.shape) * rng.uniform(0.3, 1.7, (count, 1))
    breath_left = rng.normal(size=(count, steps, 1)) * rng.uniform(0.03, 0.4, (count, 1, 1))
    disturbances = habits.drifting(life["step_s"], rng) + by_posture[now] + build[:, None]
    return disturbances + breath_left * habits.breath[:, None], bladder[now] + rng.normal(0, 0.5, (count, 1))


def _moments(frames: Floats, noise: Floats, life: Arrays) -> Moments:
    jump, step_s = life["jump"] > 0, life["step_s"]
    change = np.diff(frames, axis=1, prepend=frames[:, :1])
    filling, filling_s = change * ~jump[..., None], step_s.copy()
    for step in range(1, frames.shape[1]):
        goes_on = life["voided_ml"][:, step - 1] == 0
        filling[:, step] += filling[:, step - 1] * goes_on[:, None]
        filling_s[:, step] += filling_s[:, step - 1] * goes_on
    return Moments(
        frames, change, filling, noise, step_s, filling_s, jump, life["known_ml"], life["measured_ml"]
    )


def _errors_by_distance(places_mm: Floats) -> Floats:
    """A triangle for each distance: a mesh errs alike for all pairs so far apart, most for the nearest."""
    first, second = np.triu_indices(len(places_mm))
    apart_mm = length(places_mm[first] - places_mm[second])[:, 0].round()
    distances_mm = np.unique(apart_mm)[1:, None]
    errors: Floats = (apart_mm == distances_mm) * distances_mm[0] / distances_mm
    return errors


def _triangle_order(places_mm: Floats, moved_mm: Floats) -> NDArray[np.intp] | None:
    """The order of a triangle's entries once the electrodes have moved, if each takes another's place."""
    misses = length(moved_mm[:, None] - places_mm)[..., 0]
    if misses.min(axis=1).max() > 0.1:
        return None
    twin, triangle = misses.argmin(axis=1), np.triu_indices(len(places_mm))
    position = np.zeros(misses.shape, np.intp)
    position[triangle] = position.T[triangle] = range(len(triangle[0]))
    order: NDArray[np.intp] = position[twin][:, twin][triangle]
    return order
