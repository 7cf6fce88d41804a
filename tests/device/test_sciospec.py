"""The Sciospec driver against each trap of the instrument."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from support.fast_loop import fast
from support.scanners import ADJACENT, PHANTOM_OHM, Witness, host_of, scanner_on

from acquisition.events import Connected, Disconnected, Loss
from acquisition.frame import Frame
from device.setup import Setup
from firmware_protocol.sciospec import Data, Message, Option, Tag
from simulators.scanner.sciospec import SciospecFirmware


class Rewrites(SciospecFirmware):
    def inject(self, injection, time_s):
        before = len(self.outbox)
        super().inject(injection, time_s)
        sent = [Data.of(Message(Tag.MEASURE, packet[2:-1])) for packet in self.outbox[before:]]
        self.outbox[before:] = [data.message().encode() for data in map(self.rewritten, sent) if data]


class OneGroup(SciospecFirmware):
    groups = 1


class FourGroupsAndRowOne(SciospecFirmware):
    groups, row = 4, 1


class StampsFromElsewhere(Rewrites):
    def rewritten(self, data):
        return replace(data, time_ms=data.time_ms + 202_598 * (data.group == 1))


class JunkInUnwiredChannels(Rewrites):
    def rewritten(self, data):
        return data if data.group == 1 else replace(data, real_v=(float("nan"),) * 16)


class Chatters(SciospecFirmware):
    def _status(self, status):
        self.outbox.append(bytes.fromhex("18 01 11 18  18 01 92 18  CE 04 00000001 CE"))
        super()._status(status)


class RoundsTheRate(SciospecFirmware):
    def _set(self, option, value):
        return super()._set(option, struct.pack(">f", 2.4) if option == Option.RATE else value)


@pytest.mark.parametrize(
    "firmware",
    [OneGroup, FourGroupsAndRowOne, StampsFromElsewhere, JunkInUnwiredChannels, Chatters, RoundsTheRate],
)
@fast
async def test_units_differ_but_frames_do_not(firmware):
    async with scanner_on("pty", firmware) as scanner, host_of(scanner.address, "sciospec") as host:
        frames = await host.frames(30)
    np.testing.assert_allclose([frame.transfer_ohm for frame in frames], [PHANTOM_OHM] * 30, atol=1e-3)
    assert not host.all(Loss | Disconnected)
    assert host.all(Connected)[0].rate_hz == pytest.approx(2.4 if firmware is RoundsTheRate else 2.5)


@pytest.mark.parametrize("rate_hz", [0.1, 0.35, 100])
@fast
async def test_bursts_last_ten_seconds_at_most(rate_hz):
    setup = Setup(ADJACENT[:2], rate_hz=rate_hz)
    async with scanner_on("tcp", "sciospec") as scanner, host_of(scanner.address, "sciospec", setup) as host:
        await host.frames(5)
        assert 8 <= int.from_bytes(scanner.firmware.options[Option.BURST]) / rate_hz <= 10
    assert not host.all(Loss | Disconnected)


@fast
async def test_silent_clipping_is_flagged():
    ohms = PHANTOM_OHM.copy()
    ohms[2, 2], ohms[3, 4] = 1e6, -5100
    async with (
        scanner_on("pty", "sciospec", lambda *_: ohms) as scanner,
        host_of(scanner.address, "sciospec") as host,
    ):
        assert np.argwhere((await host.next(Frame)).clipped).tolist() == [[2, 2], [3, 4]]


class LosesExactlyAFrame(Rewrites):
    def rewritten(self, data):
        return None if 600 <= data.time_ms < 1000 else data


class SendsAnImpossibleVoltage(Rewrites):
    def rewritten(self, data):
        return replace(data, real_v=(1e20,) * 16) if data.time_ms // 100 in (5, 9) else data


@pytest.mark.parametrize("firmware", [LosesExactlyAFrame, SendsAnImpossibleVoltage])
@fast
async def test_damage_that_only_sense_can_show(firmware):
    witness = Witness()
    async with scanner_on("pty", firmware, witness) as scanner, host_of(scanner.address, "sciospec") as host:
        frames = await host.frames(3)
    assert list(map(witness.number_of, frames)) == [0, 3, 4]
    assert host.source.counts.damaged == 2


@fast
async def test_an_eit32_with_all_its_electrodes():
    ohms = np.random.default_rng(0).normal(0, 100, (2, 32))
    setup = Setup([(0, 31), (20, 5)], electrodes=32)
    async with (
        scanner_on("tcp", "sciospec", lambda *_: ohms, electrodes=32) as scanner,
        host_of(scanner.address, "sciospec", setup) as host,
    ):
        np.testing.assert_allclose((await host.next(Frame)).transfer_ohm, ohms, atol=1e-3)
    assert host.all(Connected)[0].identity.serial_number == scanner.serial_number
    assert host.all(Connected)[0].identity.simulated
