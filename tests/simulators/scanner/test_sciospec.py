"""The virtual Sciospec against sciopy, a client that others wrote, and against the instrument's habits."""

import asyncio

import numpy as np
import pytest
import sciopy
from support.scanners import scanner_on

from simulators.scanner import resistor_phantom
from simulators.scanner.sciospec import SciospecFirmware


class AsSciopyExpects(SciospecFirmware):
    groups, row = 1, 1


async def test_sciopy_measures_the_phantom():
    skip = 2

    def measure(port):
        client = sciopy.EIT_16_32_64_128(16)
        client.connect_device_FS(port, timeout=0.02)  # it waits this long after each command
        client.SetMeasurementSetup(
            sciopy.EitMeasurementSetup(3, 16, 50e3, 100, 0.5e-3, skip, gain=1, adc_range=1)
        )
        client.device.timeout = 1  # now the silence must mean that the scanner has caught up
        client.SystemMessageCallback()
        frames = client.StartStopMeasurement(return_as="eitframe")
        client.disconnect_device()
        return frames, client.get_data_as_matrix(frames)

    async with scanner_on("pty", AsSciopyExpects) as scanner:
        frames, volts = await asyncio.to_thread(measure, str(scanner.port.path))
    pairs = [(k, (k + skip + 1) % 16) for k in range(16)]
    np.testing.assert_allclose(np.squeeze(volts).real, [0.5e-3 * resistor_phantom(0, pairs)] * 3, atol=1e-7)
    assert (frames[0].excitation_stgs - 1).tolist() == [list(pair) for pair in pairs]


@pytest.mark.parametrize(
    ("sent", "reply"),
    [
        ("B1 01 05 B1", "B1 05 05 3C 23 D7 0A B1 18 01 83 18"),
        (
            "B0 09 05 3F 40 62 4D D2 F1 A9 FC B0 B1 01 05 B1",
            "18 01 83 18 B1 05 05 3A 03 12 6F B1 18 01 83 18",
        ),
        (
            "B0 03 06 10 01 B0 B0 03 06 10 01 B0 B1 01 06 B1",
            "18 01 83 18 " * 2 + "B1 09 06 0010 0001 0010 0001 B1 18 01 83 18",
        ),
        ("B3 01 03 B3", "B3 02 03 00 B3 18 01 83 18"),
        ("B4 01 01 B4", "18 01 81 18"),
        ("9A 00 9A", "18 01 82 18"),
        ("A1 00 A1", "18 01 83 18 18 01 04 18 18 01 84 18"),
    ],
    ids=[
        "boots at 10 mA",
        "takes a current",
        "appends pairs",
        "fields off",
        "no start without pairs",
        "unknown",
        "reboots",
    ],
)
def test_replies(sent, reply):
    firmware = SciospecFirmware(resistor_phantom, "SIM-0001", 16, 1)
    firmware.outbox.clear()
    firmware.receive(bytes.fromhex(sent))
    assert b"".join(firmware.outbox) == bytes.fromhex(reply)
