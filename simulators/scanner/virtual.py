"""A virtual firmware on a real link, with a clock and faults."""

import asyncio
import math
import re
import secrets
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from simulators.scanner.faults import Faults
from simulators.scanner.firmware import Firmware
from simulators.scanner.links import Port, make_port
from simulators.scanner.native import NativeFirmware
from simulators.scanner.sciospec import SciospecFirmware, short_serial_number
from simulators.scanner.subjects import Replay, Subject

FIRMWARES: dict[str, type[Firmware]] = {"vesica": NativeFirmware, "sciospec": SciospecFirmware}
_SPLIT_PAUSE_S = 0.002


class VirtualScanner:
    port: Port

    def __init__(self, firmware: Firmware, faults: Faults) -> None:
        self.firmware, self.faults = firmware, faults
        self.serial_number = firmware.serial_number
        self.tap: Callable[[bytes, bytes], None] | None = None
        """Is given each packet that the firmware sends, and the bytes that go out for it."""
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = self._loop.create_future()
        self._origin_s = self._loop.time()
        self._stalled_until_s = 0.0
        self._pieces: deque[bytes] = deque()
        self._timer: asyncio.TimerHandle | None = None
        firmware.counter_start_ms = faults.counter_start_ms

    @property
    def address(self) -> str:
        return self.port.address

    async def ended(self) -> None:
        """Wait until a replay has run out. Raise whatever the subject raised."""
        await asyncio.shield(self._ended)

    async def unplug(self) -> None:
        self._pieces.clear()
        await self.port.unplug()

    async def plug(self, renamed: bool = False) -> None:
        await self.port.plug(renamed)

    def stall(self, seconds: float) -> None:
        """Lose every byte, both ways, with no error."""
        self._stalled_until_s = self._loop.time() + seconds

    def reboot(self) -> None:
        self._turn(self.firmware.boot)

    def receive(self, data: bytes) -> None:
        if not self._is_stalled:
            self._turn(lambda: self.firmware.receive(b"".join(self.faults.spoil(data))))

    def switch_off(self) -> None:
        self.stall(math.inf)
        if self._timer:
            self._timer.cancel()
        if self._ended.done():
            self._ended.result()

    async def suffer_outages(self) -> None:
        while outage := self.faults.next_outage():
            wait_s, kind, duration_s = outage
            await asyncio.sleep(wait_s)
            if kind == "reboot":
                self.reboot()
            elif kind == "stall":
                self.stall(duration_s)
                await asyncio.sleep(duration_s)
            else:
                await self.unplug()
                await asyncio.sleep(duration_s)
                await self.plug(renamed=kind == "rename")

    @property
    def _is_stalled(self) -> bool:
        return self._loop.time() < self._stalled_until_s

    def _turn(self, action: Callable[[], None] = lambda: None) -> None:
        firmware = self.firmware
        firmware.now_s = (self._loop.time() - self._origin_s) * self.faults.clock_rate
        try:
            action()
            firmware.advance(firmware.now_s)
        except Exception as error:  # in a callback, nobody else would see it
            firmware.running = False
            if not self._ended.done():
                self._ended.set_exception(error)
        if firmware.has_run_out and not self._ended.done():
            self._ended.set_result(None)
        self._send()
        if self._timer:
            self._timer.cancel()
        due_s = self._origin_s + firmware.next_due_s / self.faults.clock_rate
        if self._pieces:
            due_s = min(due_s, self._loop.time() + _SPLIT_PAUSE_S)
        self._timer = self._loop.call_at(due_s + 1e-6, self._turn) if due_s < math.inf else None

    def _send(self) -> None:
        """Send all that is waiting, up to the first split."""
        is_heard = self.port.is_connected and not self._is_stalled
        for packet in self.firmware.outbox:
            first, *rest = self.faults.spoil(packet) if is_heard else [b""]
            self._pieces.extend([(self._pieces.pop() if self._pieces else b"") + first, *rest])
            if self.tap:
                self.tap(packet, b"".join([first, *rest]))
        self.firmware.outbox.clear()
        if self._pieces and (piece := self._pieces.popleft()):
            self.port.send(piece)


@asynccontextmanager
async def virtual_scanner(
    subject: Subject | Replay,
    link: str = "pty",
    protocol: str | type[Firmware] = "vesica",
    *,
    serial_number: str | None = None,
    electrodes: int = 16,
    time_lapse: float = 1.0,
    port: int = 0,
    faults: Faults | None = None,
) -> AsyncIterator[VirtualScanner]:
    """`protocol` is a name or a firmware's class. `port` is for TCP, where 0 takes any free one."""
    kind = FIRMWARES[protocol] if isinstance(protocol, str) else protocol
    serial_number = serial_number or f"SIM-{secrets.token_hex(3).upper()}"
    if not re.fullmatch(r"[A-Za-z0-9-]{1,24}", serial_number):
        raise ValueError(f"a serial number is 1 to 24 letters, digits and hyphens, not {serial_number!r}")
    if not 1 <= time_lapse <= 10_000:
        raise ValueError(f"the time-lapse must be from 1 to 10000, not {time_lapse:g}")
    if issubclass(kind, SciospecFirmware):
        if link == "ble" or time_lapse != 1:
            raise ValueError("a Sciospec has neither Bluetooth nor a time-lapse; use the protocol vesica")
        serial_number = short_serial_number(serial_number)
    scanner = VirtualScanner(kind(subject, serial_number, electrodes, time_lapse), faults or Faults())
    scanner.firmware.outbox.clear()  # nobody heard it boot
    async with make_port(
        link, scanner.receive, serial_number, port, "rename" in scanner.faults.kinds
    ) as opened:
        scanner.port = opened
        outages = asyncio.create_task(scanner.suffer_outages())
        try:
            yield scanner
        finally:
            outages.cancel()
            await asyncio.wait([outages])
            scanner.switch_off()
