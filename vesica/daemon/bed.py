"""A bed: one scanner, one monitor, one recording and one topic prefix."""

import asyncio
import itertools
import logging
import math
import secrets
from collections.abc import Hashable
from contextlib import AbstractContextManager, aclosing
from pathlib import Path
from typing import cast

from acquisition import events, recording
from acquisition.frame import Frame
from acquisition.source import Source
from reconstruction.model import Model
from reconstruction.tracking.values import Reason
from vesica.daemon.archive import Archive
from vesica.daemon.board import Board, grid_of
from vesica.daemon.equipment import reference_for
from vesica.daemon.feed import Feed
from vesica.daemon.settings import BedSettings, check_bed_name
from vesica.history import History
from vesica.messages.commands import Command, DeleteWear, EndWear, Reply, StartWear, id_of, parse_command
from vesica.messages.events import Entry, Happening, VoidEvent
from vesica.messages.state import Alarms, Grid, Map, Reading, ScannerState, Status, Unmonitored, Wear
from vesica.monitor.causes import Equipment
from vesica.monitor.journal import Output
from vesica.monitor.monitor import Monitor

log = logging.getLogger("vesica")

TICK_S = 1.0
STATUS_EVERY_TICKS = 2
DISK_EVERY_TICKS = 10
EXPIRY_EVERY_TICKS = 3600
RETRY_S = 3.0
REMEMBERED_COMMANDS = 4096


class Bed:
    def __init__(self, settings: BedSettings, model: Model, source: Source) -> None:
        self.settings, self.model, self.source = settings, model, source
        self.name = settings.bed or "unnamed"
        self.run_id = secrets.token_hex(8)
        self.board = Board()
        self.opened = asyncio.Event()
        """Set once the bed has its name, and has taken up its recording."""
        self.broker_problem: str | None = None
        self._reference_ohm = reference_for(settings, model)
        self._monitor = Monitor(model, self.name, reference_ohm=self._reference_ohm)
        self._archive: Archive | None = None
        self._link_problem: str | None = "connecting"
        self._serial: str | None = None
        self._battery_percent: float | None = None
        self._disk_free_mb: float | None = None
        self._last_frame_s: float | None = None
        self._heard_s = -math.inf
        self._stepped_s = 0.0
        self._ticks = 0
        self._audible: set[Hashable] = set()
        self._replies: dict[str, Reply] = {}
        self._probability: object = None
        self._encoded: str | None = None
        self._introduce()

    @property
    def status(self) -> Status:
        return cast(Status, self.board.latest["status"])

    @property
    def grid(self) -> Grid:
        return cast(Grid, self.board.latest["grid"])

    @property
    def alarms(self) -> Alarms:
        return cast(Alarms, self.board.latest["alarms"])

    @property
    def reading(self) -> Reading | None:
        return cast(Reading | None, self.board.latest.get("reading"))

    @property
    def map(self) -> Map | None:
        return cast(Map | None, self.board.latest.get("map"))

    @property
    def recording_path(self) -> Path | None:
        return self._archive.path if self._archive else None

    def subscribe(self) -> AbstractContextManager[Feed]:
        return self.board.subscribe()

    def diary(self) -> list[VoidEvent | Entry]:
        if self._monitor.wearing is None:
            return []
        diary = self._monitor.wearing.state.diary
        return sorted([*diary.voids.values(), *diary.entries.values()], key=lambda event: event.time_s)

    async def trend(self, since_s: float, until_s: float, points: int = 720) -> list[recording.StoredReading]:
        wear = self._monitor.wear
        if self._archive is None or wear is None:
            return []
        return await self._archive.read(
            lambda past: past.trend(max(since_s, wear.started_s), until_s, points)
        )

    async def wears(self) -> list[Wear]:
        return await self._archive.read(History.wears) if self._archive else []

    def set_audible(self, page: Hashable, audible: bool) -> None:
        (self._audible.add if audible else self._audible.discard)(page)
        if self.status.audible_page != bool(self._audible):
            self._post_status()

    async def submit(self, data: bytes | str) -> Reply:
        try:
            return await self.obey(parse_command(data))
        except ValueError as error:
            return self.refusal(id_of(data), str(error))

    async def obey(self, command: Command) -> Reply:
        """The reply comes once the command's effect is on the disk."""
        if isinstance(command, DeleteWear) and command.delete not in [wear.id for wear in await self.wears()]:
            return self._replies.get(command.id) or self.refusal(command.id, "there is no such wear")
        if command.id in self._replies:
            return self._replies[command.id]
        if self._archive is None and command.command not in ("acknowledge", "pause"):
            return self.refusal(command.id, "the bed has no recording yet; connect its scanner first")
        reply, outputs = self._monitor.command(self.source.now_s(), command)
        self._replies[command.id] = reply
        if len(self._replies) > REMEMBERED_COMMANDS:
            del self._replies[next(iter(self._replies))]
        if reply.ok and isinstance(command, StartWear | EndWear) and self.settings.bed and self._link_problem:
            self.source.serial_number = self.settings.serial_number  # the next wear may have another scanner
        self._spread(outputs)
        if self._archive:
            await self._archive.written()
        return reply

    def refusal(self, command_id: str | None, reason: str) -> Reply:
        return self._monitor.journal.make(Reply, self.source.now_s(), id=command_id, ok=False, error=reason)

    def delivered(self, event: Happening) -> None:
        if self._archive:
            self._archive.published(event.id, event.revision)

    async def run(self, alone: bool = True) -> None:
        """Monitor until cancelled. Only a bed that is `alone` and has never had a frame gives up."""
        ticking = asyncio.create_task(self.keep_ticking())
        try:
            while True:
                try:
                    await self._acquire()
                except Exception as error:
                    expected = isinstance(error, OSError | ValueError)
                    if alone and self._last_frame_s is None:
                        raise
                    self._link_down(str(error) if expected else "a fault in Vesica, see its log")
                    if not expected:
                        log.exception("%s: starting again after a fault", self.name)
                await asyncio.sleep(RETRY_S)
        finally:
            ticking.cancel()

    async def open(self, name: str) -> None:
        """Take up the recording of this name, and the wear that it left off in."""
        path = self.settings.data_dir / f"{check_bed_name(name)}.vesica"
        archive = await asyncio.to_thread(Archive, path, lambda: self._monitor.snapshot())
        try:
            self._monitor = Monitor(self.model, name, archive.resumption.snapshot, self._reference_ohm)
        except ValueError:
            archive.close()
            raise ValueError(f"{archive.path} holds a damaged wear; move it away to start anew") from None
        self.name, self._archive = name, archive
        self.source.not_before(archive.resumption.last_time_s)
        if (wear := self._monitor.wear) and wear.serial and not wear.simulated:
            # Ports swap names on a reboot: the next bed's scanner must not pass for this one's.
            self.source.serial_number = self.settings.serial_number or wear.serial
        for event in archive.unpublished():
            self.board.outbox.put(event)
        self._introduce()
        self.opened.set()

    def close(self) -> None:
        archive, self._archive = self._archive, None
        if archive:
            archive.state_changed = True
            archive.close()

    async def take(self, event: events.Event) -> None:
        match event:
            case Frame():
                self._take_frame(event)
            case events.Connected(time_s=time_s, identity=identity):
                if self._archive is None:
                    await self.open(identity.serial_number)
                self._connect(time_s, identity.serial_number, identity.simulated)
            case events.Disconnected(reason=reason, detail=detail):
                replaceable = (
                    reason == "wrong_scanner" and self.settings.bed and not self.settings.serial_number
                )
                self._link_down(detail + ("; end the wear to use that one" if replaceable else ""))
            case events.Battery(percent=percent):
                self._battery_percent = percent
            case events.ClockStep(time_s=time_s, by_s=by_s):
                log.warning("%s: the clock was set forward by %.0f s", self.name, by_s)
                self._stepped_s += by_s
                self._heard_s += by_s
                self._spread(self._monitor.clock_stepped(time_s, by_s))

    def tick(self) -> None:
        if self._archive and self._ticks % DISK_EVERY_TICKS == 0:
            self._disk_free_mb = self._archive.free_mb()
        equipment = Equipment(
            self._scanner_problem(),
            self.broker_problem,
            self._archive.problem if self._archive else None,
            self._battery_percent,
            self._disk_free_mb,
        )
        self._spread(self._monitor.tick(self.source.now_s(), equipment))
        if equipment.scanner_problem and not self.model.scene.has_person:
            self._post_map(self.source.now_s(), Unmonitored.NO_SCANNER)
        if self._ticks % STATUS_EVERY_TICKS == 0:
            self._post_status()
        self._ticks += 1

    async def expire(self) -> None:
        """Delete what is older than `keep_days`. A clock that jumps must not age anything."""
        if self.settings.keep_days is None or self._archive is None:
            return
        before_s = self.source.now_s() - self._stepped_s - 86400 * self.settings.keep_days
        self._archive.delete_unowned(before_s)
        for wear in await self.wears():
            if wear.ended_s is not None and wear.ended_s < before_s:
                await self.obey(DeleteWear(id=f"expire-{wear.id}", delete=wear.id))

    async def _acquire(self) -> None:
        if self._archive is None and self.settings.bed:
            await self.open(self.settings.bed)
        async with aclosing(self.source.events()) as stream:
            async for event in stream:
                await self.take(event)

    async def keep_ticking(self) -> None:
        for count in itertools.count():
            await asyncio.sleep(TICK_S)
            try:
                self.tick()
                if count % EXPIRY_EVERY_TICKS == 0:
                    await self.expire()
            except Exception:
                log.exception("%s: a fault while reviewing the alarms", self.name)

    def _take_frame(self, frame: Frame) -> None:
        if self._archive:
            self._archive.frame(frame)  # should the monitor fail on it, the tick that follows commits it
        outputs = self._monitor.frame(frame)
        self._link_problem, self._last_frame_s, self._heard_s = None, frame.time_s, frame.time_s
        if not self.model.scene.has_person:
            self._post_map(frame.time_s)
        self._spread(outputs)
        if not self.status.scanner.connected:
            self.tick()
            self._post_status()

    def _connect(self, time_s: float, serial: str, simulated: bool) -> None:
        log.info("%s: connected to %sscanner %s", self.name, "simulated " if simulated else "", serial)
        self._serial = serial
        if self._archive:
            setup = self.source.setup
            since_s = max(time_s - 1, self._last_frame_s or 0, self._archive.resumption.last_time_s) + 1e-5
            injections = [list(pair) for pair in setup.injections]
            self._archive.source(recording.Source(since_s, serial, simulated, setup.frequency_hz, injections))
        self._spread(self._monitor.connected(self.source.now_s(), serial, simulated))
        if self.grid.simulated != simulated:
            self._introduce()

    def _link_down(self, problem: str) -> None:
        if problem != self._link_problem:
            log.warning("%s: waiting for the scanner: %s", self.name, problem)
        self._link_problem, self._battery_percent = problem, None
        self.tick()
        self._post_status()

    def _scanner_problem(self) -> str | None:
        """A link is alive only while frames come. One that connects and fails over and over is not."""
        silent = self.source.now_s() - self._heard_s > 3 + 2 / self.settings.rate_hz
        return self._link_problem or ("it sends no frames" if silent else None)

    def _spread(self, outputs: list[Output]) -> None:
        for output in outputs:
            if not isinstance(output, Wear):
                self.board.post(output)
            if isinstance(output, Reading):
                self._post_map(output.time_s, output.reason, seq=output.seq)
        if self._monitor.wear is not self.status.current_wear:
            self._post_status()
        if self._archive:
            self._archive.store(self.source.now_s(), outputs)
            asyncio.get_running_loop().call_soon(self._archive.commit)  # behind the publisher's turn

    def _post_map(self, time_s: float, reason: Reason | Unmonitored | None = None, **stamp: int) -> None:
        probability = None if reason else self._monitor.probability()
        if probability is not self._probability:  # a tracker gives the same array until it thinks again
            self._probability = probability
            self._encoded = None if probability is None else Map.encode(probability)
        self.board.post(
            self._monitor.journal.make(
                Map, time_s, grid=self.grid.id, probability=self._encoded, reason=reason, **stamp
            )
        )

    def _post_status(self) -> None:
        problem, counts, archive = self._scanner_problem(), self.source.counts, self._archive
        scanner = ScannerState(
            connected=problem is None,
            problem=problem,
            serial=self._serial,
            battery_percent=self._battery_percent,
            last_frame_s=self._last_frame_s,
            frames=counts.frames,
            frames_lost=counts.damaged + counts.offline,
        )
        status = self._monitor.journal.make(
            Status,
            self.source.now_s(),
            online=True,
            daemon=self.run_id,
            scanner=scanner,
            current_wear=self._monitor.wear,
            recording=archive is not None and archive.problem is None,
            frames_unrecorded=archive.frames_dropped if archive else 0,
            audible_page=bool(self._audible),
            accepts_commands=self.settings.mqtt_commands,
        )
        self.board.post(status)

    def _introduce(self) -> None:
        time_s, journal = self.source.now_s(), self._monitor.journal
        stamp = {"bed": self.name, "time_s": time_s, "simulated": journal.simulated}
        self.board.post(grid_of(self.model).model_copy(update=stamp))
        self._post_status()
        self.board.post(self._monitor.panel.describe(time_s))
