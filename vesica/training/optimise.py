"""The loop that trains a network, with progress and checkpoints."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

_CHECKPOINT_EVERY_S = 30.0
_WARM_UP_SHARE = 0.03


def optimise(
    network: torch.nn.Module,
    loss: Callable[[np.random.Generator], torch.Tensor],
    steps: int,
    seed: int,
    checkpoint: Path,
    *,
    learning_rate: float = 2e-3,
    weight_decay: float = 0.01,
    matrices: Sequence[torch.nn.Parameter] = (),
    description: str = "learning",
) -> None:
    """Train with AdamW, at a rate that rises briefly and then falls to zero.

    The hidden layers' weights named in `matrices` are trained with Muon, which needs far fewer steps.
    `loss` draws a batch with the generator that it is given and returns the network's loss on it.
    Every step has its own seed, so a run that resumes from the checkpoint ends as an unbroken one would.
    """
    others = [each for each in network.parameters() if not any(each is matrix for matrix in matrices)]
    optimisers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
    ]
    if matrices:
        optimisers.append(
            torch.optim.Muon(
                matrices, weight_decay=weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            )
        )
    parts: list[torch.nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    done = 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    network.train()
    saved_s, mean_loss = time.monotonic(), None
    progress = trange(
        done, steps, desc=description, initial=done, total=steps, mininterval=1, disable=done >= steps
    )
    for step in progress:
        share = (step + 0.5) / steps
        generator = np.random.default_rng([seed, step])
        torch.default_generator.manual_seed(int(generator.integers(2**62)))
        with torch.autocast("cpu", torch.bfloat16, enabled=_has_bfloat16()):
            value = loss(generator)
        network.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True, foreach=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate * min(share / _WARM_UP_SHARE, 1 - share)
            optimiser.step()

        mean_loss = value.item() if mean_loss is None else 0.98 * mean_loss + 0.02 * value.item()
        progress.set_postfix_str(f"loss {mean_loss:.4f}", refresh=False)
        if step + 1 == steps or time.monotonic() - saved_s > _CHECKPOINT_EVERY_S:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step + 1, [part.state_dict() for part in parts]), partial)
            partial.replace(checkpoint)
            saved_s = time.monotonic()
    network.eval()


def _has_bfloat16() -> bool:
    """Where the processor multiplies in bfloat16 that is several times faster; elsewhere it is slower."""
    return bool(torch.cpu._is_avx512_bf16_supported())
