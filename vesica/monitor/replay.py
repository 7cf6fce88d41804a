"""The monitor over a file instead of a scanner."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from acquisition.files import FrameFile, open_frames
from acquisition.files.opening import format_of
from acquisition.frame import Frame
from vesica.history import History
from vesica.messages.base import explain
from vesica.messages.commands import Command, ConfirmPerson, Correct, EndWear, Enter, SetLimits, StartWear
from vesica.messages.events import Entry, WearEvent
from vesica.messages.state import Wear
from vesica.monitor.journal import Output, make_id
from vesica.monitor.monitor import Monitor


@dataclass
class _Script:
    """What staff did, and when."""

    commands: list[tuple[float, Command]] = field(default_factory=list)
    same_person_s: list[tuple[float, float]] = field(default_factory=list)
    """The spans in which the monitor's question is answered with yes."""


class Replay:
    """Iterating yields each frame with what the monitor made of it: its reading, and any events.

    Between two frames `monitor.probability()` is the map. A recording's wears, limits and entries are played
    as they stand after all corrections. Any other file is one wear with the default limits.
    """

    def __init__(
        self,
        path: Path,
        monitor: Monitor,
        same_person: bool = False,
        dated: Callable[[FrameFile], FrameFile] = lambda file: file,
    ) -> None:
        self.file = dated(open_frames(path, injections=monitor.model.scene.injections))
        self.monitor = monitor
        monitor.model.check_pattern(self.file.injections, self.file.electrodes)
        self._script = (
            _script_of_recording(path) if format_of(path) == "recording" else _script_of_marks(self.file)
        )
        if same_person:
            self._script.same_person_s = [(-math.inf, math.inf)]

    def __iter__(self) -> Iterator[tuple[Frame, list[Output]]]:
        monitor = self.monitor
        due = deque(sorted(self._script.commands, key=lambda command: command[0]))
        outputs: list[Output] | None = None
        for frame in self.file:
            time_s = frame.time_s
            outputs = monitor.connected(time_s, "file", self.file.simulated) if outputs is None else []
            while due and due[0][0] <= time_s:
                outputs += self._obey(time_s, due.popleft()[1])
            outputs += monitor.frame(frame)
            if monitor.asking and any(a <= time_s < b for a, b in self._script.same_person_s):
                outputs += self._obey(time_s, ConfirmPerson(id="same", same=True))
            yield frame, outputs

    def _obey(self, time_s: float, command: Command) -> list[Output]:
        if isinstance(command, Correct):  # it names the entry's command, as the entry's id is not known ahead
            command = command.model_copy(update={"entry": make_id(self.monitor.journal.wear, command.entry)})
        reply, outputs = self.monitor.command(time_s, command)
        if not reply.ok:
            raise ValueError(f"{self.file.name}: the entry before {time_s:.0f} s is refused: {reply.error}")
        return outputs


def _script_of_marks(file: FrameFile) -> _Script:
    script = _Script([(-math.inf, StartWear(id="start"))])
    for number, mark in enumerate(file.marks):
        try:
            enter = Enter(id=f"mark-{number}", kind=mark.kind, ml=mark.ml, time_s=mark.time_s)
        except ValidationError as error:
            raise ValueError(f"{file.name}: mark {number} is refused: {explain(error)}") from None
        script.commands.append((mark.time_s, enter))
    return script


def _script_of_recording(path: Path) -> _Script:
    script = _Script()
    with History(path) as history:
        for wear in history.wears():
            ended_s = math.inf if wear.ended_s is None else wear.ended_s
            script.commands += _commands_of(wear, history.events(wear.id))
            script.commands.append((ended_s, EndWear(id="end")))
            script.same_person_s.append((wear.started_s, wear.unconfirmed_since_s or ended_s))
    return script


def _commands_of(wear: Wear, events: Iterable[object]) -> Iterator[tuple[float, Command]]:
    start = StartWear(id=wear.id, child=wear.child, indwelling_catheter=wear.indwelling_catheter)
    yield wear.started_s, start
    for event in events:
        if isinstance(event, WearEvent) and event.limits:
            yield event.time_s, SetLimits(id=event.id, **dict(event.limits))
        elif isinstance(event, Entry) and not event.withdrawn:
            due_s = min(max(event.time_s, wear.started_s), wear.ended_s or math.inf)
            yield (
                due_s,
                Enter(id=event.id, kind=event.kind, ml=event.ml, text=event.text, time_s=event.time_s),
            )
            if event.confirmed:
                yield due_s, Correct(id=event.id, entry=event.id, confirmed=True)
