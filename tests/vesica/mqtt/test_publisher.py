import asyncio
import base64
import json
import time

import psutil
import pytest
from support.beds import Bedside, until
from support.brokers import Subscriber, publishing
from support.scripted import MODEL, scripted_ohm

from vesica.mqtt import claim, connection
from vesica.mqtt.claim import NameTakenError


async def online(subscriber):
    await until(lambda: subscriber.latest("status")["online"] and subscriber["grid"])


async def test_a_late_subscriber_gets_the_state_but_no_old_map(broker, bedside):
    async with Subscriber(broker) as early, publishing(bedside.bed, broker):
        await bedside.frame(scripted_ohm(80))
        drawn = (await until(lambda: early["map"]))[0]
        assert list(base64.b64decode(drawn["probability"])) == [255] * 10 + [0] * (len(MODEL.grid) - 10)
        assert (drawn["grid"], drawn["seq"]) == (early.latest("grid")["id"], early.latest("reading")["seq"])
        async with Subscriber(broker) as late:
            await until(lambda: late["grid"] and late["alarms"] and late["status"])
            retained = {message.topic for message in late.messages if message.retain}
    assert retained == {f"vesica/bed-1/{name}" for name in ("status", "grid", "alarms")}
    assert all(json.loads(message.payload)["simulated"] for message in early.messages)


async def test_what_staff_type_is_neither_published_nor_logged(broker, bedside, caplog):
    caplog.set_level("INFO", "vesica")
    async with Subscriber(broker) as subscriber, publishing(bedside.bed, broker):
        await bedside.tell("start_wear", person="SECRET")
        await bedside.tell("enter", kind="note", text="SECRET")
        await until(lambda: subscriber.events("note") and subscriber.latest("status")["current_wear"])
    assert not any(b"SECRET" in message.payload for message in subscriber.messages)
    assert "started" in caplog.text and "SECRET" not in caplog.text
    assert (bedside.bed.diary()[0].text, bedside.bed.status.current_wear.person) == ("SECRET", "SECRET")


async def test_a_retained_stale_repeated_or_malformed_command_does_nothing(broker, bedside):
    await bedside.frame(scripted_ohm())
    drink = {"kind": "drink", "ml": 200}
    async with Subscriber(broker) as nurse, publishing(bedside.bed, broker):
        await online(nurse)
        first = await nurse.tell("bed-1", "enter", id="a", **drink)
        assert first["ok"] and await nurse.tell("bed-1", "enter", id="a", **drink) == first
        assert "retained" in (await nurse.tell("bed-1", "enter", retain=True, **drink))["error"]
        for sent_s in (None, time.time() - 30, time.time() + 90):  # the second is from before this run
            assert "stale" in (await nurse.tell("bed-1", "enter", sent_s=sent_s, **drink))["error"]
        for payload, cause in [
            (b"\xff{", "Invalid JSON"),
            (b"[" * 8000, "Invalid JSON"),
            (b" " * 100_000, "at most 8192 bytes"),
            (b'{"id": "b", "command": "dance"}', "acknowledge"),
        ]:
            assert cause in (await nurse.send("bed-1", payload))["error"]
        wrong = await nurse.tell("bed-1", "enter", id="c", kind="drink", ml=True)
        assert wrong["id"] == "c" and "ml" in wrong["error"]
        assert (await nurse.tell("bed-1", "pause"))["ok"]
    assert len(bedside.bed.diary()) == 1


async def test_a_command_sent_the_moment_that_a_bed_is_online_is_heard(broker, bedside):
    async with Subscriber(broker) as nurse:
        command = json.dumps({"id": "prompt", "command": "pause", "sent_s": time.time() + 30})

        def send_once(client, *_):
            client.message_callback_remove("vesica/bed-1/status")
            client.publish("vesica/bed-1/command", command)

        nurse.client.message_callback_add("vesica/bed-1/status", send_once)
        async with publishing(bedside.bed, broker):
            assert (await until(lambda: nurse["reply"]))[0]["ok"]


async def test_commands_are_off_by_default(embedded, bedside, tmp_path):
    async with Bedside(MODEL, tmp_path, "plain") as plain, Subscriber(embedded) as nurse:
        async with publishing(plain.bed, embedded):
            await online(nurse)
            assert "--mqtt-commands" in (await nurse.tell("plain", "pause"))["error"]
        assert plain.bed.alarms.paused_until_s is None


async def test_a_second_claim_on_a_name_is_refused_and_disturbs_nobody(broker, bedside, tmp_path):
    async with Subscriber(broker) as subscriber, publishing(bedside.bed, broker):
        await online(subscriber)
        async with Bedside(MODEL, tmp_path / "other") as other, publishing(other.bed, broker) as refused:
            with pytest.raises(NameTakenError, match="another --bed"):
                await refused
        assert {(s["daemon"], s["online"]) for s in subscriber["status"]} == {(bedside.bed.run_id, True)}


async def test_of_two_claims_at_the_same_moment_one_stands(mosquitto, bedside, tmp_path):
    async with Bedside(MODEL, tmp_path / "other") as other, Subscriber(mosquitto.address) as subscriber:
        beds = bedside.bed, other.bed
        async with (
            publishing(beds[0], mosquitto.address, False),
            publishing(beds[1], mosquitto.address, False),
        ):
            await until(lambda: any("in use" in (bed.broker_problem or "") for bed in beds))
            (winner,) = (bed for bed in beds if bed.broker_problem is None)
            assert subscriber.latest("status")["daemon"] == winner.run_id


async def test_a_dead_daemons_status_does_not_hold_the_name(mosquitto, bedside, monkeypatch):
    monkeypatch.setattr(claim, "LISTEN_S", 0.2)
    async with Subscriber(mosquitto.address) as subscriber:
        subscriber.client.publish("vesica/bed-1/status", '{"online": true, "daemon": "dead"}', retain=True)
        await until(lambda: subscriber["status"])
        async with publishing(bedside.bed, mosquitto.address):
            await until(lambda: subscriber.latest("status")["daemon"] == bedside.bed.run_id)


@pytest.mark.parametrize(("fail", "mend"), [("kill", "start"), ("freeze", "thaw")])
async def test_events_wait_for_a_broker_that_is_away(mosquitto, bedside, monkeypatch, fail, mend):
    monkeypatch.setattr(connection, "TIMEOUT_S", 1.0)
    bed = bedside.bed
    async with Subscriber(mosquitto.address) as subscriber, publishing(bed, mosquitto.address):
        await online(subscriber)
        getattr(mosquitto, fail)()
        await bedside.tell("pause", minutes=0.01)
        await until(lambda: bed.broker_problem)
        for ml in (600, 600, 600, 40, 40, 40):
            await bedside.frame(scripted_ohm(ml))
            bed.tick()
        assert {alarm.kind for alarm in bed.alarms.active} == {"full", "broker_away"}

        monkeypatch.setattr(connection, "TIMEOUT_S", 10.0)
        subscriber.subscribed = fail == "freeze"
        getattr(mosquitto, mend)()
        while not subscriber.subscribed:  # blocks the daemon, so that the subscriber is back first
            time.sleep(0.01)
        await until(lambda: subscriber.events("void") and "full" in subscriber.alarms())
        assert {"full", "broker_away"} == {
            e["alarm"] for e in subscriber.events("alarm") if e["change"] == "raised"
        }
        await until(lambda: subscriber["map"])
        assert [drawn["time_s"] for drawn in subscriber["map"]] == [bedside.time_s]


async def test_tries_at_a_frozen_broker_leave_nothing_open(mosquitto, bedside, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_S", 0.02)
    connector = connection.Connector(mosquitto.address, bedside.settings)
    mosquitto.freeze()
    descriptors, tasks = psutil.Process().num_fds(), len(asyncio.all_tasks())
    for _ in range(20):
        with pytest.raises(TimeoutError):
            async with connector.connect():
                pass
    await until(lambda: psutil.Process().num_fds() <= descriptors and len(asyncio.all_tasks()) <= tasks)


async def test_events_that_a_killed_daemon_could_not_deliver_come_after_its_restart_and_once(
    embedded, bedside
):
    for ml in (300, 40):
        await bedside.frame(scripted_ohm(ml))
    async with Subscriber(embedded) as subscriber:
        for run in range(2):
            await bedside.crash_and_restart()
            async with publishing(bedside.bed, embedded):
                await bedside.tell("enter", kind="drink", ml=100)
                await until(lambda run=run: len(subscriber.events("drink")) > run)
    assert [event["kind"] for event in subscriber["event"]][:4] == ["wear", "void", "drink", "drink"]
