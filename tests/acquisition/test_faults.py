"""Each seeded fault, on each link and protocol, judged by a witness on the scanner's side."""

import asyncio
import gc
from itertools import pairwise

import numpy as np
import psutil
import pytest
from support.fast_loop import fast, wall_clock
from support.scanners import ROUTES, Witness, host_of, scanner_on

from acquisition.events import Connected, Loss
from acquisition.frame import Frame
from simulators.scanner import Faults
from simulators.scanner.faults import KINDS, OF_BYTES, OUTAGES


@pytest.mark.parametrize("kind", [*KINDS, "all"])
@pytest.mark.parametrize(("link", "protocol"), ROUTES)
@fast
async def test_frames_survive(link, protocol, kind, program):
    if link == "ble":
        program("dbus-daemon")
    witness, arrivals_s = Witness(), []
    faults = Faults(kind, seed=len(kind), per_packet=0.02 if protocol == "vesica" else 0.01, every_s=12)
    async with scanner_on(link, protocol, witness, faults=faults) as scanner:
        witness.watch(scanner)
        async with host_of(scanner.address, protocol) as host:
            for _ in range(150 if kind == "all" else 60):
                frame = await host.next(Frame)
                arrivals_s.append(asyncio.get_running_loop().time())
                assert abs(frame.time_s - wall_clock()) < 0.1

    frames, counts = host.all(Frame), host.source.counts
    numbers = [witness.number_of(frame) for frame in frames]
    assert numbers == sorted(set(numbers))
    assert not witness.missed(numbers)
    assert all(later.time_s > earlier.time_s for earlier, later in pairwise(frames))
    if protocol == "vesica" or kind not in ("flip", "all"):  # only a checksum shows a flipped bit
        assert all(map(witness.is_exact, frames))
    assert sum(loss.frames for loss in host.all(Loss)) == counts.damaged + counts.offline
    lost = witness.finished_between(-1, numbers[-1]) - (len(numbers) - 1)
    if counts.connections == 1:
        assert (counts.damaged, counts.offline) == (lost, 0)
    else:
        assert counts.damaged + counts.offline >= lost
    assert witness.highest_start_a < 1.000001e-3
    if kind in OUTAGES:
        assert 0 < witness.recoveries_s(arrivals_s).max() < 5
    elif kind in ("flip", "lose", "double"):
        assert counts.damaged or protocol == "sciospec"
    elif kind not in (*OF_BYTES, "all") or kind == "split":
        assert numbers == list(range(60))
        assert np.diff([frame.time_s for frame in frames]) == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize(("link", "protocol"), ROUTES)
@fast
async def test_reconnecting_leaks_nothing(link, protocol, program):
    if link == "ble":
        program("dbus-daemon")

    async def held_after(reconnections):
        for _ in range(reconnections):
            await scanner.unplug()
            await scanner.plug()
            await host.next(Connected)
            await host.next(Frame)
        return psutil.Process().num_fds(), len(asyncio.all_tasks())

    gc.collect()
    async with scanner_on(link, protocol) as scanner, host_of(scanner.address, protocol) as host:
        await host.next(Frame)
        descriptors, tasks = await held_after(2)
        later_descriptors, later_tasks = await held_after(15)
    assert later_descriptors <= descriptors
    assert later_tasks == tasks
