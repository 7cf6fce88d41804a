"""Training a tank's network. One network learns every kind of object, and a model keeps one kind."""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reconstruction.classifiers.fitted import Floats
from reconstruction.features.network import NetworkInputs, TankNetwork
from reconstruction.scenes.tank import Target
from vesica.training.optimise import optimise
from vesica.training.tank.cases import REVISION, Cases
from vesica.training.work import folder_for

_BLOCKS = 5
_BATCH = 1024
_LEARNING_RATE = 8e-3
_LOG_ODDS_SPAN = 25


class _Network(nn.Module):
    """The twin of `TankNetwork.field`, with gradients."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        wide = 3 * width // 2
        self.first = nn.Linear(inputs, width)
        self.widen = nn.ModuleList(nn.Linear(width, 2 * wide) for _ in range(_BLOCKS))
        self.narrow = nn.ModuleList(nn.Linear(wide, width, bias=False) for _ in range(_BLOCKS))
        self.last = nn.Linear(width, outputs)
        nn.init.constant_(self.last.bias, -3)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        state = self.first(inputs)
        for widen, narrow in zip(self.widen, self.narrow, strict=True):
            gate, value = widen(functional.layer_norm(state, state.shape[1:])).chunk(2, dim=1)
            state = state + narrow(gate.relu() * value)
        log_odds: torch.Tensor = self.last(functional.layer_norm(state, state.shape[1:]))
        return log_odds


def learn_features(cases: Cases, seed: int, work_dir: Path) -> dict[Target, TankNetwork]:
    scene, tank = cases.scene, cases.scene.tank
    sample = cases[np.arange(10_000) % len(cases)]  # Few cases are measured again, by other scanners.
    inputs = NetworkInputs.fit(scene, sample.measure(np.random.default_rng([seed, 3])), sample.exact())
    torch.manual_seed(seed)
    network = _Network(inputs.count, tank.training.width, cases.arrays["shares"][0].size)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        batch = cases[rng.integers(len(cases), size=min(_BATCH, len(cases)))].turned(rng)
        shares = torch.from_numpy(batch.arrays["shares"])
        log_odds = network(torch.from_numpy(inputs(*batch.measure(rng))))
        return _cross_entropy(log_odds.view(shares.shape), shares)

    folder = folder_for(work_dir, "network", REVISION, scene.injections, tank.model_dump(), len(cases), seed)
    optimise(
        network,
        loss,
        tank.training.steps,
        seed,
        folder / "network.pt",
        learning_rate=_LEARNING_RATE,
        matrices=[each for name, each in network.named_parameters() if each.ndim == 2 and "last" not in name],
    )
    return {target: _export(network, inputs, cases, target) for target in tank.targets}


def _cross_entropy(log_odds: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """Has the gradient of a cross-entropy in which small objects weigh more, and the value of the mean error.

    The gradient is just the error, and writing it out spares a slow logarithm of every output.
    """
    with torch.no_grad():
        truth = shares.to(log_odds.dtype).div_(255)
        weight = (0.04 / (truth.mean(dim=2, keepdim=True) + 0.015)) ** 0.7
        error = log_odds.sigmoid().sub_(truth)
        gradient = error * (weight * (10 / error.numel()))
    surrogate = (log_odds * gradient).sum().float()
    return surrogate - surrogate.detach() + error[:64].abs().mean()


def _export(network: _Network, inputs: NetworkInputs, cases: Cases, target: Target) -> TankNetwork:
    weights = {name: np.ascontiguousarray(each.numpy().T) for name, each in network.state_dict().items()}
    targets = cases.scene.tank.targets

    def blocks(name: str) -> Floats:
        return np.stack([weights[name.format(block)] for block in range(_BLOCKS)])

    def head(name: str) -> Floats:
        return np.split(weights[name], len(targets), axis=-1)[targets.index(target)].copy()

    def centred(values: Floats) -> Floats:
        """If all that is added to the state has a mean of zero, no layer norm needs to take one off."""
        return np.asarray(values - values.mean(axis=-1, keepdims=True))

    norm = cases.scene.tank.training.width**0.5
    corners, corner_weights = cases.lattice.interpolation(cases.grid.centres_mm)
    arrays = {
        "first": centred(weights["first.weight"]),
        "first_bias": centred(weights["first.bias"]),
        "widen": blocks("widen.{}.weight") * norm,
        "widen_bias": blocks("widen.{}.bias"),
        "narrow": centred(blocks("narrow.{}.weight")),
        "last": head("last.weight") * norm,
        "last_bias": head("last.bias"),
        "corners": corners,
        "corner_weights": corner_weights / _LOG_ODDS_SPAN,
    }
    return TankNetwork(cases.scene, {**inputs.arrays, **arrays})
