"""The volume network in torch, and what it learns. `reconstruction.tracking.network` runs it on NumPy."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from reconstruction.classifiers.fitted import Arrays, Floats
from reconstruction.tracking.moments import OUT, OUTPUT_COUNT, QUANTILES, Moments, encode, length, to_root
from reconstruction.tracking.outline import OUTLINE_CENTRE, OUTLINE_UNIT
from vesica.training.belt.wears import Batch, Wears
from vesica.training.optimise import optimise

WIDTH, MEMORY = 384, 256
MOMENTS_PER_BATCH = 3072
LONG_SHARE = 0.15


class VolumeNetwork(nn.Module):
    """Reads each moment, remembers the wear in an LSTM, and answers from both."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.read1, self.read2 = nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, MEMORY)
        self.memory = nn.LSTM(MEMORY, MEMORY, batch_first=True)
        self.answer1, self.answer2 = nn.Linear(2 * MEMORY, MEMORY), nn.Linear(MEMORY, OUTPUT_COUNT)
        with torch.no_grad():
            # Forget gates start with memories from one moment to a whole wear long.
            keep = torch.log(torch.linspace(1, 60, MEMORY))
            bias = self.memory.get_parameter("bias_ih_l0")
            bias[:MEMORY], bias[MEMORY : 2 * MEMORY] = -keep / 2, keep

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        seen = functional.silu(self.read2(functional.silu(self.read1(inputs))))
        hidden = functional.silu(self.answer1(torch.cat([seen, self.memory(seen)[0]], dim=-1)))
        with torch.autocast("cpu", enabled=False):  # bfloat16 would round volumes to several mL
            outputs: torch.Tensor = self.answer2(hidden.float())
        return outputs


def fit_encoding(wears: Wears, lives: Arrays, rng: np.random.Generator) -> dict[str, Floats]:
    """The whitenings that `encode` applies, and the ways in which emptying changes a frame."""
    batch = wears.draw(lives, 3000, rng)
    size = length(batch.moments.frame)
    frames = (batch.moments.frame / size)[:, ::8].reshape(-1, wears.basis.shape[1])
    arrays = {"basis": wears.basis, "frame_mean": frames.mean(axis=0)}
    arrays["frame_whitening"] = _whitening(frames - arrays["frame_mean"])
    distances = length((frames - arrays["frame_mean"]) @ arrays["frame_whitening"])
    arrays["usual_distance"] = np.quantile(distances, [0.99])
    least, most = np.quantile(np.log(size), [0.005, 0.995])
    arrays["usual_log_size"] = np.array([most + least, most - least]) / 2
    for name in ("change", "filling"):
        relative = (getattr(batch.moments, name) / size).reshape(-1, frames.shape[1])
        arrays[f"{name}_whitening"] = _whitening(relative / (length(relative) + 0.003))

    clean = (batch.life["voided_ml"] > 50) & (batch.life["turned"] == 0) & (batch.misplaced == 0)
    clean &= batch.moments.jump
    voids, left_ml = batch.moments.change[clean], batch.life["volume_ml"][clean]
    order = np.argsort(left_ml)
    ways = np.array(
        [
            (voids / length(voids))[part].mean(axis=0)
            for part in np.split(order, [len(order) * 6 // 10, len(order) * 98 // 100])
        ]
    )
    return arrays | {"emptying": ways / length(ways)}


def _whitening(samples: Floats) -> Floats:
    variances, axes = np.linalg.eigh(samples.T.astype(float) @ samples / len(samples))
    whitening: Floats = (axes / np.sqrt(variances + 1e-6 * variances[-1]))[:, ::-1].astype(np.float32)
    return whitening


def learn(
    wears: Wears, lives: tuple[Arrays, Arrays], encoding: Arrays, steps: int, seed: int, checkpoint: Path
) -> VolumeNetwork:
    """`lives` are short and long ones. The long teach the memory to last for days."""
    torch.manual_seed(seed)
    network = VolumeNetwork(
        encode(wears.draw(lives[0], 2, np.random.default_rng(seed)).moments, encoding).shape[-1]
    )

    def loss(rng: np.random.Generator) -> torch.Tensor:
        chosen = lives[rng.random() < LONG_SHARE]
        batch = wears.draw(chosen, MOMENTS_PER_BATCH // chosen["step_s"].shape[1], rng)
        return _loss(answers(network, batch.moments, encoding), batch)

    matrices = [
        each for each in network.parameters() if each.ndim == 2 and each is not network.answer2.weight
    ]
    optimise(network, loss, steps, seed, checkpoint, learning_rate=5e-3, weight_decay=0.12, matrices=matrices)
    return network


def exported(network: VolumeNetwork) -> dict[str, NDArray[np.float16]]:
    """The weights as `BladderNetwork` takes them. Half precision is more than training had."""
    weights = {name: values.numpy() for name, values in network.state_dict().items()}
    by_input, by_state = (weights.pop(f"memory.weight_{side}_l0") for side in ("ih", "hh"))
    weights["memory.weight"] = np.c_[by_input, by_state]
    weights["memory.bias"] = weights.pop("memory.bias_ih_l0") + weights.pop("memory.bias_hh_l0")
    return {name: values.astype(np.float16) for name, values in weights.items()}


def answers(network: VolumeNetwork, moments: Moments, encoding: Arrays) -> torch.Tensor:
    outputs: torch.Tensor = network(torch.from_numpy(encode(moments, encoding)))
    return outputs


def _loss(outputs: torch.Tensor, batch: Batch) -> torch.Tensor:
    def miss(index: int | slice, truth: NDArray[np.floating]) -> torch.Tensor:
        return torch.from_numpy(truth).float() - outputs[..., index]

    def surprise(index: int, truth: Floats) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(
            outputs[..., index], torch.from_numpy(truth), reduction="none"
        )

    def pinball(error: torch.Tensor, quantile: float) -> torch.Tensor:
        return torch.maximum(quantile * error, (quantile - 1) * error)

    life = batch.life
    error = miss(OUT.volume, to_root(life["volume_ml"]))
    below, above = (functional.softplus(outputs[..., index] - 1) for index in (OUT.below, OUT.above))
    volume = error.abs() + pinball(error + below, QUANTILES[0]) + pinball(error - above, QUANTILES[1])
    voided = (life["voided_ml"] > 0).astype(np.float32)
    void = (
        surprise(OUT.void_log_odds, voided)
        + torch.from_numpy(voided) * miss(OUT.voided, to_root(life["voided_ml"])).abs()
    )
    hints = np.log(np.stack([life["urine_s_per_m"] / 1.7, (batch.fat_mm + 2) / 20], axis=-1))
    rest = (
        0.05 * miss(OUT.fill_rate, life["rate_ml_per_min"] / 2).abs()
        + 0.15 * miss(OUT.outline, (batch.outline - OUTLINE_CENTRE) / OUTLINE_UNIT).abs().mean(dim=-1)
        + 0.15 * miss(OUT.hints, hints).abs().mean(dim=-1)
    )
    # A misplaced belt gets no reading, so its volume matters only where it passes for a well-placed one.
    weight = torch.from_numpy(1 - 0.7 * batch.misplaced)
    no_body = (batch.fat_mm == 0).astype(np.float32)
    doubts = surprise(OUT.misplaced_log_odds, batch.misplaced) + surprise(OUT.no_body_log_odds, no_body)
    return (weight * (volume + void + rest) + 0.15 * doubts).mean()
