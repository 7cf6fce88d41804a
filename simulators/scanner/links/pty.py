"""A pseudo-terminal, which a host opens as it would a USB serial port."""

import asyncio
import os
import tempfile
import tty
from contextlib import suppress
from pathlib import Path

from simulators.scanner.links.port import MAX_UNSENT_BYTES, Port, Receiver


class PtyPort(Port):
    def __init__(self, receive: Receiver, renames: bool) -> None:
        super().__init__(receive)
        self.is_connected = False
        self._renames, self._number = renames, 0
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()

    @property
    def path(self) -> Path:
        """A link to the terminal, whose own name the system chooses."""
        return self._folder / f"tty{self._number}"

    async def _open(self) -> None:
        self._folder = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="vesica-")))
        self.address = f"serial:{self._folder / 'tty*' if self._renames else self.path}"
        await self.plug()

    async def plug(self, renamed: bool = False) -> None:
        # Holding the host's end open too keeps ours from failing while no host has it.
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self._number += renamed
        self.path.symlink_to(os.ttyname(self._theirs))
        self._loop.add_reader(self._ours, self._read)
        self.is_connected = True

    async def unplug(self) -> None:
        if self.is_connected:
            self.is_connected = False
            self.path.unlink()
            self._loop.remove_reader(self._ours)
            self._loop.remove_writer(self._ours)
            os.close(self._ours)
            os.close(self._theirs)
            self._unsent.clear()

    def send(self, data: bytes) -> None:
        if self.is_connected and len(self._unsent) < MAX_UNSENT_BYTES:
            self._unsent += data
            if len(self._unsent) == len(data):
                self._write()
                if self._unsent:
                    self._loop.add_writer(self._ours, self._write_more)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._receive(os.read(self._ours, 4096))

    def _write(self) -> None:
        with suppress(BlockingIOError):
            del self._unsent[: os.write(self._ours, self._unsent)]

    def _write_more(self) -> None:
        self._write()
        if not self._unsent:
            self._loop.remove_writer(self._ours)
