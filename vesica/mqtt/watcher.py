"""A subscriber that keeps a terminal up to date."""

import asyncio
import sys
import time
from contextlib import suppress

from aiomqtt import Client, Message

from vesica.daemon.settings import MQTT_PORT, BrokerAddress, Settings
from vesica.messages.state import Alarms, Grid, Map, Reading, Status
from vesica.mqtt.connection import BROKER_FAULTS, TIMEOUT_S, Connector, topic
from vesica.mqtt.drawing import View, draw

STALE_S = 3.0
PAYLOADS = {payload.topic: payload for payload in (Status, Grid, Alarms, Reading, Map)}


async def watch(settings: Settings, count: int | None) -> None:
    embedded = BrokerAddress("127.0.0.1", settings.mqtt_port or MQTT_PORT)
    connector = Connector(BrokerAddress.parse(settings.broker) if settings.broker else embedded, settings)
    watcher, connected = _Watcher(settings.bed, count), False
    while True:
        try:
            async with connector.connect() as client:
                async with asyncio.timeout(TIMEOUT_S):
                    await client.subscribe([(topic(watcher.bed or "+", name), 0) for name in PAYLOADS])
                connected = True
                return await watcher.follow(client)
        except BROKER_FAULTS as error:
            if not connected:
                raise OSError(f"{connector.explain(error)}; start the daemon, or check --broker") from None
            watcher.show(f"NO DATA: {connector.explain(error)}")
            await asyncio.sleep(1)


class _Watcher:
    def __init__(self, bed: str | None, count: int | None) -> None:
        self.bed, self._left = bed, count
        self._views: dict[str, View] = {}
        self._drawn_s = time.monotonic()
        self._shown = ""

    async def follow(self, client: Client) -> None:
        while self._left != 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    self._take(await anext(client.messages))
            if time.monotonic() - self._drawn_s > STALE_S:
                view = self._views.get(self.bed or "", View())
                offline = view.status is not None and not view.status.online
                self.show(f"NO DATA: {'the daemon is offline' if offline else 'waiting for a map'}")

    def show(self, text: str) -> None:
        if sys.stdout.isatty():
            print("\x1b[H" + text.replace("\n", "\x1b[K\n") + "\x1b[J", flush=True)
        elif text != self._shown or "\n" in text:
            print(text, end="\n\n", flush=True)
        self._shown = text

    def _take(self, message: Message) -> None:
        _, bed, name = message.topic.value.split("/")
        view = self._views.setdefault(bed, View())
        with suppress(ValueError):  # anybody may publish anything
            setattr(view, name, PAYLOADS[name].model_validate_json(message.payload, extra="ignore"))
            if name == "map" and view.grid and self.bed in (None, bed):
                self.show(draw(view))
                self.bed, self._drawn_s = bed, time.monotonic()
                self._left = self._left and self._left - 1
