"""The whole run for a pelvis scene. Each stage keeps its results in the work folder, so a run resumes."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from reconstruction.classifiers.fitted import Arrays
from reconstruction.classifiers.methods import fit_calibrated
from reconstruction.classifiers.moments import Batch
from reconstruction.grid import Grid
from reconstruction.model import Model
from reconstruction.scenes import Scene
from reconstruction.scenes.pelvis import Pelvis
from reconstruction.tracking.network import Answer, BladderNetwork
from simulators.pelvis.bladder import Bladder
from simulators.pelvis.population import WRONG_PLACES, simulate_population
from vesica.training.belt.learn import VolumeNetwork, answers, exported, fit_encoding, learn
from vesica.training.belt.lives import simulate_lives
from vesica.training.belt.wears import Wears
from vesica.training.work import folder_for, join_chunks, simulate_chunks

BODIES_PER_CHUNK = 100
SHORT_LIFE, LONG_LIFE = 48, 192
MAPS_PER_BATCH = 250


@dataclass(frozen=True)
class Effort:
    bodies: int = 12_000
    steps: int = 20_000
    maps: int = 10_000


FULL_EFFORT = Effort()


def train_belt(
    scene: Scene, seed: int, work_dir: Path, method: str = "qda-pca", effort: Effort = FULL_EFFORT
) -> Model:
    pelvis = scene.domain
    assert isinstance(pelvis, Pelvis)
    chunks = max(effort.bodies // BODIES_PER_CHUNK, 2)
    simulate = partial(simulate_population, pelvis, min(effort.bodies // 2, BODIES_PER_CHUNK))
    paths = simulate_chunks(
        simulate, chunks, seed, folder_for(work_dir, "bodies", pelvis, seed), "simulating bodies"
    )
    # The map's classifier must see the network's errors on bodies that the network has not.
    held_out = max(chunks // 25, 1)
    folder = folder_for(work_dir, "wrong-places", pelvis, seed)
    wrong = simulate_chunks(
        partial(simulate, shares=WRONG_PLACES),
        max(chunks // 10, 1),
        (seed, 1),
        folder,
        "simulating wrong places",
    )
    people, wears, unseen = (
        Wears(scene, pelvis, join_chunks(part))
        for part in (paths[held_out:][:40], paths[held_out:] + wrong, paths[:held_out])
    )

    lives = []
    for moments, count in ((SHORT_LIFE, 2 * effort.steps), (LONG_LIFE, effort.steps // 4)):
        simulate = partial(simulate_lives, pelvis, count // 10 + 5, moments)
        folder = folder_for(work_dir, "lives", pelvis, seed, moments, count)
        lives.append(join_chunks(simulate_chunks(simulate, 10, (seed, moments), folder, "simulating wears")))

    rng = np.random.default_rng(seed)
    encoding = fit_encoding(people, lives[0], rng)
    checkpoint = folder_for(work_dir, "network", scene, seed, effort.bodies, effort.steps) / "network.pt"
    network = learn(wears, (lives[0], lives[1]), encoding, effort.steps, seed, checkpoint)

    grid = Grid.box(pelvis.region_mm, pelvis.spacing_mm)
    features = BladderNetwork(scene, grid, {**encoding, **exported(network)})
    maps = partial(_maps, network, features, unseen, lives[0], rng)
    classifier = fit_calibrated(method, *maps(effort.maps), grid.neighbours(), maps(effort.maps // 12))
    return Model(scene, grid, features, classifier, seed, method)


def _maps(
    network: VolumeNetwork,
    features: BladderNetwork,
    wears: Wears,
    lives: Arrays,
    rng: np.random.Generator,
    count: int,
) -> Batch:
    """Fields beside the true bladder, one from each of many wears."""
    fields, labels = [], []
    for _ in range(-(-count // MAPS_PER_BATCH)):
        batch = wears.draw(lives, MAPS_PER_BATCH, rng, varied=False)
        with torch.no_grad():
            outputs = answers(network, batch.moments, features.floats).numpy()
        for wear in np.flatnonzero(batch.misplaced[:, 0] == 0):
            moment = rng.integers(outputs.shape[1])
            bladder = Bladder(*wears.population["bladder"][batch.bodies[wear]].tolist())
            volume_ml = max(float(batch.life["volume_ml"][wear, moment]), 1)
            # Posture has moved the bladder from where it was drawn.
            moved_mm = batch.outline[wear, moment, :3] - bladder.outline(volume_ml)[:3].astype(np.float32)
            fields.append(Answer(outputs[wear, moment]).field(features.axes_mm))
            labels.append(bladder.distance_mm(volume_ml, (features.axes_mm - moved_mm[:, None]).T) < 0)
    return np.array(fields), np.array(labels)
