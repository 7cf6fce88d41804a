"""What every scanner must do, virtual or real.

To run it on a bench, attach the resistor phantom and name the scanner:

    VESICA_TEST_SCANNER=serial:/dev/ttyACM0 pytest tests/device/test_scanner.py

For a Sciospec, also set VESICA_TEST_PROTOCOL=sciospec.
"""

import asyncio
import os

import numpy as np
import pytest
from support.fast_loop import run_fast
from support.scanners import ADJACENT, ROUTES, host_of, scanner_on

from acquisition.events import Connected, Disconnected, Loss
from device.address import parse_address
from device.conformance import verdicts
from device.conformance.running import phantom_ohm
from device.setup import Setup

BENCH = os.environ.get("VESICA_TEST_SCANNER")
ROUTES = [("bench", os.environ.get("VESICA_TEST_PROTOCOL", "vesica"))] if BENCH else ROUTES


def on_each(routes):
    def decorate(test):
        @pytest.mark.parametrize(("link", "protocol"), routes)
        def run(link, protocol, program):
            async def virtually():
                async with scanner_on(link, protocol) as scanner:
                    await test(scanner.address, protocol)

            if link == "ble":
                program("dbus-daemon")
            asyncio.run(test(BENCH, protocol)) if BENCH else run_fast(virtually())

        return run

    return decorate


@on_each(ROUTES)
async def test_frames_come_at_the_rate_without_loss(address, protocol):
    async with host_of(address, protocol) as host:
        frames = await host.frames(30)  # more than one of a Sciospec's bursts
    assert not host.all(Loss | Disconnected)
    assert (frames[-1].time_s - frames[0].time_s) / 29 == pytest.approx(0.4, rel=0.05)


@on_each(ROUTES)
async def test_the_phantom_reads_true_in_order_sign_and_unit(address, protocol):
    pairs = ((0, 8), (5, 2), *ADJACENT[3:9])
    async with host_of(address, protocol, Setup(pairs, current_a=0.5e-3)) as host:
        (frame,) = await host.frames(1)
    due = np.array([phantom_ohm(*pair) for pair in pairs])
    got, due = (ohm - np.median(ohm, axis=1, keepdims=True) for ohm in (frame.transfer_ohm, due))
    np.testing.assert_allclose(got, due, rtol=0.02, atol=0.5)
    np.testing.assert_allclose(frame.current_a, 0.5e-3, rtol=0.1)
    assert frame.clipped is None


@on_each(ROUTES)
async def test_it_is_the_same_scanner_at_each_connection(address, protocol):
    identities = set()
    for _ in range(3):
        async with host_of(address, protocol) as host:
            await host.frames(1)
        identities.add(host.all(Connected)[0].identity)
    assert len(identities) == 1


@on_each([route for route in ROUTES if route[1] == "vesica"])
async def test_it_meets_every_clause(address, protocol):
    results = [verdict async for verdict in verdicts(parse_address(address), has_phantom=True)]
    assert [verdict for verdict in results if verdict.result != "pass" and verdict.clause.test] == []
