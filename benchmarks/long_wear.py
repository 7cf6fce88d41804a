"""Time the commands, a restart and the page on a wear of twelve hours, and on one ten times as long.

Both hold 2.5 frames a second; the long one is the short one's frames over again. It needs Linux, 1.5 GB of
disk and about three minutes. pyEIT's time is that of one `solve`, times the frames.

Example: python benchmarks/long_wear.py
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import aiohttp
import numpy as np
from daemon import RATE_HZ, peak_mb, person, row, running
from map_speed import gauss_newton
from support.beds import Bedside
from tqdm import tqdm

from acquisition.frame import Frame
from acquisition.recording import StoredReading
from simulators.scanner import virtual_scanner
from vesica import load_model, open_frames

FRAMES = round(12 * 3600 * RATE_HZ)
MONITORED_EVERY = 25
CURRENT_A = np.full(16, 2**-10, np.float32)


async def record(folder, frames_ohm, rounds):
    """A wear that goes on until now. To save time the monitor sees every 25th frame, and the disk all."""
    count = rounds * len(frames_ohm)
    async with Bedside(load_model(), folder, start_s=time.time() - count / RATE_HZ) as bedside:
        archive = bedside.bed._archive
        for number in tqdm(range(count), "recording", leave=False, disable=None):
            ohm = frames_ohm[number % len(frames_ohm)]
            if number % MONITORED_EVERY == 0:
                await bedside.frame(ohm, 1 / RATE_HZ)
                reading = [getattr(bedside.bed.reading, name) for name in StoredReading._fields[1:]]
            else:
                bedside.source.time_s += 1 / RATE_HZ
                archive.frame(Frame(bedside.time_s, ohm * CURRENT_A[0], CURRENT_A))
                archive.reading(StoredReading(bedside.time_s, *reading))
            if number % 5000 == 0:
                await archive.written()
        return bedside.bed.recording_path, bedside.bed.status.wear


async def restart(folder, wear):
    """Seconds until the page knows the wear again, and for its trend and its printable diary."""
    async with virtual_scanner(person().potentials_ohm, serial_number="SIM-1") as scanner:
        flags = "--device", scanner.address, "--bed", "bed-1", "--data-dir", folder
        began_s, line = time.perf_counter(), b""
        async with (
            running("-m", "vesica", "run", *flags, "--http-port", 0, "--mqtt-port", 0) as process,
            aiohttp.ClientSession(raise_for_status=True) as browser,
        ):
            while not line.startswith(b"Page: "):
                line = await process.stdout.readuntil()
            api = f"{line.split()[1].decode()}api/beds/bed-1"

            async def get_s(path):
                asked_s = time.perf_counter()
                await (await browser.get(f"{api}/{path}")).read()
                return time.perf_counter() - asked_s

            assert (await (await browser.get(f"{api}/trend?hours=2")).json())["wear"] == wear
            return {
                "A restart, until the page has the wear": (
                    time.perf_counter() - began_s,
                    peak_mb(process.pid),
                ),
                "The page's 24-hour trend": (min([await get_s("trend?hours=24") for _ in range(3)]), None),
                "The page's printable diary": (
                    min([await get_s(f"wears/{wear}/diary") for _ in range(3)]),
                    None,
                ),
            }


def command(*arguments):
    """Its seconds and its most memory."""
    began_s, memory_mb = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-m", "vesica", *map(str, arguments)], **quiet) as process:
        while process.poll() is None:
            with suppress(IndexError):  # it has just ended
                memory_mb = peak_mb(process.pid)
            time.sleep(0.01)
    assert process.returncode == 0, f"vesica {arguments[0]} failed"
    return time.perf_counter() - began_s, memory_mb


def measure(frames_ohm, rounds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, wear = asyncio.run(record(folder, frames_ohm, rounds))
        if rounds == 1:
            size = (
                f"{path.stat().st_size / 43_200 / 1e3:.2f} kB/s, {2 * path.stat().st_size / 1e6:.0f} MB a day"
            )
            row("A recording's growth", size, "", "")
        analysis = command("analyze", path, "--out", folder, "--maps-every", 600)
        began_s = time.perf_counter()
        for _ in open_frames(path).blocks():
            pass
        return time.perf_counter() - began_s, {
            "`vesica analyze`": analysis,
            "`vesica report`": command("report", path, "--out", folder / "diary.html"),
            "`vesica export` to FHIR": command("export", path, "--out", folder / "diary.json"),
            "`vesica export --readings`": command("export", path, "--readings", "--out", folder / "all.csv"),
            **asyncio.run(restart(folder, wear)),
        }


def describe(seconds, memory_mb):
    return (f"{seconds:.1f} s" if seconds >= 1 else f"{1e3 * seconds:.0f} ms") + (
        f", {memory_mb:.0f} MB" if memory_mb else ""
    )


def main():
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    frames_ohm = np.empty((FRAMES, 16, 16), np.float32)
    for number in tqdm(range(FRAMES), "simulating", leave=False, disable=None):
        frames_ohm[number] = person().transfer_ohm(number / RATE_HZ)
    reading_s, short = measure(frames_ohm, 1)
    peer, solve_s = gauss_newton(len(load_model().grid))
    ours, peer_s = short["`vesica analyze`"], reading_s + FRAMES * solve_s
    beside = f"reading them, and {FRAMES:,} of {peer}: {peer_s:.1f} s"
    row("`vesica analyze` on 12 hours", describe(*ours), beside, f"{peer_s / ours[0]:.1f} times faster")
    for work, long in measure(frames_ohm, 10)[1].items():
        ratio = f"{long[0] / short[work][0]:.1f} times"
        row(f"{work}, five days", describe(*long), f"12 hours: {describe(*short[work])}", ratio)


if __name__ == "__main__":
    main()
