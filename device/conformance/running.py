"""Clauses 5 to 7: runs, the heartbeat, and values on the resistor phantom."""

from dataclasses import replace
from itertools import accumulate
from statistics import linear_regression, median

from device.conformance.probe import ADJACENT, USUAL, USUAL_PERIOD_S, Probe, require
from firmware_protocol import messages as wire
from firmware_protocol.messages import Errors, State, Traits, Why

RING_OHM = (47, *(22,) * 15)
"""From each node of the phantom's ring to the next. The odd one shows a mirrored or turned set of leads."""
LEAD_OHM = 100
_LINK_DELAY_S = 0.25
_MIXED = ((0, 8), (3, 4), (15, 2), (10, 5), *ADJACENT[4:])


async def waits_for_start(probe: Probe) -> None:
    await probe.ask(USUAL, wire.Settings)
    await probe.keep_alive(0.8)
    require(not probe.data, "it measured without a Start")


async def numbers_its_data(probe: Probe) -> None:
    _require_sequence(await probe.measure(3, first_frame=1234), 1234)


async def wraps_frame_numbers(probe: Probe) -> None:
    _require_sequence(await probe.measure(3, first_frame=65534), 65534)


def _require_sequence(data: list[wire.Data], first_frame: int) -> None:
    for at, packet in enumerate(data):
        got, due = (packet.frame, packet.injection), ((first_frame + at // 16) % wire.FRAME_NUMBERS, at % 16)
        require(got == due, f"frame and injection {got} came where {due} was due")
        require(len(packet.microvolts) == 16, f"a packet has {len(packet.microvolts)} channels of 16")


async def keeps_time(probe: Probe) -> None:
    identity = await probe.ask(wire.Identify(), wire.Identity)
    await probe.measure(10)
    arrivals = [
        (heard.time_s, heard.message) for heard in probe.heard if isinstance(heard.message, wire.Data)
    ]
    starts = [(time_s, data) for time_s, data in arrivals if data.injection == 0]
    frames = [data.frame for _, data in starts]
    require(len(set(frames)) > 1, "its frame numbers do not advance")
    clocks = {"the host's clock": [time_s for time_s, _ in starts]}
    if not identity.traits & Traits.TIME_LAPSE:
        clocks["its own clock"] = [(data.time_ms - starts[0][1].time_ms) % 2**32 / 1e3 for _, data in starts]
    for name, times_s in clocks.items():
        period_s = linear_regression(frames, times_s).slope
        require(
            abs(period_s / USUAL_PERIOD_S - 1) <= 0.04,
            f"by {name}, a 400 ms period takes {period_s * 1e3:.0f} ms",
        )


async def takes_a_repeated_start(probe: Probe) -> None:
    await probe.measure(1, first_frame=7)
    await probe.ask(wire.Start(7), wire.Status)
    await probe.expect_refusal(wire.Start(8), Why.RUNNING, "a Start with another first frame")
    await probe.keep_alive(USUAL_PERIOD_S)
    _require_sequence(probe.data, 7)


async def stops(probe: Probe) -> None:
    await probe.measure(1)
    await probe.ask(wire.Stop(), wire.Status)
    stopped = max(at for at, heard in enumerate(probe.heard) if isinstance(heard.message, wire.Status))
    del probe.heard[:stopped]
    await probe.keep_alive(USUAL_PERIOD_S)
    require(not probe.data, f"{len(probe.data)} Data packets came after the reply to Stop")
    await probe.ask(wire.Stop(), wire.Status)


async def _fall_silent(probe: Probe) -> float:
    """Send no heartbeat, but other requests, which must not stand in for it. Return how long data went on."""
    await probe.measure(1)
    await probe.ask(wire.Heartbeat(), wire.Status)
    silent_from_s = probe.now()
    for _ in range(3):
        await probe.listen(1.0)
        await probe.ask(wire.Identify(), wire.Identity)
    return max(heard.time_s for heard in probe.heard if isinstance(heard.message, wire.Data)) - silent_from_s


async def stops_without_heartbeat(probe: Probe) -> None:
    lasted_s = await _fall_silent(probe)
    is_on_time = 1.5 - _LINK_DELAY_S <= lasted_s <= wire.HEARTBEAT_TIMEOUT_S + _LINK_DELAY_S
    require(is_on_time, f"data went on for {lasted_s:.1f} s after the last heartbeat")
    news = [heard.message for heard in probe.heard if heard.token == wire.UNPROMPTED]
    is_told = any(
        isinstance(status, wire.Status) and status.errors & Errors.HEARTBEAT_LOST for status in news
    )
    require(is_told, "it sent no Status with HEARTBEAT_LOST")


async def stays_stopped(probe: Probe) -> None:
    await _fall_silent(probe)
    probe.heard.clear()
    await probe.keep_alive(0.8)
    require(not probe.data, "current flows when heartbeats return, with no Start")
    status = await probe.ask(wire.Start(0), wire.Status)
    require(
        status.state & State.RUNNING and not status.errors, "a Start did not clear HEARTBEAT_LOST and run"
    )


async def measures_its_current(probe: Probe) -> None:
    for current_na in (1_000_000, 250_000):
        for data in await probe.measure(1, replace(USUAL, current_na=current_na)):
            require(
                abs(data.current_na / current_na - 1) <= 0.1,
                f"it measured {data.current_na} of {current_na} nA",
            )
        await probe.settle()


async def measures_the_phantom(probe: Probe) -> None:
    for data in await probe.measure(2, replace(USUAL, injections=_MIXED)):
        require(not data.clipped, f"injection {data.injection} is flagged as clipped at gain 1")
        _require_phantom(data)


async def divides_gain_out(probe: Probe) -> None:
    for data in await probe.measure(1, replace(USUAL, injections=_MIXED, gains=(1, 2, 3, 4) * 4)):
        _require_phantom(data)


async def flags_clipping(probe: Probe) -> None:
    range_uv = (await probe.ask(wire.Identify(), wire.Identity)).full_scale_uv // 100
    for data in await probe.measure(1, replace(USUAL, injections=_MIXED, gains=(100,) * 16)):
        require(
            data.clipped, f"injection {data.injection} spans more than the range at gain 100, with no flag"
        )
        for channel, microvolts in enumerate(data.microvolts):
            is_flagged = data.clipped >> channel & 1
            require(
                is_flagged or abs(microvolts) < range_uv, f"channel {channel} is out of range, with no flag"
            )


def phantom_ohm(source: int, sink: int) -> list[float]:
    """Each electrode's potential per ampere. The current divides between the two ways round the ring."""
    from_source = [0, *accumulate(RING_OHM[(source + k) % 16] for k in range(15))]
    one_way, whole = from_source[(sink - source) % 16], sum(RING_OHM)
    drops = [min(along * (whole - one_way), (whole - along) * one_way) / whole for along in from_source]
    leads = {source: LEAD_OHM, sink: -LEAD_OHM}
    return [leads.get(k, 0) - drops[(k - source) % 16] for k in range(16)]


def _require_phantom(data: wire.Data) -> None:
    pair = _MIXED[data.injection % len(_MIXED)]
    require(data.current_na and len(data.microvolts) == 16, f"pair {pair} has no current, or not 16 channels")
    due, got = phantom_ohm(*pair), [microvolts * 1e3 / data.current_na for microvolts in data.microvolts]
    due, got = ([ohm - median(values) for ohm in values] for values in (due, got))  # the offset is free
    for channel in range(16):
        require(
            abs(got[channel] - due[channel]) <= 0.5 + 0.02 * abs(due[channel]),
            f"with pair {pair}, channel {channel} reads {got[channel]:.1f} Ω for {due[channel]:.1f} Ω",
        )
