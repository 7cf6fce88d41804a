"""A real bed, with its recording, whose frames and clock are in the test's hands."""

import asyncio
import itertools
import json
import shutil

import numpy as np

from acquisition.events import Connected, Disconnected
from acquisition.frame import Frame
from acquisition.source import Counts
from device.errors import Trouble
from device.scanner import Identity
from device.setup import Setup
from vesica.daemon.bed import Bed
from vesica.daemon.settings import BedSettings

EVENING_S = 1_798_840_800.0  # 2027-01-01 22:00 UTC
_ids = itertools.count()


async def until(condition, timeout_s=60):
    """Wait for a condition, and return its value."""
    async with asyncio.timeout(timeout_s):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


class HandSource:
    def __init__(self, model, time_s):
        self.setup = Setup(model.scene.injections)
        self.time_s, self.counts, self.serial_number = time_s, Counts(), None

    def now_s(self):
        return self.time_s

    def not_before(self, time_s):
        self.time_s = max(self.time_s, time_s)


class Bedside:
    """Use it with `async with`. While it is open the bed ticks, as it does in the daemon."""

    def __init__(self, model, data_dir, name="bed-1", start_s=EVENING_S, serial="SIM-1", **settings):
        self.model, self.serial, self.simulated = model, serial, serial.startswith("SIM")
        self.settings = BedSettings(bed=name, data_dir=data_dir, **settings)
        self.source = HandSource(model, start_s)

    @property
    def time_s(self):
        return self.source.time_s

    async def __aenter__(self):
        self.bed = Bed(self.settings, self.model, self.source)
        await self.bed.open(self.settings.bed)
        await self.plug()
        self._ticking = asyncio.create_task(self.bed.keep_ticking())
        return self

    async def __aexit__(self, *_):
        self._ticking.cancel()
        self.bed.close()

    async def plug(self):
        identity = Identity(self.serial, "test", "1", self.simulated, True)
        await self.bed.take(Connected(self.time_s, identity, "hand", 2.5))

    async def unplug(self, for_s=0):
        await self.bed.take(Disconnected(self.time_s, Trouble.LOST, "it was unplugged"))
        self.source.time_s += for_s
        self.bed.tick()

    async def frame(self, transfer_ohm, after_s=10.0):
        self.source.time_s += after_s
        self.source.counts.frames += 1
        current_a = np.full(len(transfer_ohm), 2**-10, np.float32)  # a power of two loses no digit
        await self.bed.take(Frame(self.time_s, transfer_ohm * current_a[:, None], current_a))
        await asyncio.sleep(0)

    async def tell(self, command, **fields):
        return await self.bed.submit(json.dumps({"id": f"test-{next(_ids)}", "command": command, **fields}))

    async def crash_and_restart(self, after_s=20):
        """The new bed finds the files as `kill -9` leaves them: nothing was closed or saved at the end."""
        await self.bed.wears()  # waits for the rows that are on their way
        folder = self.settings.data_dir
        crashed = shutil.copytree(folder, folder.with_name(f"{folder.name}-crashed"))
        await self.__aexit__()
        shutil.rmtree(folder)
        crashed.rename(folder)
        self.source.time_s += after_s
        await self.__aenter__()
