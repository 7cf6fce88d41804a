import numpy as np
import pytest
import torch
from joblib import parallel_config

from vesica.training import optimise as loop
from vesica.training.work import folder_for, join_chunks, simulate_chunks


def test_chunks_resume_and_do_not_depend_on_the_workers(tmp_path):
    calls = []

    def simulate(rng):
        calls.append(None)
        return {"values": rng.random(3)}

    with parallel_config("threading"):
        whole = join_chunks(simulate_chunks(simulate, 5, 7, tmp_path / "whole"))["values"]
    with parallel_config("sequential"):
        simulate_chunks(simulate, 3, 7, tmp_path / "parts")[1].unlink()
        calls.clear()
        resumed = join_chunks(simulate_chunks(simulate, 5, 7, tmp_path / "parts"))["values"]
    assert len(calls) == 3 and len(set(whole)) == 15
    np.testing.assert_array_equal(resumed, whole)


def test_other_settings_get_another_folder(tmp_path):
    assert folder_for(tmp_path, "a", 1) == folder_for(tmp_path, "a", 1) != folder_for(tmp_path, "a", 2)


def test_an_interrupted_optimisation_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", 0)

    def run(checkpoint, patience):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(0.1), torch.nn.Linear(8, 1))
        losses = []

        def loss(rng):
            if len(losses) == patience:
                raise KeyboardInterrupt
            inputs = torch.from_numpy(rng.random((16, 3), np.float32))
            losses.append((network(inputs) - inputs.sum(1, keepdim=True)).square().mean())
            return losses[-1]

        loop.optimise(network, loss, 30, 1, checkpoint, learning_rate=0.05, matrices=[network[0].weight])
        return torch.nn.utils.parameters_to_vector(network.parameters()), losses

    unbroken, losses = run(tmp_path / "unbroken.pt", None)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken.pt", 12)
    resumed, rest = run(tmp_path / "broken.pt", None)
    assert len(rest) == 18 and torch.equal(resumed, unbroken) and losses[-1] < losses[0] / 5
