"""The source against virtual scanners, in the situations that users meet."""

import asyncio
import os
import resource
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from support.fast_loop import fast, wall_clock
from support.scanners import ADJACENT, PHANTOM_OHM, Witness, host_of, scanner_on

from acquisition.events import Battery, ClockStep, Connected, Disconnected, Loss
from acquisition.frame import Frame
from acquisition.source import Source
from device.links import Link
from device.setup import Setup
from simulators.scanner import Replay
from simulators.scanner.native import NativeFirmware


def later(seconds, action):
    async def act():
        await asyncio.sleep(seconds)
        await action()

    return asyncio.create_task(act())


@pytest.mark.parametrize("link", ["pty", "tcp", "ble"])
@fast
async def test_waits_for_a_scanner_and_says_so_once(link, program):
    if link == "ble":
        program("dbus-daemon")
    async with scanner_on(link) as scanner, host_of(scanner.address) as host:
        await scanner.unplug()
        plugging = later(60, scanner.plug)
        await host.next(Frame, within_s=65)
        await plugging
    (waiting,) = host.all(Disconnected)
    assert waiting.reason == "absent"
    assert scanner.address in waiting.detail


@fast
async def test_the_current_waits_for_whoever_handles_connected():
    witness = Witness()
    async with scanner_on(subject=witness) as scanner, host_of(scanner.address) as host:
        connected = await host.next(Connected)
        await asyncio.sleep(20)
        assert not scanner.firmware.running
        assert witness.number_of(await host.next(Frame)) == 0
    assert connected.identity.simulated
    assert not host.all(Loss)


@pytest.mark.parametrize("protocol", ["vesica", "sciospec"])
@fast
async def test_a_replay_arrives_whole_from_its_first_frame(protocol):
    ohms = np.random.default_rng(0).uniform(-1200, 1200, (2, 16, 16))
    replay = Replay(lambda: zip([5.0, 5.4], ohms, strict=True), ADJACENT)
    async with scanner_on("pty", protocol, replay) as scanner, host_of(scanner.address, protocol) as host:
        frames = await host.frames(4)
    np.testing.assert_allclose([frame.transfer_ohm for frame in frames], [*ohms, *ohms], atol=6e-4)


@fast
async def test_a_replay_keeps_the_spacing_of_its_file():
    times_s = [0, 0.05, 10, 3600]
    replay = Replay(lambda: ((time_s, PHANTOM_OHM) for time_s in times_s), ADJACENT, loop=False)
    async with scanner_on(subject=replay) as scanner, host_of(scanner.address) as host:
        frames = await host.frames(4)
        await scanner.ended()
    assert [frame.time_s - frames[0].time_s for frame in frames] == pytest.approx(times_s, abs=1e-3)


@fast
async def test_a_replay_of_another_pattern_is_refused():
    replay = Replay(lambda: [(0, PHANTOM_OHM)], ADJACENT[::-1])
    async with scanner_on(subject=replay) as scanner, host_of(scanner.address) as host:
        with pytest.raises(ValueError, match="scene that fits"):
            await host.next(Frame)


@fast
async def test_a_time_lapse_runs_ahead_but_ages_in_real_seconds():
    async with scanner_on(time_lapse=25) as scanner, host_of(scanner.address) as host:
        began_s = wall_clock()
        frames = await host.frames(10)
        assert wall_clock() - began_s == pytest.approx(4, abs=0.1)
        assert np.diff([frame.time_s for frame in frames]) == pytest.approx(10)
        await asyncio.sleep(0.3)
        assert host.source.now_s() - frames[-1].time_s == pytest.approx(0.3, abs=0.01)
        scanner.reboot()
        assert 0 < (await host.next(Frame)).time_s - frames[-1].time_s < 3


@fast
async def test_frames_follow_an_earlier_recording():
    end_s = wall_clock() + 5000
    async with scanner_on() as scanner, host_of(scanner.address, not_before_s=end_s) as host:
        assert 0 < (await host.next(Frame)).time_s - end_s < 1


@pytest.mark.parametrize("jump_s", [7200, -7200])
@fast
async def test_a_jump_of_the_wall_clock_loses_nothing(jump_s):
    error_s = 0
    async with (
        scanner_on() as scanner,
        host_of(scanner.address, wall_clock=lambda: wall_clock() + error_s) as host,
    ):
        await host.frames(3)
        error_s = jump_s
        await host.frames(5)
    steps_s = np.diff([frame.time_s for frame in host.all(Frame)])
    steps_s[2] -= sum(step.by_s for step in host.all(ClockStep))
    assert steps_s == pytest.approx(0.4, abs=0.01)
    assert [step.by_s for step in host.all(ClockStep)] == pytest.approx([7200] * (jump_s > 0))
    assert not host.all(Loss | Disconnected)


@fast
async def test_only_the_bound_scanner_is_started():
    async with (
        scanner_on(serial_number="SIM-B") as scanner,
        host_of(scanner.address, serial_number="SIM-A") as host,
    ):
        news = await host.next(Disconnected)
        assert (news.reason, scanner.firmware.settings) == ("wrong_scanner", None)
        assert "SIM-A" in news.detail and "SIM-B" in news.detail
        host.source.serial_number = None
        await host.next(Frame)
        assert host.source.serial_number == "SIM-B"


@fast
async def test_a_usb_port_is_found_again_under_another_name(monkeypatch):
    async with scanner_on() as scanner, scanner_on() as neighbour, host_of(scanner.address) as host:

        def port(of, usb_serial):
            return SimpleNamespace(
                device=str(of.port.path), description="", vid=1, pid=2, serial_number=usb_serial
            )

        monkeypatch.setattr(
            "serial.tools.list_ports.comports", lambda: [port(neighbour, "N"), port(scanner, "S")]
        )
        written = []
        neighbour.tap = lambda packet, _: written.append(packet)
        await host.next(Frame)
        await scanner.unplug()
        await scanner.plug(renamed=True)
        assert (await host.next(Connected)).address.endswith("tty1")
        await host.next(Frame)
    assert not written


@fast
async def test_a_second_program_cannot_take_the_port():
    async with scanner_on() as scanner, host_of(scanner.address) as first, host_of(scanner.address) as second:
        await first.next(Frame)
        with pytest.raises(OSError, match="in use"):
            await second.next(Frame)
        await first.frames(3)
    assert not first.all(Loss | Disconnected)


@fast
async def test_a_second_program_cannot_take_a_tcp_scanner():
    async with (
        scanner_on("tcp") as scanner,
        host_of(scanner.address) as first,
        host_of(scanner.address) as second,
    ):
        await first.next(Frame)
        await second.next(Disconnected)
        await first.frames(3)
    assert not first.all(Loss | Disconnected)


@fast
async def test_a_port_works_beyond_the_descriptors_that_select_takes():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1024):
            held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        async with scanner_on() as scanner, host_of(scanner.address) as host:
            await host.frames(3)
    assert not host.all(Loss | Disconnected)


@fast
async def test_a_file_is_no_port(tmp_path):
    (tmp_path / "notes").write_text("kept")
    async with host_of(f"serial:{tmp_path / 'notes'}") as host:
        with pytest.raises(OSError, match="not a serial port"):
            await host.next(Frame)
    assert (tmp_path / "notes").read_text() == "kept"


@fast
async def test_the_wrong_protocol_is_named_and_starts_nothing():
    for speaks, asked in (("vesica", "sciospec"), ("sciospec", "vesica")):
        async with scanner_on("pty", speaks) as scanner, host_of(scanner.address, asked) as host:
            assert "--protocol" in (await host.next(Disconnected)).detail
            assert not scanner.firmware.running


@fast
async def test_notifications_that_stop_with_no_error_are_noticed(program):
    program("dbus-daemon")
    async with scanner_on("ble") as scanner, host_of(scanner.address) as host:
        await host.next(Frame)
        scanner.port.is_connected = False
        assert (await host.next(Disconnected, within_s=3.5)).reason == "stalled"
        await host.next(Frame, within_s=2)


@fast
async def test_bluez_vanishes_and_returns(program):
    program("dbus-daemon")
    async with scanner_on("ble") as scanner, host_of(scanner.address) as host:
        for away_s in (0.1, 20):
            await host.next(Frame)
            await scanner.port.vanish()
            returning = later(away_s, scanner.port.appear)
            await host.next(Connected, within_s=away_s + 4.5)
            await returning
        await host.next(Frame)
    assert any("Bluetooth is not available" in news.detail for news in host.all(Disconnected))


@pytest.mark.parametrize("mtu", [23, 185, 517])
@fast
async def test_bluetooth_by_serial_number_at_any_packet_size(mtu, program):
    program("dbus-daemon")
    async with scanner_on("ble") as scanner:
        scanner.port.mtu = mtu
        async with host_of(f"ble:{scanner.serial_number.lower()},bus={scanner.port.socket}") as host:
            np.testing.assert_allclose((await host.next(Frame)).transfer_ohm, PHANTOM_OHM, atol=1e-3)


def test_serial_works_without_bluetooth():
    script = """
import asyncio, sys
sys.modules["bleak"] = sys.modules["dbus_fast"] = None
from acquisition.source import Setup, Source
from simulators.scanner import resistor_phantom, virtual_scanner
async def main():
    async with virtual_scanner(resistor_phantom) as scanner:
        events = Source(scanner.address, Setup([(0, 1)], rate_hz=100)).events()
        while not hasattr(await anext(events), "voltages"): pass
        await events.aclose()
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize("protocol", ["vesica", "sciospec"])
@fast
async def test_battery_changes_are_reported(protocol):
    async with scanner_on("pty", protocol) as scanner, host_of(scanner.address, protocol) as host:
        await host.frames(30)
        scanner.firmware.battery_percent = 7
        await host.frames(30)
    assert [battery.percent for battery in host.all(Battery)] == [100, 7]


@fast
async def test_frame_numbers_wrap(monkeypatch):
    monkeypatch.setattr("device.drivers.native.random.randrange", lambda _: 65533)
    async with scanner_on() as scanner, host_of(scanner.address) as host:
        await host.frames(6)
        assert scanner.firmware.frame == 3
    assert not host.all(Loss | Disconnected)


@fast
async def test_an_open_electrode_lowers_the_current_and_high_gain_clips():
    ohms = PHANTOM_OHM.copy()
    ohms[4, 4] = 1e6
    setup = Setup(ADJACENT, gain=[1] * 15 + [100])
    async with scanner_on(subject=lambda *_: ohms) as scanner, host_of(scanner.address, setup=setup) as host:
        frame = await host.next(Frame)
    assert frame.current_a[4] == pytest.approx(8e-6, rel=0.01)
    assert frame.transfer_ohm[4, 4] == pytest.approx(1e6, rel=1e-3)
    assert np.argwhere(frame.clipped).tolist() == [[14, 15], [15, 15]]


@fast
async def test_a_set_up_that_the_scanner_cannot_do_ends_the_source():
    class Slow(NativeFirmware):
        def identity(self):
            return type(able := super().identity())(**vars(able) | {"max_injections_per_s": 20})

    async with scanner_on("pty", Slow) as scanner, host_of(scanner.address) as host:
        with pytest.raises(ValueError, match=r"1\.25 frames a second, not 2\.5"):
            await host.next(Frame)


@pytest.mark.parametrize("link", ["pty", "tcp"])
@fast
async def test_a_frame_is_read_in_blocks_and_is_not_kept_waiting(link, monkeypatch):
    reads, sent_s, now = [], [], asyncio.get_running_loop().time
    take = Link.data_received
    monkeypatch.setattr(Link, "data_received", lambda link, data: (reads.append(data), take(link, data)))
    async with scanner_on(link) as scanner, host_of(scanner.address) as host:
        scanner.tap = lambda *_: sent_s.append(now())
        await host.next(Frame)
        reads.clear()
        for _ in range(10):
            await host.next(Frame)
            assert now() == sent_s[-1]
    assert len(reads) < 3 * 10  # of 17 packets a frame


@fast
async def test_the_trace_shows_decoded_packets():
    lines = []
    async with scanner_on() as scanner, host_of(scanner.address, trace=lines.append) as host:
        await host.next(Frame)
    assert lines[0].split() == [">", "1", "Identify()"]
    assert (
        sum(line.startswith("<") and "Data(frame=" in line and "microvolts=[" in line for line in lines) == 16
    )


def test_bad_names_are_refused_at_once():
    with pytest.raises(ValueError, match="vesica or sciospec"):
        Source("tcp:127.0.0.1:1", Setup(ADJACENT), "draeger")
    with pytest.raises(ValueError, match="no Bluetooth"):
        Source("ble:name", Setup(ADJACENT), "sciospec")
