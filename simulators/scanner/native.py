"""A virtual firmware for Vesica's own protocol. It is also the specification's reference."""

import math

import numpy as np

from firmware_protocol import messages as wire
from firmware_protocol.messages import AppliedPart, Errors, Message, Refusal, State, Traits, Why
from simulators.scanner.firmware import Firmware
from simulators.scanner.subjects import Ohms, Replay

FULL_SCALE_UV = 2**23 - 1
COMPLIANCE_V = 8.0
"""The most that the source can drive. Through a bad contact it delivers less current than was set."""
_LIMIT_NA_PER_HZ: dict[int, int] = {AppliedPart.CF: 10, AppliedPart.BF: 100, AppliedPart.NOBODY: 10_000}


class NativeFirmware(Firmware):
    heartbeat_timeout_s = wire.HEARTBEAT_TIMEOUT_S
    current_error = 1.0
    """The true current as a multiple of the one that was set."""

    def boot(self) -> None:
        self.running = False
        self.settings: wire.Settings | None = None
        self.errors = Errors(0)
        self.frame = self._first_frame = 0
        self.heard_s = self._booted_s = self.now_s
        self.decoder = wire.Decoder()
        self.send(self.status())

    def send(self, message: Message, token: int = wire.UNPROMPTED) -> None:
        self.outbox.append(wire.encode(message, token))

    def receive(self, data: bytes) -> None:
        for token, request in self.decoder.messages(data):
            self.send(self.answer(request), token)

    def answer(self, request: Message) -> Message:
        match request:
            case wire.Identify():
                return self.identity()
            case wire.Configure():
                return self.configure(wire.Settings(**vars(request)))
            case wire.ReadBack():
                return self.settings or Refusal(Why.NOT_CONFIGURED)
            case wire.Start():
                return self.start(request.first_frame)
            case wire.Stop():
                self.running = False
                return self.status()
            case wire.Heartbeat():
                self.heard_s = self.now_s
                return self.status()
        return Refusal(request.why if isinstance(request, wire.Unreadable) else Why.UNKNOWN_TYPE)

    def identity(self) -> wire.Identity:
        return wire.Identity(
            *wire.VERSION,
            traits=Traits.SIMULATED | Traits.TIME_LAPSE * self._keeps_subject_time,
            channels=self.electrodes,
            max_injections=64,
            max_injections_per_s=16_000,
            max_current_na=10_000_000,
            min_frequency_hz=1_000,
            max_frequency_hz=1_000_000,
            full_scale_uv=FULL_SCALE_UV,
            serial_number=self.serial_number,
            model="Virtual scanner",
            firmware="1.0",
        )

    def status(self) -> wire.Status:
        state = State.CONFIGURED * (self.settings is not None) | State.RUNNING * self.running
        battery = wire.NO_BATTERY if self.battery_percent is None else self.battery_percent
        return wire.Status(state, self.errors, battery, self.counter_ms(self.now_s))

    def configure(self, settings: wire.Settings) -> Message:
        if why := self.objection(settings):
            return Refusal(why)
        self.settings = settings
        return settings

    def objection(self, settings: wire.Settings) -> Why | None:
        able = self.identity()
        if self.running:
            return Why.RUNNING
        if settings.applied_part not in tuple(AppliedPart):
            return Why.UNSUPPORTED
        if settings.current_na > self.limit_na(settings):
            return Why.OVER_LIMIT
        is_supported = (
            self.can_inject(settings.injections)
            and max(map(max, settings.injections)) < len(settings.gains) <= able.channels
            and all(1 <= gain <= 100 for gain in settings.gains)
            and len(settings.injections) <= able.max_injections
            and len(settings.injections) * 1e6 / able.max_injections_per_s <= settings.frame_period_us <= 10e6
            and 0 < settings.current_na <= able.max_current_na
            and able.min_frequency_hz <= settings.frequency_hz <= able.max_frequency_hz
        )
        return None if is_supported else Why.UNSUPPORTED

    def limit_na(self, settings: wire.Settings) -> int:
        """Worked out apart from the host's limit: each guards against a mistake in the other."""
        return min(_LIMIT_NA_PER_HZ[settings.applied_part] * max(settings.frequency_hz, 1000), 10_000_000)

    def start(self, first_frame: int) -> Message:
        if self.settings is None:
            return Refusal(Why.NOT_CONFIGURED)
        if self.errors & ~Errors.HEARTBEAT_LOST:
            return Refusal(Why.FAULT)
        if self.running:  # a repeat whose first reply was lost changes nothing
            return self.status() if first_frame == self._first_frame else Refusal(Why.RUNNING)
        self.frame = self._first_frame = first_frame
        self.heard_s, self.errors = self.now_s, Errors(0)
        self.run(self.settings.injections, self.settings.frame_period_us / 1e6)
        return self.status()

    def halt(self, error: Errors) -> None:
        self.running = False
        self.errors |= error
        self.send(self.status())

    @property
    def timeout_s(self) -> float:
        return self.heard_s + self.heartbeat_timeout_s if self.running else math.inf

    def time_out(self) -> None:
        self.halt(Errors.HEARTBEAT_LOST)

    def begin_frame(self, ohms: Ohms) -> None:
        assert self.settings
        ohms = np.asarray(ohms, np.float64)[:, : len(self.settings.gains)]
        span_ohm = np.maximum(np.ptp(ohms, axis=1), 1e-9)
        wanted_na = self.settings.current_na * self.current_error
        currents_na = np.floor(np.minimum(wanted_na, COMPLIANCE_V * 1e9 / span_ohm))
        microvolts = np.rint(ohms * currents_na[:, None] / 1e3)
        ranges_uv = FULL_SCALE_UV // np.array(self.settings.gains)
        flags = np.packbits(np.abs(microvolts) > ranges_uv, axis=1, bitorder="little")
        self._currents_na = currents_na.astype(int).tolist()
        self._clipped = [int.from_bytes(row.tobytes(), "little") for row in flags]
        self._readings = wire.pack_microvolts(microvolts.clip(-ranges_uv, ranges_uv))

    def inject(self, injection: int, time_s: float) -> None:
        assert self.settings
        current_na, time_ms = self._currents_na[injection], self.counter_ms(time_s)
        size = wire.READING_BYTES * len(self.settings.gains)
        readings = self._readings[injection * size : (injection + 1) * size]
        self.send(wire.Data(self.frame, injection, time_ms, current_na, self._clipped[injection], readings))
        if injection == len(self.settings.injections) - 1:
            self.frame = (self.frame + 1) % wire.FRAME_NUMBERS
        if current_na > 1.1 * self.limit_na(self.settings):
            self.halt(Errors.OVERCURRENT)

    def counter_ms(self, time_s: float) -> int:
        seconds = self.subject_s if self._keeps_subject_time else time_s - self._booted_s
        return (self.counter_start_ms + round(seconds * 1e3)) % 2**32

    @property
    def _keeps_subject_time(self) -> bool:
        return self.time_lapse != 1 or isinstance(self.subject, Replay)
