"""Clauses 1 to 4: framing, requests, identity and set-up."""

import random
from dataclasses import replace

from device.conformance.probe import ADJACENT, USUAL, Probe, require
from device.drivers.native import SERIAL_NUMBER
from firmware_protocol import messages as wire
from firmware_protocol.framing import pack
from firmware_protocol.messages import AppliedPart, State, Traits, Why

REPLY_WITHIN_S = 0.25


async def sends_only_packets(probe: Probe) -> None:
    await probe.ask(wire.Identify(), wire.Identity)
    await probe.start()
    await probe.keep_alive(1.0)
    require(
        not probe.decoder.bad_packets, f"{probe.decoder.bad_packets} runs of bytes were not sound packets"
    )
    unreadable = [heard.message for heard in probe.heard if isinstance(heard.message, wire.Unreadable)]
    require(all(message.why == Why.UNKNOWN_TYPE for message in unreadable), "a message was too short")


async def takes_any_pieces(probe: Probe) -> None:
    token = probe.token()
    for byte in wire.encode(wire.Identify(), token):
        await probe.link.write(bytes([byte]))
        await probe.listen(0.02)
    await probe.reply_to(token, "a request sent a byte at a time")
    tokens = [probe.token() for _ in range(3)]
    await probe.link.write(b"".join(wire.encode(wire.Stop(), token) for token in tokens))
    for token in tokens:
        await probe.reply_to(token, "one of three requests sent together")


async def ignores_damage(probe: Probe) -> None:
    for at in (3, -2):  # the token, and the checksum's last byte
        damaged = bytearray(wire.encode(wire.Identify(), 0x55))
        damaged[at] ^= 0x20
        await probe.link.write(bytes(damaged))
    await probe.listen(0.5)
    require(not any(heard.token for heard in probe.heard), "it answered a packet whose checksum is wrong")
    await probe.ask(wire.Identify(), wire.Identity)  # or a dead scanner would pass


async def recovers_from_garbage(probe: Probe) -> None:
    for name, garbage in {
        "random bytes": random.Random(1).randbytes(300),
        "1,000 bytes with no zero": b"\xa5" * 1000,
        "half a packet": wire.encode(USUAL, 1)[:30],
        "a run of zeros": bytes(40),
    }.items():
        token = probe.token()
        await probe.link.write(garbage + wire.encode(wire.Identify(), token))
        await probe.reply_to(token, f"the first request after {name}")


async def replies_once_and_soon(probe: Probe) -> None:
    for request in (wire.Identify(), USUAL, wire.ReadBack(), wire.Start(0), wire.Heartbeat(), wire.Stop()):
        token, name = probe.token(), type(request).__name__
        await probe.link.write(wire.encode(request, token))
        sent_s = probe.now()
        await probe.reply_to(token, name)
        await probe.listen(0.1)
        first, *more = probe.replies(token)
        require(not more, f"{name} got {1 + len(more)} replies")
        require(
            first.time_s - sent_s <= REPLY_WITHIN_S, f"{name} took {(first.time_s - sent_s) * 1e3:.0f} ms"
        )


async def refuses_the_unreadable(probe: Probe) -> None:
    for kind, why, what in (
        (0x7F, Why.UNKNOWN_TYPE, "type 7F"),
        (USUAL.TYPE, Why.MALFORMED, "a short Configure"),
    ):
        token = probe.token()
        await probe.link.write(pack(bytes([kind, token, 1])))
        require(
            await probe.reply_to(token, what) == wire.Refusal(why), f"{what} was not refused as {why.name}"
        )


async def ignores_extra_bytes(probe: Probe) -> None:
    token = probe.token()
    await probe.link.write(pack(bytes([wire.Identify.TYPE, token, 1, 2, 3])))
    reply = await probe.reply_to(token, "an Identify with extra bytes")
    require(isinstance(reply, wire.Identity), f"an Identify with extra bytes got {reply}")


async def has_an_identity(probe: Probe) -> None:
    said = await probe.ask(wire.Identify(), wire.Identity)
    require(said.major == wire.VERSION[0], f"its major version is {said.major}")
    require(SERIAL_NUMBER.fullmatch(said.serial_number), f"its serial number is {said.serial_number!r}")
    require(
        said.traits & Traits.SIMULATED or not said.traits & Traits.TIME_LAPSE, "it is real, with a time-lapse"
    )
    require(await probe.ask(wire.Identify(), wire.Identity) == said, "its identity changed")


async def can_run_the_belt(probe: Probe) -> None:
    able = await probe.ask(wire.Identify(), wire.Identity)
    require(min(able.channels, able.max_injections) >= 16, "it has fewer than 16 channels or injections")
    require(able.max_injections_per_s >= 40, "it cannot do 40 injections a second")
    require(able.max_current_na >= 1_000_000, "it cannot drive 1 mA")
    require(able.min_frequency_hz <= 100_000 <= able.max_frequency_hz, "it cannot drive 100 kHz")
    require(0 < able.full_scale_uv < 2**23, f"its full scale is {able.full_scale_uv} µV")


async def reports_its_state(probe: Probe) -> None:
    await probe.ask(USUAL, wire.Settings)
    for request, running in ((wire.Start(0), True), (wire.Heartbeat(), True), (wire.Stop(), False)):
        status, name = await probe.ask(request, wire.Status), type(request).__name__
        require(status.state & State.CONFIGURED, f"after {name}, CONFIGURED is clear")
        require(bool(status.state & State.RUNNING) == running, f"after {name}, RUNNING is wrong")
        require(
            status.battery_percent in (*range(101), wire.NO_BATTERY), f"battery {status.battery_percent}%"
        )


async def reads_back(probe: Probe) -> None:
    unusual = wire.Configure(
        333_000, 100_000, 500_000, AppliedPart.BF, tuple(range(85, 101)), ((9, 2), (0, 15))
    )
    for asked in (unusual, USUAL):
        held = await probe.ask(asked, wire.Settings)
        require(
            await probe.ask(wire.ReadBack(), wire.Settings) == held, "ReadBack differs from Configure's reply"
        )
        for name, low, high in (
            ("current_na", 0.95, 1),
            ("frequency_hz", 0.99, 1.01),
            ("frame_period_us", 0.98, 1.02),
        ):
            value, wanted = getattr(held, name), getattr(asked, name)
            require(low <= value / wanted <= high, f"{name} is {value} for {wanted}")
        for name in ("applied_part", "gains", "injections"):
            require(getattr(held, name) == getattr(asked, name), f"{name} is {getattr(held, name)}")


async def refuses_the_unsupported(probe: Probe) -> None:
    for what, settings in {
        "gain 0": replace(USUAL, gains=(0,) * 16),
        "gain 101": replace(USUAL, gains=(101,) * 16),
        "no injection": replace(USUAL, injections=()),
        "a pair of one electrode": replace(USUAL, injections=((3, 3),)),
        "an electrode beyond the channels": replace(USUAL, injections=((0, 16),)),
        "no current": replace(USUAL, current_na=0),
        "a period of 0": replace(USUAL, frame_period_us=0),
        "applied part 3": replace(USUAL, applied_part=3),
    }.items():
        await probe.expect_refusal(settings, Why.UNSUPPORTED, what)


async def changes_all_or_nothing(probe: Probe) -> None:
    before = await probe.ask(USUAL, wire.Settings)
    await probe.send(replace(USUAL, current_na=500_000, injections=(*ADJACENT[1:], (3, 3))))
    require(await probe.send(wire.ReadBack()) == before, "a bad set-up changed the settings")


async def enforces_the_limit(probe: Probe) -> None:
    for part, frequency_hz, limit_na in (
        (AppliedPart.CF, 100_000, 1_000_000),
        (AppliedPart.CF, 50_000, 500_000),
        (AppliedPart.CF, 1_000, 10_000),
        (AppliedPart.BF, 5_000, 500_000),
        (AppliedPart.BF, 500_000, 10_000_000),
        (AppliedPart.NOBODY, 100_000, 10_000_000),
    ):
        settings = replace(USUAL, current_na=limit_na + 1, frequency_hz=frequency_hz, applied_part=part)
        await probe.expect_refusal(
            settings, Why.OVER_LIMIT, f"{limit_na + 1} nA at {frequency_hz} Hz, {part.name},"
        )


async def keeps_settings_while_running(probe: Probe) -> None:
    await probe.start()
    await probe.expect_refusal(replace(USUAL, current_na=500_000), Why.RUNNING, "Configure while running")
