"""The `vesica` command in its own process, between a virtual scanner on a real link and a real broker."""

import asyncio
import base64
import random
import re
import resource
import signal
import sqlite3
from contextlib import ExitStack, closing

import numpy as np
import pytest
from support.beds import until
from support.brokers import Mosquitto, Subscriber, free_port
from support.daemons import vesica
from support.models import tiny_model
from support.night import sleeper

from acquisition.files import open_frames
from reconstruction.model_file import save_model
from simulators.scanner import Replay, virtual_scanner
from vesica import simulate
from vesica.cli import EXTRAS, main
from vesica.daemon.settings import BrokerAddress
from vesica.history import History

QUICK = ("--rate-hz", 20)


def wearer(link="tcp", **options):
    return virtual_scanner(sleeper().potentials_ohm, link, time_lapse=40, **options)


async def volumes(subscriber, count=3):
    """Wait for so many further readings with a volume, and return the last."""
    before = len(subscriber["reading"])
    await until(lambda: sum(r["volume_ml"] is not None for r in subscriber["reading"][before:]) >= count)
    return subscriber.latest("reading")


@pytest.mark.parametrize("kind", ["embedded", "mosquitto"])
@pytest.mark.parametrize("link", ["pty", "tcp", "ble"])
async def test_maps_reach_a_subscriber_across_a_disconnect(program, tmp_path, link, kind):
    if link == "ble":
        program("dbus-daemon")
    with ExitStack() as stack:
        flags = (
            ("--broker", stack.enter_context(Mosquitto(program, tmp_path)).address)
            if kind != "embedded"
            else ()
        )
        async with (
            wearer(link) as scanner,
            vesica("run", "--device", scanner.address, "--data-dir", tmp_path, *QUICK, *flags) as daemon,
            Subscriber(await daemon.broker()) as subscriber,
        ):
            wear = (await volumes(subscriber))["wear"]
            await scanner.unplug()
            await until(lambda: subscriber.latest("map")["reason"] == "no_scanner")
            assert subscriber.latest("map")["probability"] is None
            await scanner.plug()
            assert (await volumes(subscriber))["wear"] == wear

            assert await daemon.ended(signal.SIGINT if link == "pty" else signal.SIGTERM) == 0
            await until(lambda: subscriber.latest("status")["online"] is False)
            await until(lambda: not scanner.firmware.running, timeout_s=1)

    assert {message.topic.split("/")[1] for message in subscriber.messages} == {scanner.serial_number}
    grid, maps = subscriber.latest("grid"), [drawn for drawn in subscriber["map"] if drawn["probability"]]
    assert {len(base64.b64decode(drawn["probability"])) for drawn in maps} == {len(grid["centres_mm"])}
    with History(tmp_path / f"{scanner.serial_number}.vesica") as history:
        recorded_s = np.array([frame.time_s for frame in history.frames()])
    assert all(np.abs(recorded_s - drawn["time_s"]).min() < 1e-5 for drawn in maps)


async def test_replayed_frames_reach_a_subscriber_as_the_maps_of_reconstruct(mosquitto, tmp_path):
    model = tiny_model()
    save_model(model, tmp_path / "tank.model")
    cases = simulate(model.scene, 7)
    ohms = np.array(
        [cases.references_ohm[0], *(cases.references_ohm[0] + cases.frames_ohm - cases.references_ohm)]
    )
    np.savez(
        tmp_path / "tank.npz",
        time_s=0.4 * np.arange(8),
        voltages=(1e-3 * ohms).round(6),
        injections=model.scene.injections,
        current_a=1e-3,
    )
    common = "--model", str(tmp_path / "tank.model")
    assert main(["reconstruct", str(tmp_path / "tank.npz"), "--out", str(tmp_path), *common]) == 0
    expected = np.load(tmp_path / "tank" / "maps.npz")["probability"]
    assert np.ptp(expected, axis=0).max() > 0.5

    file = open_frames(tmp_path / "tank.npz")
    for bed, first, flags in (("first", 0, ()), ("given", 3, ("--reference", tmp_path / "tank.npz"))):
        frames = [(0.4 * k, frame.transfer_ohm) for k, frame in enumerate(([*file] * 2)[first : first + 8])]
        async with (
            virtual_scanner(Replay(frames.__iter__, file.injections), "pty") as scanner,
            Subscriber(mosquitto, f"vesica/{bed}/map") as subscriber,
            vesica(
                *("run", "--device", scanner.address, "--broker", mosquitto, "--bed", bed),
                *("--data-dir", tmp_path, *common, *QUICK, *flags),
            ),
        ):
            await until(lambda subscriber=subscriber: len(subscriber["map"]) > 16)
        maps = [drawn for drawn in subscriber["map"] if drawn["probability"]]
        for drawn in maps:
            number = first + round((drawn["time_s"] - started_s(tmp_path, bed)) / 0.4)
            received = np.frombuffer(base64.b64decode(drawn["probability"]), np.uint8) / 255
            assert np.abs(received - expected[number % 8]).max() < 1 / 255
        assert len(maps) > 8


def started_s(folder, bed):
    with History(folder / f"{bed}.vesica") as history:
        return next(history.frames()).time_s


async def test_it_waits_for_its_scanner_and_refuses_a_second_daemon(mosquitto, tmp_path):
    port = free_port()
    flags = "run", "--device", f"tcp:127.0.0.1:{port}", "--bed", "a", "--broker", mosquitto, *QUICK
    async with (
        Subscriber(mosquitto) as subscriber,
        vesica(*flags, "--data-dir", tmp_path / "first", "--trace") as daemon,
    ):
        await daemon.printed("waiting for the scanner")
        await until(lambda: subscriber.latest("status")["online"])
        async with vesica(*flags, "--data-dir", tmp_path / "second") as second:
            assert await second.ended() == 1
            assert "bed a is in use by another daemon" in second.output.splitlines()[-1]
        async with wearer(port=port):
            await volumes(subscriber)
        assert "Identity" in daemon.output
        await daemon.ended(signal.SIGKILL)
        will = await until(lambda: not subscriber.latest("status")["online"] and subscriber.latest("status"))
        assert will["simulated"]


async def test_after_kill_9_at_random_moments_the_wear_and_all_that_was_confirmed_go_on(mosquitto, tmp_path):
    rng, wears, entries = random.Random(1), set(), set()
    async with wearer() as scanner, Subscriber(mosquitto) as nurse:
        scanner.firmware.time_lapse = 20
        for _ in range(4):
            async with vesica(
                *("run", "--device", scanner.address, "--bed", "a", "--broker", mosquitto),
                *("--data-dir", tmp_path, "--mqtt-commands", "--rate-hz", 40),
            ):
                wears.add((await volumes(nurse, 1))["wear"])

                async def keep_entering():
                    while True:
                        entries.add((await nurse.tell("a", "enter", kind="drink", ml=100))["entry"])

                entries.add((await nurse.tell("a", "enter", kind="drink", ml=100))["entry"])
                entering = asyncio.create_task(keep_entering())
                await asyncio.sleep(rng.uniform(0, 0.4))
            entering.cancel()
            await until(lambda: nurse.latest("status")["online"] is False)
    with (
        History(tmp_path / "a.vesica") as history,
        closing(sqlite3.connect(tmp_path / "a.vesica")) as database,
    ):
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert {wear.id for wear in history.wears()} == wears and len(wears) == 1
        assert entries <= {entry.id for entry in history.entries()}


async def test_a_full_disk_is_an_alarm_and_monitoring_goes_on(tmp_path):
    async with (
        wearer() as scanner,
        vesica("run", "--device", scanner.address, "--bed", "a", "--data-dir", tmp_path, *QUICK) as daemon,
        Subscriber(await daemon.broker()) as subscriber,
    ):
        await volumes(subscriber)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        await until(lambda: "not_recording" in subscriber.alarms())
        await volumes(subscriber)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        await until(lambda: "not_recording" not in subscriber.alarms())
        last_s = (await volumes(subscriber))["time_s"]
        assert await daemon.ended(signal.SIGTERM) == 0
    with History(tmp_path / "a.vesica") as history:
        times_s = [frame.time_s for frame in history.frames()]
        assert times_s[-1] > last_s - 1e-3 and np.diff(times_s).max() < 2.1
        assert "not_recording" in [getattr(event, "alarm", None) for event in history.events()]


async def test_the_demo_shows_a_filling_bladder_its_alarm_and_a_void_and_watch_draws_it():
    """Ten times faster than users see it, whose three minutes are 4,500 s on the simulated clock."""
    async with vesica("demo", "--rate-hz", 25, "--beds", 2) as demo:
        broker = await demo.broker()
        async with Subscriber(broker, "vesica/demo-01/#") as subscriber:
            async with vesica("watch", "--broker", broker, "--bed", "demo-02", "--count", 20) as watch:
                assert await watch.ended() == 0
            await until(lambda: subscriber.events("void") and subscriber["status"])
        started_s = subscriber.latest("status")["current_wear"]["started_s"]
        assert subscriber.alarms()["full"]["since_s"] - started_s < 100 * 25
        assert subscriber.latest("reading")["time_s"] - started_s < 170 * 25
        assert all(word in watch.output for word in ("demo-02", "SIMULATED", " mL ", "█", "head", "skin"))
        await demo.printed("Page: http://127.0.0.1:")
        assert await demo.ended(signal.SIGINT) == 0


async def test_watch_says_when_there_is_no_broker():
    async with vesica("watch", "--broker", BrokerAddress("127.0.0.1", free_port())) as watch:
        assert await watch.ended() == 1
        assert "start the daemon" in watch.output


async def test_the_demo_imports_no_extra_and_nothing_that_only_linux_has():
    async with vesica("demo", "--link", "tcp", "--rate-hz", 25, PYTHONPROFILEIMPORTTIME="1") as demo:
        await demo.printed(r"wear \w+ started")
        await demo.ended(signal.SIGINT)
    imported = set(re.findall(r"^import time:.*\| +(\w+)", demo.output, re.MULTILINE))
    assert "amqtt" in imported and not imported & {*EXTRAS, "dbus_fast", "pty", "tty"}
