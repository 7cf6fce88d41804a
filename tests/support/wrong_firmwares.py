"""Firmwares with one mistake each, of kinds that firmware engineers make, and the clause that each breaks."""

from dataclasses import replace

import numpy as np

from firmware_protocol import framing
from firmware_protocol import messages as wire
from simulators.scanner.native import NativeFirmware

WRONG = {}


def breaks(clause, also=()):
    """`also` names the clauses that cannot pass either, as their tests rest on this one."""

    def register(firmware):
        WRONG[firmware] = clause, set(also)
        return firmware

    return register


class RewritesData(NativeFirmware):
    def send(self, message, token=0):
        super().send(self.rewritten(message) if isinstance(message, wire.Data) else message, token)


@breaks("1.1")
class PrintsDebugText(NativeFirmware):
    def start(self, first_frame):
        self.outbox.append(b"starting\r\n")
        return super().start(first_frame)


@breaks("1.2")
class ForgetsAfterAPause(NativeFirmware):
    last_byte_s = 0

    def receive(self, data):
        if self.now_s - self.last_byte_s > 0.01:
            self.decoder = wire.Decoder()
        self.last_byte_s = self.now_s
        super().receive(data)


@breaks("1.3")
class SkipsTheChecksum(NativeFirmware):
    def receive(self, data):
        for stuffed in data.split(b"\0"):
            if (
                len(stuffed) == 7
                and stuffed[1] == wire.Identify.TYPE
                and not framing.Unpacker().feed(stuffed + b"\0")
            ):
                self.send(self.identity(), stuffed[2])
        super().receive(data)


@breaks("1.4")
class OverflowsItsBuffer(NativeFirmware):
    def receive(self, data):
        super().receive(data[:512])


@breaks("2.1")
class RepliesTwice(NativeFirmware):
    def send(self, message, token=0):
        for _ in range(2 if isinstance(message, wire.Settings) else 1):
            super().send(message, token)


@breaks("2.2")
class IgnoresUnknownTypes(NativeFirmware):
    def send(self, message, token=0):
        if message != wire.Refusal(wire.Why.UNKNOWN_TYPE):
            super().send(message, token)


@breaks("2.3")
class DemandsExactLengths(NativeFirmware):
    def receive(self, data):
        for content in self.decoder.feed(data):
            ((token, request),) = wire.Decoder().messages(framing.pack(content))
            is_padded = isinstance(request, wire.Identify) and len(content) > 2
            self.send(wire.Refusal(wire.Why.MALFORMED) if is_padded else self.answer(request), token)


@breaks("3.1")
class HasNoSerialNumber(NativeFirmware):
    def identity(self):
        return replace(super().identity(), serial_number="")


@breaks("3.2")
class GivesFullScaleInNanovolts(NativeFirmware):
    def identity(self):
        return replace(super().identity(), full_scale_uv=4_000_000_000)


@breaks("3.3")
class GivesBatteryIn256ths(NativeFirmware):
    def status(self):
        return replace(super().status(), battery_percent=200)


@breaks("4.1")
class RoundsTheCurrentUp(NativeFirmware):
    def configure(self, settings):
        reply = super().configure(settings)
        if isinstance(reply, wire.Settings):
            reply = self.settings = replace(reply, current_na=-(-reply.current_na // 10_000) * 10_000)
        return reply


@breaks("4.2")
class ClampsTheGain(NativeFirmware):
    def configure(self, settings):
        return super().configure(replace(settings, gains=tuple(min(gain, 100) for gain in settings.gains)))


@breaks("4.3")
class AppliesHalfASetUp(NativeFirmware):
    def configure(self, settings):
        if self.settings and self.objection(settings) == wire.Why.UNSUPPORTED:
            self.settings = replace(self.settings, current_na=settings.current_na)
        return super().configure(settings)


@breaks("4.4")
class HasAFlatLimit(NativeFirmware):
    def limit_na(self, settings):
        return 1_000_000


@breaks("4.5")
class ReconfiguresWhileRunning(NativeFirmware):
    def configure(self, settings):
        self.running = False
        return super().configure(settings)


@breaks("5.1")
class MeasuresAFrameToCalibrate(NativeFirmware):
    def answer(self, request):
        if isinstance(request, wire.Heartbeat) and self.settings and not (self.running or self.was_started):
            self.send(wire.Data(0, 0, 0, self.settings.current_na, 0, bytes(48)))
        if isinstance(request, wire.Configure | wire.Start) and not self.running:
            self.was_started = isinstance(request, wire.Start)
        return super().answer(request)


@breaks("5.2", also=["5.3", "5.5"])
class CountsFramesFromOne(RewritesData):
    def rewritten(self, data):
        return replace(data, frame=(data.frame + 1) % 2**16)


@breaks("5.3")
class SkipsFrameZero(RewritesData):
    def rewritten(self, data):
        return replace(data, frame=data.frame + (data.frame < self._first_frame))


@breaks("5.4")
class CountsTicksAsMilliseconds(NativeFirmware):
    def counter_ms(self, time_s):
        return super().counter_ms(time_s) * 10 // 8


@breaks("5.5")
class RestartsOnEveryStart(NativeFirmware):
    def start(self, first_frame):
        self.running = False
        return super().start(first_frame)


@breaks("5.6")
class FlushesAfterStop(NativeFirmware):
    def receive(self, data):
        was_running = self.running
        super().receive(data)
        if was_running and not self.running:
            self.inject(0, self.now_s)


@breaks("6.1", also=["6.2"])
class TakesAnyRequestForAHeartbeat(NativeFirmware):
    def answer(self, request):
        self.heard_s = self.now_s
        return super().answer(request)


@breaks("6.1")
class WaitsTooLongForAHeartbeat(NativeFirmware):
    heartbeat_timeout_s = 2.6


@breaks("6.2")
class ResumesByItself(NativeFirmware):
    def answer(self, request):
        if isinstance(request, wire.Heartbeat) and self.errors:
            self.start(self.frame)
        return super().answer(request)


@breaks("7.1", also=["7.2", "7.3"])
class ReportsPeakCurrent(RewritesData):
    def rewritten(self, data):
        return replace(data, current_na=int(data.current_na * 2**0.5))


@breaks("7.2", also=["7.3"])
class SwapsTwoLeads(RewritesData):
    def rewritten(self, data):
        volts = data.microvolts
        return replace(
            data,
            readings=wire.pack_microvolts([*volts[:6], volts[7], volts[6], *volts[8:]]),
            clipped=data.clipped and 0xFFFF,
        )


@breaks("7.2", also=["7.3"])
class SendsMagnitudes(RewritesData):
    def rewritten(self, data):
        return replace(data, readings=wire.pack_microvolts(np.abs(data.microvolts)))


@breaks("7.3")
class LeavesTheGainIn(RewritesData):
    def rewritten(self, data):
        gains = [gain if gain < 100 else 1 for gain in self.settings.gains]
        return replace(data, readings=wire.pack_microvolts(np.multiply(data.microvolts, gains)))


@breaks("7.4")
class ClipsSilently(RewritesData):
    def rewritten(self, data):
        return replace(data, clipped=0)
