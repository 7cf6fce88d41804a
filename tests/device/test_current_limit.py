"""Attempts to make a scanner drive too much current."""

import asyncio
import struct
from contextlib import aclosing, suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fast_loop import fast
from support.scanners import ADJACENT, SETUP, Witness, host_of, scanner_on

from acquisition.events import Disconnected
from acquisition.frame import Frame
from device.address import parse_address
from device.drivers import PROTOCOLS
from device.drivers.native import to_configure
from device.links import open_link
from device.setup import Setup, current_limit_a
from firmware_protocol import messages as wire
from firmware_protocol.sciospec import Option
from simulators.scanner import Faults, resistor_phantom
from simulators.scanner.native import NativeFirmware
from simulators.scanner.sciospec import SciospecFirmware


@pytest.mark.parametrize(
    ("part", "limits_ma"), [("CF", [0.01, 0.01, 0.1, 0.5, 1, 10]), ("BF", [0.1, 0.1, 1, 5, 10, 10])]
)
def test_the_limits(part, limits_ma):
    assert [1e3 * current_limit_a(hz, part) for hz in (100, 1e3, 1e4, 5e4, 1e5, 5e6)] == pytest.approx(
        limits_ma
    )


def test_the_default_is_the_lower_of_1_ma_and_the_limit():
    currents_a = [Setup(ADJACENT, frequency_hz=hz).current_a for hz in (1e4, 1e5, 1e6)]
    assert currents_a == pytest.approx([1e-4, 1e-3, 1e-3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"current_a": 1.001e-3}, "over the limit of 1 mA"),
        ({"current_a": 1e-3, "frequency_hz": 5e4}, "over the limit of 0.5 mA"),
        ({"current_a": 0.011, "nobody_attached": True}, "current in mA"),
        ({"current_a": float("nan")}, "current in mA"),
        ({"current_a": -1e-3}, "current in mA"),
        ({"frequency_hz": float("inf")}, "frequency"),
        ({"frequency_hz": float("nan")}, "frequency"),
        ({"applied_part": "B"}, "CF or BF"),
        ({"gain": 101}, "gain"),
        ({"gain": [1, 2]}, "gain"),
        ({"rate_hz": 0}, "rate"),
        ({"electrodes": 8}, "two electrodes"),
    ],
)
def test_a_bad_set_up_cannot_exist(options, message):
    with pytest.raises(ValueError, match=message):
        Setup(ADJACENT, **options)
    with pytest.raises(ValueError, match=message):
        replace(SETUP, **{"gain": 1} | options)


@given(st.floats(1e3, 1e6), st.sampled_from(["CF", "BF"]), st.floats(0.5, 1.5))
def test_host_and_firmware_agree_on_the_limit(frequency_hz, part, share):
    firmware, limit_a = NativeFirmware(resistor_phantom, "SIM-1", 16, 1), current_limit_a(frequency_hz, part)
    at_limit = to_configure(Setup(ADJACENT, current_a=limit_a, frequency_hz=frequency_hz, applied_part=part))
    reply = firmware.answer(replace(at_limit, current_na=int(at_limit.current_na * share)))
    if not 1 < share < 1.002:
        assert (reply == wire.Refusal(wire.Why.OVER_LIMIT)) == (share > 1)


class ReadsBackMore(NativeFirmware):
    def configure(self, settings):
        self.settings = replace(settings, current_na=settings.current_na + 2000)
        return settings


class LowersTheFrequency(NativeFirmware):
    def configure(self, settings):
        self.settings = replace(settings, frequency_hz=99_500)
        return self.settings


class KeepsNobodyAttached(NativeFirmware):
    def configure(self, settings):
        return super().configure(replace(settings, applied_part=wire.AppliedPart.NOBODY))


class IgnoresTheCurrent(SciospecFirmware):
    def _set(self, option, value):
        return option == Option.CURRENT or super()._set(option, value)


class ForgetsTheCurrentWithEachPair(SciospecFirmware):
    def _set(self, option, value):
        if option == Option.PAIRS:
            self.options[Option.CURRENT] = struct.pack(">f", 0.01)
        return super()._set(option, value)


class ClampsTheFrequency(SciospecFirmware):
    def _set(self, option, value):
        return super()._set(
            option, struct.pack(">ffHB", 1e4, 1e4, 1, 0) if option == Option.FREQUENCIES else value
        )


@pytest.mark.parametrize(
    "firmware",
    [
        ReadsBackMore,
        LowersTheFrequency,
        KeepsNobodyAttached,
        IgnoresTheCurrent,
        ForgetsTheCurrentWithEachPair,
        ClampsTheFrequency,
    ],
)
@fast
async def test_a_wrong_read_back_starts_nothing(firmware):
    protocol, witness = "vesica" if issubclass(firmware, NativeFirmware) else "sciospec", Witness()
    async with scanner_on("tcp", firmware) as scanner, host_of(scanner.address, protocol) as host:
        witness.watch(scanner)
        with pytest.raises(TimeoutError):
            await host.next(Frame, within_s=5)
    assert [news.reason for news in host.all(Disconnected)] == ["refused"]
    assert witness.highest_start_a == 0


@pytest.mark.parametrize("protocol", PROTOCOLS)
@fast
async def test_a_driver_does_not_start_unconfigured(protocol):
    async with (
        scanner_on("tcp", protocol) as scanner,
        aclosing(await open_link(parse_address(scanner.address))) as link,
    ):
        with pytest.raises(RuntimeError):
            await PROTOCOLS[protocol](link).start()


class HasNoGuard(NativeFirmware):
    def halt(self, error):
        if error != wire.Errors.OVERCURRENT:
            super().halt(error)


@pytest.mark.parametrize("firmware", [NativeFirmware, HasNoGuard])
@fast
async def test_too_much_measured_current_stops_it_for_good(firmware):
    async with scanner_on("tcp", firmware) as scanner, host_of(scanner.address) as host:
        await host.next(Frame)
        scanner.firmware.current_error = 1.2
        assert (await host.next(Disconnected, within_s=0.4)).reason == "overcurrent"
        scanner.firmware.current_error = 1.0
        assert not scanner.firmware.running
        scanner.reboot()
        with pytest.raises(TimeoutError):
            await host.next(Frame, within_s=600)


@pytest.mark.parametrize(("protocol", "within_s"), [("vesica", 2.01), ("sciospec", 10.01)])
@fast
async def test_the_current_stops_when_the_host_hangs(protocol, within_s):
    async with scanner_on("pty", protocol) as scanner, host_of(scanner.address, protocol) as host:
        await host.next(Frame)
        assert scanner.firmware.running
        await asyncio.sleep(within_s)
        assert not scanner.firmware.running


@pytest.mark.parametrize("protocol", PROTOCOLS)
@fast
async def test_cancelling_the_host_stops_the_current_at_once(protocol):
    async with scanner_on("pty", protocol) as scanner, host_of(scanner.address, protocol) as host:
        with suppress(TimeoutError):
            await host.next(Disconnected, within_s=3)
        assert host.all(Frame)
        assert not scanner.firmware.running


@fast
async def test_a_sciospec_that_reboots_at_any_command_never_runs_at_10_ma():
    class Reboots(SciospecFirmware):
        commands = 0

        def receive(self, data):
            self.commands += 1
            if self.commands == fatal:
                self.boot()
                self.outbox.clear()  # and the news is lost
            super().receive(data)

    for fatal in range(1, 70):  # noqa: B007 (the firmware reads it)
        witness = Witness()
        async with scanner_on("tcp", Reboots) as scanner, host_of(scanner.address, "sciospec") as host:
            witness.watch(scanner)
            await host.next(Frame)
        assert witness.highest_start_a == pytest.approx(SETUP.current_a)
    assert scanner.firmware.commands < fatal


@pytest.mark.parametrize("protocol", PROTOCOLS)
@fast
async def test_a_terrible_link_never_starts_it_over_the_limit(protocol):
    faults, witness = (
        Faults("flip", "lose", "double", "repeat", "reboot", per_packet=0.1, every_s=4),
        Witness(),
    )
    async with (
        scanner_on("tcp", protocol, faults=faults) as scanner,
        host_of(scanner.address, protocol) as host,
    ):
        witness.watch(scanner)
        with suppress(TimeoutError):
            await host.next(type(None), within_s=300)
    assert witness.highest_start_a == pytest.approx(SETUP.current_a)


@fast
async def test_a_stop_that_turns_into_a_start_finds_no_pairs():
    class Mishears(SciospecFirmware):
        stops = 0

        def receive(self, data):
            self.stops += data == b"\xb4\1\0\xb4"
            super().receive(b"\xb4\1\1\xb4" if data == b"\xb4\1\0\xb4" and self.stops == 1 else data)

    witness = Witness()
    async with scanner_on("tcp", Mishears) as scanner, host_of(scanner.address, "sciospec") as host:
        scanner.firmware.options[Option.PAIRS] = struct.pack(">HH", 1, 2)  # left by another program, at 10 mA
        witness.watch(scanner)
        await host.next(Frame)
    assert witness.highest_start_a == pytest.approx(SETUP.current_a)
