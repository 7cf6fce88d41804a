"""What every virtual firmware does: take bytes, measure on a schedule, and give packets. It has no I/O."""

import math
from abc import ABC, abstractmethod

from simulators.scanner.subjects import Ohms, Pairs, Replay, Subject

_MOST_AT_ONCE = 6  # injections; a computer that has fallen behind must still hear the host
_MOST_BEHIND_S = 1.0


class Firmware(ABC):
    """Times are seconds on the scanner's own clock."""

    def __init__(
        self, subject: Subject | Replay, serial_number: str, electrodes: int, time_lapse: float
    ) -> None:
        self.subject, self.serial_number, self.time_lapse = subject, serial_number, time_lapse
        self.electrodes = subject.electrodes if isinstance(subject, Replay) else electrodes
        self.battery_percent: int | None = 100
        self.counter_start_ms = 0
        self.outbox: list[bytes] = []
        self.running = False
        self.now_s = self.subject_s = 0.0
        self._pairs: Pairs = ()
        self._period_s = self._injection_due_s = 0.0
        self._injection = 0
        self.boot()

    @abstractmethod
    def boot(self) -> None: ...

    @abstractmethod
    def receive(self, data: bytes) -> None: ...

    @abstractmethod
    def begin_frame(self, ohms: Ohms) -> None: ...

    @abstractmethod
    def inject(self, injection: int, time_s: float) -> None: ...

    @property
    @abstractmethod
    def timeout_s(self) -> float:
        """When `time_out` is next due."""

    @abstractmethod
    def time_out(self) -> None: ...

    @property
    def has_run_out(self) -> bool:
        """Whether a replay's last frame has been sent."""
        return not self._injection and isinstance(self.subject, Replay) and self.subject.has_run_out

    @property
    def next_due_s(self) -> float:
        return min(
            self.timeout_s, self._injection_due_s if self.running and not self.has_run_out else math.inf
        )

    def advance(self, now_s: float) -> None:
        self.now_s = now_s
        self._injection_due_s = max(self._injection_due_s, now_s - _MOST_BEHIND_S)
        if self.timeout_s <= now_s:
            self.time_out()
        for _ in range(_MOST_AT_ONCE):
            if self.next_due_s > now_s:
                break
            if not self._injection:
                self._measure()
            self.inject(self._injection, self._injection_due_s)
            self._injection = (self._injection + 1) % len(self._pairs)
            self._injection_due_s += self._period_s / len(self._pairs)

    def can_inject(self, pairs: Pairs) -> bool:
        if isinstance(self.subject, Replay):
            return pairs == self.subject.injections
        return bool(pairs) and all(a != b and 0 <= min(a, b) <= max(a, b) < self.electrodes for a, b in pairs)

    def run(self, pairs: Pairs, period_s: float) -> None:
        self.running, self._pairs, self._period_s = True, pairs, period_s
        self._injection, self._injection_due_s = 0, self.now_s

    def _measure(self) -> None:
        if isinstance(self.subject, Replay):
            self.subject_s, ohms = self.subject.next_frame()
        else:
            lapsed_s = self.subject_s + self.time_lapse * self._period_s
            self.subject_s = self._injection_due_s if self.time_lapse == 1 else lapsed_s
            ohms = self.subject(self.subject_s, self._pairs)
        self.begin_frame(ohms)
