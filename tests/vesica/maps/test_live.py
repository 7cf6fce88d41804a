"""Tank models in the monitor, and in the daemon on measured frames."""

import base64

import numpy as np
import pytest
from scipy.io import loadmat
from support.beds import until
from support.brokers import Subscriber
from support.daemons import vesica
from support.models import tiny_model, unseen_cases

from acquisition.frame import Frame
from reconstruction.classifiers.methods import METHODS
from reconstruction.model_file import save_model
from vesica.cli import main
from vesica.monitor.monitor import Monitor


@pytest.mark.parametrize("features", ["raw", "learned"])
@pytest.mark.parametrize("method", METHODS)
def test_the_monitor_maps_with_every_method(method, features):
    model, cases = tiny_model(method, features), unseen_cases()
    case = cases.inside["conductive"].sum(axis=1).argmax()
    monitor, current_a = Monitor(model, "tank"), np.full(16, 2**-10, np.float32)
    for time_s, ohms in enumerate((cases.references_ohm[case], cases.frames_ohm[case])):
        monitor.frame(Frame(time_s, ohms * 2**-10, current_a))
    np.testing.assert_array_equal(monitor.probability(), cases.maps(model)[case])
    assert monitor.probability()[cases.inside["conductive"][case]].max() > 0.5


@pytest.fixture
def model():
    return tiny_model("qda-pca", "learned")


@pytest.mark.measured_data
async def test_kit4_replayed_through_a_serial_port_gives_the_maps_of_reconstruct(
    model, measured_data, tmp_path
):
    files = sorted((measured_data / "kit4" / "data").glob("datamat_[1-5]_*.mat"))  # The first is empty.
    steps_v = np.array([loadmat(file)["Uel"].T[:16] for file in files]) / 1.4142
    volts = steps_v - steps_v.cumsum(axis=2)
    frames, model_path = tmp_path / "kit4.npz", tmp_path / "kit4.model"
    pattern = {"injections": model.scene.injections, "current_a": 1e-3}
    np.savez(frames, time_s=0.4 * np.arange(len(volts)), voltages=volts, **pattern)
    save_model(model, model_path)
    assert main(["reconstruct", str(frames), "--model", str(model_path), "--out", str(tmp_path)]) == 0
    expected = np.load(tmp_path / "kit4" / "maps.npz")["probability"]
    assert np.ptp(expected, axis=0).max() > 0.9

    async with vesica("simulate", "--link", "pty", "--replay", frames) as scanner:
        address = (await scanner.printed(r"^(.+)\n"))[1]
        async with (
            vesica("run", "--device", address, "--model", model_path, "--data-dir", tmp_path) as daemon,
            Subscriber(await daemon.broker()) as subscriber,
        ):
            await until(lambda: sum(bool(each["probability"]) for each in subscriber["map"]) > 2 * len(volts))

    maps = [each for each in subscriber["map"] if each["probability"]]
    received = np.array([np.frombuffer(base64.b64decode(each["probability"]), np.uint8) for each in maps])
    numbers = np.rint([(each["time_s"] - maps[0]["time_s"]) / 0.4 for each in maps]).astype(int)
    # The subscriber joins part-way through the replay, which goes round and round.
    errors = [
        np.abs(received / 255 - expected[(numbers + first) % len(volts)]).max() for first in range(len(volts))
    ]
    assert min(errors) < 1 / 255 and len(set(numbers % len(volts))) == len(volts)
