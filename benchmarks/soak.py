"""Run the daemon through a long night of faults, and judge its recording from the scanner's side.

The scanner has all its faults. Besides, the broker is killed and frozen, one subscriber never reads, the disk
fills, and the wall clock jumps. The daemon, its recording, the link, bleak and Mosquitto are the real ones.
The event loop skips idle time, so eleven hours take minutes, and every time-out keeps its true length.

Example: python benchmarks/soak.py --link ble --frames 100000
"""

import argparse
import asyncio
import gc
import itertools
import json
import logging
import random
import resource
import shutil
import sys
import tempfile
import time
from array import array
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import aiomqtt
import numpy as np
import psutil
from paho.mqtt import client as paho
from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.brokers import Mosquitto
from support.fast_loop import FastLoop, wall_clock
from support.scanners import Witness, scanner_on

from acquisition.files import open_frames
from acquisition.source import Source
from reconstruction.scenes import load_scene
from simulators.person import Person
from simulators.scanner import Faults
from vesica.daemon.settings import Settings
from vesica.daemon.ward import run_ward

BROKER_FAILS_EVERY_S = 1000
DISK_FILLS_EVERY_S = 3100
CLOCK_JUMPS_EVERY_S = 7000
RESUME_WITHIN_S = 5


class Night:
    def __init__(self, broker, seed):
        self.broker, self.loop = broker, asyncio.get_running_loop()
        self.maps_s, self.broker_back_s, self.broker_away_s = array("d"), array("d"), array("d")
        self.clock_error_s, self.random = 0.0, random.Random(seed)
        self.alarms, self.full_disks = set(), []
        self.scanner_status = {"frames": 0}

    async def subscribe(self):
        while True:
            with suppress(aiomqtt.MqttError):
                async with aiomqtt.Client(*self.broker.address[:2]) as client:
                    await client.subscribe([(f"vesica/+/{name}", 0) for name in ("map", "status", "alarms")])
                    async for message in client.messages:
                        payload = json.loads(message.payload)
                        if payload.get("probability"):
                            self.maps_s.append(self.loop.time())
                        self.scanner_status = payload.get("scanner") or self.scanner_status
                        self.alarms.update(alarm["kind"] for alarm in payload.get("active", ()))
            await asyncio.sleep(0.1)

    async def break_the_broker(self):
        broker, deaf = self.broker, paho.Client(paho.CallbackAPIVersion.VERSION2)
        for fail, mend in itertools.cycle([(broker.kill, broker.start), (broker.freeze, broker.thaw)]):
            deaf.connect(*broker.address[:2], keepalive=3600)
            deaf.subscribe("vesica/#")
            await asyncio.sleep(BROKER_FAILS_EVERY_S)
            self.broker_away_s.append(self.loop.time())
            fail()
            await asyncio.sleep(self.random.uniform(1, 30))
            mend()
            self.loop.wait_for_children()
            self.broker_back_s.append(self.loop.time())

    async def fill_the_disk(self):
        """For two minutes at a time, this process can write to no file."""
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        while True:
            await asyncio.sleep(DISK_FILLS_EVERY_S)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, usual[1]))
            try:
                self.alarms.clear()
                maps_before = len(self.maps_s)
                await asyncio.sleep(120)
                self.full_disks.append(
                    "not_recording" in self.alarms and len(self.maps_s) > maps_before + 150
                )
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    async def jump_the_clock(self):
        while True:
            await asyncio.sleep(CLOCK_JUMPS_EVERY_S)
            self.clock_error_s = 0.0 if self.clock_error_s else 600.0


def held():
    gc.collect()
    process = psutil.Process()
    return process.num_fds(), len(asyncio.all_tasks()), process.memory_info().rss / 1e6


async def soak(args, folder, witness):
    faults = Faults("all", seed=args.seed, per_packet=0.001, every_s=120)
    with Mosquitto(lambda name: shutil.which(name) or f"/usr/sbin/{name}", folder) as broker:
        async with scanner_on(args.link, args.protocol, witness, faults=faults) as scanner:
            night = Night(broker, args.seed)
            night.loop.wait_for_children()
            witness.watch(scanner)
            settings = Settings(
                device=scanner.address,
                protocol=args.protocol,
                bed="soak",
                broker=str(broker.address),
                data_dir=folder,
                http_port=0,
            )
            source = partial(Source, wall_clock=lambda: wall_clock() + night.clock_error_s)
            with (
                patch("vesica.daemon.equipment.Source", source),
                tqdm(total=args.frames, disable=None) as bar,
            ):
                work = [
                    run_ward(settings),
                    night.subscribe(),
                    night.break_the_broker(),
                    night.fill_the_disk(),
                    night.jump_the_clock(),
                ]
                tasks, holdings = [asyncio.create_task(each) for each in work], []
                while bar.n < args.frames:
                    done, _ = await asyncio.wait(tasks, timeout=5, return_when=asyncio.FIRST_COMPLETED)
                    assert not done, done.pop().result()
                    bar.n = night.scanner_status["frames"]
                    is_calm = night.maps_s and night.loop.time() - night.maps_s[-1] < 0.5
                    if is_calm and bar.n >= (len(holdings) + 1) * args.frames / 10:
                        holdings.append(held())
                        bar.refresh()
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
    return night, holdings


def judge(args, witness, night, holdings, recording):
    numbers, altered = array("q"), 0
    for frame in open_frames(recording):
        numbers.append(witness.number_of(frame))
        altered += not witness.is_exact(frame)
    # The daemon's last status is what its count of losses is compared with.
    counted_until = night.scanner_status["frames"]
    lost = witness.finished_between(-1, numbers[counted_until - 1]) - (counted_until - 1)
    # An outage of one kind that runs into another is timed from the end of the later.
    outages = sorted([*witness.outages_s, *zip(night.broker_away_s, night.broker_back_s, strict=False)])
    maps_s = np.array(night.maps_s)
    waits_s = {"link": [], "broker": []}
    for at, (_, back_s) in enumerate(outages):
        next_map_s = maps_s[min(maps_s.searchsorted(back_s, "right"), len(maps_s) - 1)]
        others = outages[max(at - 2, 0) : at] + outages[at + 1 : at + 3]
        if next_map_s > back_s and not any(
            away_s < next_map_s and back_s < end_s for away_s, end_s in others
        ):
            waits_s["broker" if back_s in night.broker_back_s else "link"].append(next_map_s - back_s)
    (descriptors, tasks, memory_mb), (last_descriptors, last_tasks, last_mb) = holdings[1], holdings[-1]
    repeats, missed = len(numbers) - len(set(numbers)), len(witness.missed(numbers))
    return [
        (f"frames recorded: {len(numbers)}", len(numbers) >= args.frames),
        (f"altered frames accepted: {altered}", altered == 0 or args.protocol == "sciospec"),
        (f"intact frames missing: {missed}; recorded twice: {repeats}", missed == repeats == 0),
        (
            f"frames measured and lost: {lost}; counted, with those due while it was stopped: "
            f"{night.scanner_status['frames_lost']}",
            night.scanner_status["frames_lost"] >= lost,
        ),
        *(
            (
                f"next map after {len(waits)} returns of the {what}: median {np.median(waits):.1f} s, "
                f"longest {max(waits):.1f} s",
                max(waits) <= RESUME_WITHIN_S,
            )
            for what, waits in waits_s.items()
            if waits
        ),
        (
            f"from a fifth of the way to the end: descriptors {descriptors} to {last_descriptors}, "
            f"tasks {tasks} to {last_tasks}, memory {memory_mb:.1f} to {last_mb:.1f} MB",
            last_descriptors <= descriptors and last_tasks <= tasks + 2 and last_mb <= 1.05 * memory_mb,
        ),
        (
            f"full disks that raised the alarm while maps went on: {sum(night.full_disks)} of "
            f"{len(night.full_disks)}",
            all(night.full_disks),
        ),
        (
            f"highest current at a start: {witness.highest_start_a * 1e3:.3f} mA",
            witness.highest_start_a < 1.00001e-3,
        ),
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--link", choices=("pty", "tcp", "ble"), default="pty")
    parser.add_argument("--protocol", choices=("vesica", "sciospec"), default="vesica")
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.basicConfig(level=logging.ERROR)
    # A still person with a steady bladder, so that a missing map can only be the faults' doing.
    person = Person(load_scene("belt"), start_ml=200, fill_ml_per_min=0.01, living=False)
    witness = Witness([person.transfer_ohm(0.4 * k).astype(float) for k in range(997)])
    began_s = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner(loop_factory=FastLoop) as runner:
        with redirect_stdout(None):
            night, holdings = runner.run(soak(args, Path(folder), witness))
        findings = judge(args, witness, night, holdings, Path(folder) / "soak.vesica")
    hours = (night.maps_s[-1] - night.maps_s[0]) / 3600
    print(f"{args.protocol} over {args.link}: {hours:.1f} hours in {time.perf_counter() - began_s:.0f} s")
    for finding, is_met in findings:
        print("  ok    " if is_met else "  MISSED", finding)
    return int(not all(is_met for _, is_met in findings))


if __name__ == "__main__":
    sys.exit(main())
