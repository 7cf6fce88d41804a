import itertools

import pytest
from support.beds import EVENING_S
from support.scripted import MODEL, scripted_frame, use_scripted_tracker

from vesica.messages.commands import command_adapter
from vesica.messages.events import AlarmEvent, Happening
from vesica.messages.state import Alarms, Reading
from vesica.monitor.causes import Equipment
from vesica.monitor.monitor import Monitor


class Script:
    """Drives a monitor a second at a time, and keeps all that it says."""

    def __init__(self):
        self.monitor, self.time_s, self.said = Monitor(MODEL, "bed"), EVENING_S, []
        self.ids = itertools.count()
        self.connect()

    def connect(self, serial="A"):
        self.said += self.monitor.connected(self.time_s, serial, simulated=False)

    def hold(self, seconds, *signal, step_s=1, **more):
        for _ in range(round(seconds / step_s)):
            self.time_s += step_s
            self.said += self.monitor.frame(scripted_frame(self.time_s, *signal, **more))

    def tick(self, seconds=1, **equipment):
        for _ in range(seconds):
            self.time_s += 1
            self.said += self.monitor.tick(self.time_s, Equipment(**equipment))

    def tell(self, command, **fields):
        fields = {"id": str(next(self.ids)), "command": command, **fields}
        reply, outputs = self.monitor.command(self.time_s, command_adapter().validate_python(fields))
        self.said += outputs
        return reply

    def restart(self, after_s=5):
        self.monitor = Monitor(MODEL, "bed", self.monitor.snapshot())
        self.time_s += after_s
        self.connect()

    def last(self, kind):
        return next(output for output in reversed(self.said) if isinstance(output, kind))

    def events(self, kind):
        """The latest revision of each."""
        return list({e.id: e for e in self.said if isinstance(e, Happening) and e.kind == kind}.values())

    def changes(self, alarm):
        return [e.change for e in self.said if isinstance(e, AlarmEvent) and e.alarm == alarm]

    @property
    def alarms(self):
        return {alarm.kind: alarm for alarm in self.last(Alarms).active}

    @property
    def sounding(self):
        return self.last(Alarms).sounding

    @property
    def reading(self):
        return self.last(Reading)

    @property
    def wear(self):
        return self.monitor.wear


@pytest.fixture
def bed(monkeypatch):
    use_scripted_tracker(monkeypatch)
    return Script()
