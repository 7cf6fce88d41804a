"""The embedded broker keeps the promises of MQTT that a monitor relies on. The clients are raw bytes."""

import asyncio
import struct

import pytest
from support.beds import until
from support.brokers import Subscriber

from vesica.mqtt import broker as embedded_module
from vesica.mqtt.broker import embedded_broker


def text(value):
    return struct.pack("!H", len(value)) + value.encode()


def packet(first, body):
    length, size = b"", len(body)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([first]) + length + bytes([size]) + body


def publish(topic, payload, retain=False):
    return packet(0x30 | retain, text(topic) + payload)


async def connect(address, name, keepalive_s=0, will=False):
    reader, writer = await asyncio.open_connection(*address[:2])
    flags, last_words = (0x26, text("vesica/a/status") + text('"gone"')) if will else (0x02, b"")
    writer.write(
        packet(0x10, text("MQTT") + struct.pack("!BBH", 4, flags, keepalive_s) + text(name) + last_words)
    )
    assert await reader.readexactly(4) == b"\x20\x02\0\0"
    return reader, writer


async def test_a_silent_client_has_its_will_published(embedded):
    async with Subscriber(embedded) as subscriber:
        reader, _ = await connect(embedded, "silent", keepalive_s=1, will=True)
        assert await until(lambda: subscriber["status"]) == ["gone"]
        assert await reader.read() == b""


async def test_an_old_connections_will_does_not_overwrite_the_new_ones_status(embedded):
    _, old = await connect(embedded, "bed", will=True)
    async with Subscriber(embedded) as subscriber:
        _, new = await connect(embedded, "bed", will=True)
        new.write(publish("vesica/a/status", b'"here"', retain=True))
        old.close()
        await until(lambda: "here" in subscriber["status"])
    async with Subscriber(embedded) as late:
        assert await until(lambda: late["status"]) == ["here"]


async def test_retained_messages_go_only_to_those_who_ask(embedded):
    async with Subscriber(embedded) as subscriber:
        subscriber.client.publish("vesica/a/alarms", "1", retain=True)
        await until(lambda: subscriber["alarms"])
        reader, writer = await connect(embedded, "stranger")
        writer.write(b"\xc0\0")
        assert await reader.readexactly(2) == b"\xd0\0"


async def test_a_persistent_subscriber_gets_the_events_that_it_missed(embedded):
    session = {"client_id": "pager", "clean_session": False}
    async with Subscriber(embedded, **session):
        pass
    async with Subscriber(embedded) as other:
        for number in range(3):
            other.client.publish("vesica/a/event", number, qos=1)
        await until(lambda: len(other["event"]) == 3)
    async with Subscriber(embedded, **session) as pager:
        await until(lambda: pager["event"] == [0, 1, 2])


async def test_a_message_just_before_a_disconnect_is_delivered_and_no_will(embedded):
    async with Subscriber(embedded) as subscriber:
        _, writer = await connect(embedded, "hasty", will=True)
        writer.write(publish("vesica/a/command", b"1") + b"\xe0\0")
        writer.close()
        await until(lambda: subscriber["command"])
        subscriber.client.publish("vesica/a/map", "1")
        await until(lambda: subscriber["map"])
        assert subscriber["status"] == []


async def test_a_subscriber_that_stops_reading_is_dropped_and_the_others_are_served(embedded, monkeypatch):
    monkeypatch.setattr(embedded_module, "MAX_UNREAD_BYTES", 1_000_000)
    _, stalled = await connect(embedded, "stalled", will=True)
    stalled.write(packet(0x82, b"\0\1" + text("vesica/a/map") + b"\0"))
    stalled.transport.pause_reading()
    _, sender = await connect(embedded, "sender")
    async with Subscriber(embedded) as subscriber:
        for sent in range(1, 200):
            sender.write(publish("vesica/a/map", b'"' + b"x" * 200_000 + b'"'))
            await until(lambda sent=sent: len(subscriber["map"]) == sent)
            if subscriber["status"]:
                break
        assert subscriber["status"] == ["gone"]


@pytest.mark.parametrize(
    "greeting", [b"POST / HTTP/1.1\r\n\r\n" + b"x" * 200, b"\x10\xff\xff\xff\x7f" + b"\0" * 40]
)
async def test_what_is_not_mqtt_is_shown_out(embedded, greeting):
    reader, writer = await asyncio.open_connection(*embedded[:2])
    writer.write(greeting)
    await until(lambda: reader.at_eof() or reader.exception(), timeout_s=8)


async def test_a_busy_port_names_the_remedy(embedded):
    with pytest.raises(OSError, match=r"already in use.*--mqtt-port"):
        async with embedded_broker(embedded.port):
            pass
