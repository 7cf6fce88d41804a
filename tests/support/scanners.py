"""Virtual scanners for tests, and a witness on the scanner's side that knows what a host should have got."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import numpy as np
from support.fast_loop import FastLoop, wall_clock

from acquisition.frame import Frame
from acquisition.source import Source
from device.setup import Setup
from firmware_protocol import messages, sciospec
from simulators.scanner import resistor_phantom, virtual_scanner
from simulators.scanner.native import NativeFirmware

ADJACENT = tuple((k, (k + 1) % 16) for k in range(16))
SETUP = Setup(ADJACENT)
PHANTOM_OHM = resistor_phantom(0, ADJACENT)
ROUTES = [("pty", "vesica"), ("tcp", "vesica"), ("ble", "vesica"), ("pty", "sciospec"), ("tcp", "sciospec")]


@asynccontextmanager
async def scanner_on(link="pty", protocol="vesica", subject=resistor_phantom, **options):
    async with virtual_scanner(subject, link, protocol, **options) as scanner:
        if link == "ble" and isinstance(loop := asyncio.get_running_loop(), FastLoop):
            loop.wait_for_children()
        yield scanner


class Host:
    """Takes a source's events, and keeps them."""

    def __init__(self, source, events):
        self.source, self.events, self._coming = source, [], events

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def next(self, kind, within_s=30):
        async with asyncio.timeout(within_s):
            async for event in self._coming:
                self.events.append(event)
                if isinstance(event, kind):
                    return event
        raise AssertionError("the source ended")

    async def frames(self, count):
        return [await self.next(Frame) for _ in range(count)]


@asynccontextmanager
async def host_of(address, protocol="vesica", setup=SETUP, **options):
    source = Source(address, setup, protocol, **{"wall_clock": wall_clock} | options)
    async with aclosing(source.events()) as events:
        yield Host(source, events)


class Witness:
    """A subject that writes each frame's number into its offsets, and then watches the wire."""

    UNFINISHED, SPOILT, INTACT = range(3)

    def __init__(self, frames_ohm=(PHANTOM_OHM,)):
        self._frames_ohm = [ohm - ohm.mean(axis=1, keepdims=True) for ohm in frames_ohm]
        self._measured = 0
        self.fates = bytearray()
        self.outages_s = []
        """When each began and ended."""
        self.highest_start_a = 0.0
        self._is_whole = self._has_host = self._follows_damage = False
        self._parts = self._unheard = 0

    def __call__(self, time_s, injections):
        self._measured += 1
        return self.ohm(self._measured - 1)

    def ohm(self, number):
        offsets = np.resize([number % 500, number // 500], 16)
        return self._frames_ohm[number % len(self._frames_ohm)] + offsets[:, None]

    def number_of(self, frame):
        """The median over injections shrugs off what a link without a checksum does to one."""
        low, high = np.median(frame.transfer_ohm.mean(axis=1).reshape(-1, 2), axis=0).round()
        return int(low + 500 * high)

    def is_exact(self, frame):
        return np.abs(frame.voltages - 1e-3 * self.ohm(self.number_of(frame))).max() < 0.7e-6

    def watch(self, scanner):
        firmware, now = scanner.firmware, asyncio.get_running_loop().time
        self._is_native = isinstance(firmware, NativeFirmware)
        scanner.tap = lambda packet, sent: self._sent(packet, sent, scanner.port.is_connected)

        def started(*_):
            current_a = firmware.settings.current_na / 1e9 if self._is_native else firmware.current_a
            self.highest_start_a, self._has_host = max(self.highest_start_a, current_a), True

        _also(firmware, "run", started)
        _also(scanner, "stall", lambda seconds: self.outages_s.append((now(), now() + seconds)))
        _also(scanner, "reboot", lambda: self.outages_s.append((now(), now())))
        _also(scanner, "unplug", lambda: self.outages_s.append((now(), np.inf)))
        _also(scanner, "plug", lambda **_: self.outages_s.append((self.outages_s.pop()[0], now())))

    def _sent(self, packet, sent, is_connected):
        # A host that has lost its link, or heard nothing for two seconds, is not there to receive.
        self._unheard = 0 if sent else self._unheard + 1
        self._has_host &= is_connected and self._unheard < (80 if self._is_native else 160)
        if self._is_native:
            ((_, data),) = messages.Decoder().messages(packet)
            is_data, parts = isinstance(data, messages.Data), 16
            is_first = is_data and data.injection == 0
            is_intact = sent.endswith(packet) and sent.count(packet) == 1
        else:  # with nothing to mark where a message starts, damage can take the next one along
            data = sciospec.Data.of(sciospec.Message(packet[0], packet[2:-1]))
            is_data, parts = data is not None, 32
            is_first = is_data and (data.pair[0], data.group) == (1, 1)
            is_intact, self._follows_damage = sent == packet and not self._follows_damage, sent != packet
        if is_first:
            self.fates.append(self.UNFINISHED)
            self._is_whole, self._parts = True, 0
        self._is_whole &= self._has_host and (is_intact or (self._is_native and not is_data))
        self._parts += is_data
        if is_data and self._parts == parts:
            self.fates[-1] = self.INTACT if self._is_whole else self.SPOILT

    def missed(self, numbers):
        """The intact frames that are not among those received."""
        intact = np.flatnonzero(np.frombuffer(bytes(self.fates[: max(numbers)]), np.uint8) == self.INTACT)
        return np.setdiff1d(intact, numbers).tolist()

    def finished_between(self, earlier, later):
        return later - earlier - 1 - self.fates.count(self.UNFINISHED, earlier + 1, later)

    def recoveries_s(self, arrivals_s):
        """From each return of the link to the next frame."""
        arrivals_s = np.asarray(arrivals_s)
        backs_s = np.array([back_s for _, back_s in self.outages_s if back_s < arrivals_s[-1]])
        return arrivals_s[arrivals_s.searchsorted(backs_s, "right")] - backs_s


def _also(owner, name, observe):
    method = getattr(owner, name)

    def observed(*args, **options):
        observe(*args, **options)
        return method(*args, **options)

    setattr(owner, name, observed)
