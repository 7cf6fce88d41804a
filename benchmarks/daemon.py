"""Measure `vesica run` from outside, between virtual scanners on serial ports and Mosquitto. Linux only.

  start  from the command to the first map, beside importing NumPy                    (half a minute)
  bed    one bed's latency, processor time, memory and traffic, beside bare_loop.py   (two minutes)
  ward   100 beds in one process                                                      (a minute and a half)
  week   one bed's memory over seven days, in frames that lie ten seconds apart       (three minutes)

Example: python benchmarks/daemon.py start bed
"""

import argparse
import asyncio
import itertools
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from paho.mqtt import client as paho
from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.beds import until
from support.brokers import Mosquitto

from device.drivers.native import to_configure
from device.setup import Setup
from firmware_protocol import messages as wire
from simulators.person import Person
from simulators.scanner import virtual_scanner
from simulators.scanner.native import NativeFirmware
from vesica import load_scene, open_frames

RATE_HZ = 2.5
DAY_S = 86_400


class Stopwatch(NativeFirmware):
    """Notes when each frame's last packet leaves."""

    frames, sent_s = 0, math.nan

    def send(self, message, *token):
        super().send(message, *token)
        if isinstance(message, wire.Data) and message.injection == 15:
            self.frames, self.sent_s = self.frames + 1, time.perf_counter()


class Unhurried(NativeFirmware):
    """Measures as fast as the host reads, and no faster, so that no frame is lost."""

    port = None

    def advance(self, now_s):
        if self.port and self.port._unsent:
            self.now_s, self._injection_due_s = now_s, now_s + 0.002
        else:
            super().advance(now_s)


@cache
def person():
    return Person(load_scene("belt"), seed=21, start_ml=200)


@cache
def frames_ohm():
    return [person().transfer_ohm(k / RATE_HZ) for k in range(1500)]


def stopwatch_scanner():
    """Its frames are made ahead, so that a hundred scanners take little from the daemon."""
    frames = itertools.cycle(frames_ohm())
    return virtual_scanner(lambda *_: next(frames), "pty", Stopwatch)


@contextmanager
def subscribed(broker, topics, take):
    """`take(bed, topic, payload)` runs on this loop, with no queue or thread before it."""
    client, loop = paho.Client(paho.CallbackAPIVersion.VERSION2), asyncio.get_running_loop()
    client.on_message = lambda _client, _data, message: take(*message.topic.split("/")[1:], message.payload)
    client.connect(broker.host, broker.port, keepalive=3600)
    client.subscribe(topics)
    loop.add_reader(client.socket(), client.loop_read)
    try:
        yield
    finally:
        loop.remove_reader(client.socket())
        client.disconnect()


@asynccontextmanager
async def running(*arguments):
    command = sys.executable, *map(str, arguments)
    process = await asyncio.create_subprocess_exec(
        *command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.terminate()
        await process.wait()


def daemon(broker, folder, *flags):
    return running("-m", "vesica", "run", "--broker", broker, "--data-dir", folder, "--http-port", 0, *flags)


def cpu_s(pid):
    """Of all threads, to the nanosecond. psutil counts in hundredths of a second."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mb(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def has_map(payload):
    return b'"probability":"' in payload


async def wait(seconds, what):
    for _ in tqdm(range(seconds), what, leave=False, disable=None):
        await asyncio.sleep(1)


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


async def start(broker, folder, _):
    async def once(bed):
        first_s = {}
        async with stopwatch_scanner() as scanner:

            def take(_bed, _topic, payload):
                if scanner.firmware.frames:
                    first_s.setdefault(has_map(payload), time.perf_counter() - began_s)

            with subscribed(broker, f"vesica/{bed}/map", take):
                began_s = time.perf_counter()
                subprocess.run([sys.executable, "-c", "import numpy"], check=True)
                numpy_s, began_s = time.perf_counter() - began_s, time.perf_counter()
                async with daemon(broker, folder, "--device", scanner.address, "--bed", bed):
                    await until(lambda: True in first_s)
        return numpy_s, min(first_s.values()), first_s[True]

    numpy_s, message_s, settled_s = np.median([await once(f"start-{k}") for k in range(5)], axis=0)
    for work, ours_s in (
        ("the first frame's `map`", message_s),
        ("a map once the signal has settled", settled_s),
    ):
        ratio = f"{(ours_s - 1 / RATE_HZ) / numpy_s:.1f} times, plus one frame"
        row(f"`vesica run` to {work}", f"{ours_s:.2f} s", f"`import numpy`: {numpy_s:.3f} s", ratio)


async def bed(broker, folder, args):
    latencies_s, sizes = defaultdict(list), defaultdict(list)
    async with AsyncExitStack() as stack:
        scanners = {name: await stack.enter_async_context(stopwatch_scanner()) for name in ("ours", "bare")}

        def take_map(bed, _topic, payload):
            if bed in scanners and (bed == "bare" or has_map(payload)):
                latencies_s[bed].append(time.perf_counter() - scanners[bed].firmware.sent_s)

        stack.enter_context(subscribed(broker, "vesica/+/map", take_map))
        ours = daemon(broker, folder, "--device", scanners["ours"].address, "--bed", "ours")
        pids = {"ours": (await stack.enter_async_context(ours)).pid}
        await until(lambda: latencies_s["ours"])
        with subscribed(broker, "vesica/ours/#", lambda _, topic, payload: sizes[topic].append(len(payload))):
            await until(lambda: len(sizes["map"]) > 5)
        bare = await stack.enter_async_context(
            running(
                Path(__file__).with_name("bare_loop.py"),
                *(scanners["bare"].address.removeprefix("serial:"), broker.port),
                *("--reading-bytes", sizes["reading"][-1], "--map-bytes", sizes["map"][-1]),
            )
        )
        await bare.stdout.readline()
        pids["bare"] = bare.pid
        start_unheard(scanners["bare"])
        await wait(2, "warming up")

        def used():
            written = psutil.Process(pids["ours"]).io_counters().write_bytes
            return np.array([cpu_s(pids["ours"]), cpu_s(pids["bare"]), written, time.perf_counter()])

        latencies_s.clear()
        before = used()
        await wait(args.seconds or 100, "one bed")
        ours_s, bare_s, written_bytes, seconds = used() - before
        memory_mb = peak_mb(pids["ours"])

    for name, percent in ("median", 50), ("99th percentile", 99):
        ours_ms, bare_ms = (1e3 * np.percentile(latencies_s[each], percent) for each in scanners)
        work = f"A frame's last byte to a subscriber, {name} of {len(latencies_s['ours'])}"
        row(work, f"{ours_ms:.2f} ms", f"bare loop: {bare_ms:.2f} ms", f"{ours_ms / bare_ms:.1f} times")
    beside = f"bare loop: {bare_s / seconds:.2%}"
    row("Processor for one bed", f"{ours_s / seconds:.2%} of a core", beside, f"{ours_s / bare_s:.1f} times")
    row("Memory for one bed", f"{memory_mb:.0f} MB", "", "")
    published = RATE_HZ * (sizes["reading"][-1] + sizes["map"][-1]) + sizes["status"][-1] / 2
    without_maps = published - RATE_HZ * sizes["map"][-1]
    row(
        "Published for one bed",
        f"{published / 1e3:.1f} kB/s",
        f"without maps: {without_maps / 1e3:.1f} kB/s",
        "",
    )
    row("Written to the disk for one bed", f"{written_bytes / seconds / 1e3:.0f} kB/s", "", "")


def start_unheard(scanner):
    """Start a scanner for a host that says nothing, so that frames are all that it sends."""
    firmware = scanner.firmware
    firmware.heartbeat_timeout_s = math.inf
    scanner.receive(b"")  # brings its clock up to date
    firmware.answer(to_configure(Setup(load_scene("belt").injections)))
    firmware.start(0)
    scanner.receive(b"")


async def ward(broker, folder, args):
    maps, statuses = defaultdict(int), {}

    def take(bed, topic, payload):
        if topic == "status":
            statuses[bed] = payload
        elif has_map(payload):
            maps[bed] += 1

    async with AsyncExitStack() as stack:
        names = [f"ward-{number}" for number in range(args.beds)]
        scanners = {name: await stack.enter_async_context(stopwatch_scanner()) for name in names}
        tables = [f'[[beds]]\nbed = "{name}"\ndevice = "{each.address}"\n' for name, each in scanners.items()]
        (config := folder / "ward.toml").write_text("".join(tables))
        stack.enter_context(subscribed(broker, [("vesica/+/map", 0), ("vesica/+/status", 0)], take))
        async with daemon(broker, folder, "--config", config) as process:
            await until(lambda: len(maps) == args.beds)
            (mosquitto,) = (each.pid for each in psutil.Process().children() if each.name() == "mosquitto")

            def used():
                return np.array(
                    [cpu_s(process.pid), cpu_s(mosquitto), sum(maps.values()), time.perf_counter()]
                )

            before = used()
            await wait(args.seconds or 60, f"{args.beds} beds")
            ours_s, broker_s, received, seconds = used() - before
            memory_mb = peak_mb(process.pid)
            counted = sum(json.loads(statuses[name])["scanner"]["frames_lost"] for name in names)
            sent = {name: scanner.firmware.frames for name, scanner in scanners.items()}
            await asyncio.sleep(0.2)  # for the last of those to arrive
    missing = sum(max(sent[name] - open_frames(folder / f"{name}.vesica").count, 0) for name in names)
    row(
        f"{args.beds} beds in one process",
        f"{ours_s / seconds:.0%} of a core, {memory_mb:.0f} MB, {received / seconds:.0f} maps a second, "
        f"{max(missing, counted)} of {sum(sent.values()):,} frames lost",
        f"Mosquitto: {broker_s / seconds:.1%} of a core",
        f"{ours_s / seconds:.2f} cores",
    )


async def week(broker, folder, _):
    rate_hz, memory_mb = 1000, []
    async with (
        virtual_scanner(person().potentials_ohm, "pty", Unhurried, time_lapse=10 * rate_hz) as scanner,
        daemon(broker, folder, "--device", scanner.address, "--bed", "week", "--rate-hz", rate_hz) as process,
    ):
        scanner.firmware.port = scanner.port
        for day in tqdm(range(1, 8), "days", leave=False, disable=None):
            await until(lambda day=day: scanner.firmware.subject_s >= day * DAY_S, timeout_s=600)
            memory_mb.append(psutil.Process(process.pid).memory_info().rss / 1e6)
    row(
        f"Memory after each day of a week, of {open_frames(folder / 'week.vesica').count:,} frames",
        ", ".join(f"{each:.1f}" for each in memory_mb) + " MB",
        "its third day, when the tracker's memory is full",
        f"{memory_mb[-1] / memory_mb[2]:.3f} times",
    )


def main():
    parts = {part.__name__: part for part in (start, bed, ward, week)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seconds", type=int, help="how long to measure a bed (100) or a ward (60)")
    parser.add_argument("--beds", type=int, default=100, help="in the ward (default: 100)")
    args = parser.parse_args()
    for part in args.parts:
        with (
            tempfile.TemporaryDirectory() as folder,
            Mosquitto(lambda name: shutil.which(name) or f"/usr/sbin/{name}", Path(folder)) as broker,
        ):
            asyncio.run(parts[part](broker.address, Path(folder), args))


if __name__ == "__main__":
    main()
