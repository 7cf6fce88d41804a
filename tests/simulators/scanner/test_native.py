"""The clauses that the conformance kit leaves to a person, and the runner round the firmware."""

import pytest
from support.fast_loop import fast
from support.scanners import ADJACENT, PHANTOM_OHM, SETUP, host_of, scanner_on

from acquisition.events import Disconnected
from device.drivers.native import to_configure
from firmware_protocol import messages as wire
from simulators.scanner import Faults, Replay, resistor_phantom
from simulators.scanner.faults import OF_BYTES
from simulators.scanner.native import NativeFirmware


@pytest.fixture
def running():
    firmware = NativeFirmware(resistor_phantom, "SIM-1", 16, 1)
    firmware.answer(to_configure(SETUP))
    firmware.answer(wire.Start(0))
    assert firmware.running
    return firmware


def test_a_reset_forgets_everything(running):
    running.boot()
    assert not running.running
    assert (
        running.answer(wire.Start(0))
        == running.answer(wire.ReadBack())
        == wire.Refusal(wire.Why.NOT_CONFIGURED)
    )


def test_too_much_current_stops_it_until_a_reset(running):
    running.current_error = 1.11
    running.advance(0.1)
    *_, (_, data), (_, status) = wire.Decoder().messages(b"".join(running.outbox))
    assert (data.injection, status.errors, running.running) == (0, wire.Errors.OVERCURRENT, False)
    assert running.answer(wire.Start(0)) == wire.Refusal(wire.Why.FAULT)


def test_faults_repeat_with_their_seed():
    def night(seed):
        faults = Faults("all", seed=seed, per_packet=0.5)
        return [(faults.spoil(b"abcdef"), faults.next_outage()) for _ in range(20)]

    assert night(1) == night(1) != night(2)


@pytest.mark.parametrize("kind", OF_BYTES)
def test_each_byte_fault_changes_what_arrives(kind):
    pieces = Faults(kind, per_packet=1).spoil(b"abcdef")
    assert pieces != [b"abcdef"]
    assert (b"".join(pieces) == b"abcdef") == (kind == "split")


@fast
async def test_a_replay_s_damaged_file_is_reported():
    def frames():
        yield 0.0, PHANTOM_OHM
        raise ValueError("cut short")

    with pytest.raises(ValueError, match="cut short"):
        async with scanner_on(subject=Replay(frames, ADJACENT)) as scanner, host_of(scanner.address) as host:
            await host.next(Disconnected)
