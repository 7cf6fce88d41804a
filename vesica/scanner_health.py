"""A few seconds of a scanner's frames, summed up for whoever is setting it up."""

import asyncio
import math
from contextlib import aclosing
from dataclasses import dataclass

import numpy as np

from acquisition.events import Battery, Connected, Disconnected
from acquisition.files import Block
from acquisition.frame import Frame
from acquisition.quality import across_pairs, apart, reciprocity_error
from acquisition.source import Source
from device.scanner import Identity
from reconstruction.tracking.contact import Contacts

LEAST_FRAMES = 4
MOST_FRAMES = 20_000
LOSS_LIMIT = 0.05
RATE_TOLERANCE = 0.1
SIGNAL_TO_NOISE_LIMIT_DB = 30.0
RECIPROCITY_LIMIT = 0.1
_RESOLUTION_NOISE_V = 0.4e-6  # what rounding to 1 µV alone gives a difference


@dataclass(frozen=True)
class Health:
    identity: Identity
    battery_percent: int | None
    frames: int
    lost: int
    bad_packets: int
    rate_hz: float
    set_rate_hz: float
    current_a: float
    noise_v: float
    signal_to_noise_db: float
    reciprocity: float
    clipped: list[int]
    contact_ohm: tuple[float, ...]
    electrodes_off: tuple[int, ...]

    def report(self) -> str:
        battery = "" if self.battery_percent is None else f", battery {self.battery_percent}%"
        reciprocity = f"{self.reciprocity:.1%}" if math.isfinite(self.reciprocity) else "nothing to compare"
        lines = [
            f"Scanner      {self.identity}{battery}",
            f"Rate         {self.rate_hz:.2f} frames/s (set to {self.set_rate_hz:.2f})",
            f"Loss         {self.lost} of {self.frames + self.lost} frames, {self.bad_packets} bad packets",
            f"Current      {self.current_a * 1e3:.3f} mA",
            f"Noise        {self.noise_v * 1e6:.1f} µV, {self.signal_to_noise_db:.0f} dB below the signal",
            f"Reciprocity  {reciprocity}",
            "",
            "Electrode    Contact",
        ]
        for electrode, ohm in enumerate(self.contact_ohm):
            notes = ["off"] * (electrode in self.electrodes_off) + ["clipped"] * (electrode in self.clipped)
            lines.append(f"{electrode:9}  {ohm:7,.0f} Ω  {', '.join(notes)}".rstrip())
        return "\n".join([*lines, "", *(self.problems() or ["No problem was found."])])

    def problems(self) -> list[str]:
        off, clipped = (", ".join(map(str, each)) for each in (self.electrodes_off, self.clipped))
        findings = {
            f"No contact at electrode {off}: check its gel, its lead and the belt's fit.": bool(off),
            f"Clipping at electrode {clipped}: lower the gain or the current.": bool(clipped),
            "Frames are being lost: check the cable, or bring the scanner closer.": (
                self.lost > LOSS_LIMIT * (self.frames + self.lost)
            ),
            "The rate is not the one that was set: check the link and the scanner's clock.": (
                abs(self.rate_hz / self.set_rate_hz - 1) > RATE_TOLERANCE
            ),
            "The signal is noisy: keep still, and check the leads.": (
                self.signal_to_noise_db < SIGNAL_TO_NOISE_LIMIT_DB
            ),
            "Readings change when drive and measurement swap: look for crossed or loose leads.": (
                RECIPROCITY_LIMIT < self.reciprocity < math.inf
            ),
        }
        return [finding for finding, is_so in findings.items() if is_so]


async def measure_health(source: Source, seconds: float) -> Health:
    """Raises OSError if the scanner is not there, or stops."""
    pairs, now_s = np.array(source.setup.injections), asyncio.get_running_loop().time
    contacts = Contacts(pairs, source.setup.electrodes)
    frames: list[Frame] = []
    battery_percent, began_s, lost_before = None, 0.0, 0
    async with aclosing(source.events()) as events:
        async for event in events:
            match event:
                case Disconnected():
                    raise OSError(event.detail)
                case Connected():
                    connected = event
                case Battery():
                    battery_percent = event.percent
                case Frame():
                    if not frames:
                        began_s, lost_before = now_s(), source.counts.damaged
                    frames.append(event)
                    elapsed_s = now_s() - began_s
                    if len(frames) >= (LEAST_FRAMES if elapsed_s >= seconds else MOST_FRAMES):
                        break
    block = Block.of(frames)
    current_a, steady_ohm = float(np.median(block.current_a)), np.median(block.transfer_ohm, axis=0)
    readings_v = across_pairs(block.transfer_ohm, pairs)[:, apart(pairs)] * current_a
    # Second differences leave out drift and most of breathing. They have 6 times the noise's variance.
    noise_v = float(np.median(np.diff(readings_v, 2, axis=0).std(axis=0))) / math.sqrt(6)
    signal_v = float(np.sqrt(np.mean(readings_v**2)))
    contact_ohm, electrodes_off = contacts.measure(steady_ohm)
    return Health(
        identity=connected.identity,
        battery_percent=battery_percent,
        frames=len(frames),
        lost=source.counts.damaged,
        bad_packets=source.counts.bad_packets,
        rate_hz=(len(frames) - 1 + source.counts.damaged - lost_before) / max(elapsed_s, 1e-9),
        set_rate_hz=connected.rate_hz,
        current_a=current_a,
        noise_v=noise_v,
        signal_to_noise_db=20 * math.log10(max(signal_v, 1e-9) / max(noise_v, _RESOLUTION_NOISE_V)),
        reciprocity=reciprocity_error(steady_ohm, pairs),
        clipped=[] if block.clipped is None else np.flatnonzero(block.clipped.any(axis=(0, 1))).tolist(),
        contact_ohm=contact_ohm,
        electrodes_off=electrodes_off,
    )
