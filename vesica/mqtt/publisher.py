"""Keeps a bed on its broker. It works from the bed's outbox, so acquisition never waits for it."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress

from aiomqtt import Client, Message, Will

from vesica.daemon.bed import Bed
from vesica.messages.base import Payload
from vesica.messages.commands import Reply, id_of, parse_command
from vesica.messages.events import Happening
from vesica.messages.state import Status
from vesica.mqtt import home_assistant
from vesica.mqtt.claim import NameTakenError, check_name_is_free, owner
from vesica.mqtt.connection import BROKER_FAULTS, TIMEOUT_S, Connector, subscribe_afresh, topic

log = logging.getLogger("vesica")

RETRY_S = 0.5
GOODBYE_S = 1.0
STALE_S = 60
PRIVATE = {"text": True, "current_wear": {"person"}}
"""What staff type may hold names, and so never leaves the bedside."""


class AccessError(OSError):
    pass


class Publisher:
    def __init__(self, bed: Bed, connector: Connector) -> None:
        self._bed, self._connector = bed, connector
        self._started_s = time.monotonic()
        self._retained_command: bytes | None = None

    async def run(self, alone: bool = True) -> None:
        """Only a bed that is `alone`, and finds its name taken at the first try, gives up."""
        bed, first_try = self._bed, True
        await bed.opened.wait()
        while True:
            try:
                await check_name_is_free(self._connector, bed.name, bed.run_id)
                await self._session()
                continue
            except (NameTakenError, AccessError) as error:
                if alone and first_try and isinstance(error, NameTakenError):
                    raise
                problem = str(error)
            except BROKER_FAULTS as error:
                problem = self._connector.explain(error)
            except Exception:
                log.exception("%s: a fault while publishing", bed.name)
                problem = "a fault in Vesica, see its log"
            if problem != bed.broker_problem:
                log.warning("%s: not publishing: %s", bed.name, problem)
            bed.broker_problem, first_try = problem, False
            await asyncio.sleep(RETRY_S)

    async def _session(self) -> None:
        """Returns if the will must be made again, to say whether the bed is simulated."""
        bed, will = self._bed, self._offline()
        last_words = Will(topic(bed.name, will.topic), _encode(will), will.qos, will.retain)
        async with self._connector.connect(f"vesica-{bed.name}", last_words) as client:
            waiting = await self._introduce(client)
            tasks = [*map(asyncio.create_task, (self._send(client, will), self._listen(client, waiting)))]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            except asyncio.CancelledError:
                await _stop(tasks)
                await self._say_goodbye(client)
                raise
            if errors := await _stop(tasks):
                raise errors[0]

    async def _introduce(self, client: Client) -> deque[Message]:
        """Listen for commands before saying online, and return those that have come.

        A broker drops what its access rules forbid without a word, so listen for our own status too.
        """
        bed, status_topic = self._bed, topic(self._bed.name, "status")
        await subscribe_afresh(client, status_topic)
        waiting = deque(await subscribe_afresh(client, topic(bed.name, "command")))
        await self._publish(client, bed.status)
        try:
            async with asyncio.timeout(TIMEOUT_S):
                while owner(message := await anext(client.messages)) != bed.run_id:
                    waiting.append(message)
        except TimeoutError:
            raise AccessError(
                f"the broker must let this user read and write {topic(bed.name, '#')}"
            ) from None
        async with asyncio.timeout(TIMEOUT_S):
            await client.unsubscribe(status_topic)
            if bed.settings.home_assistant:
                await client.subscribe(home_assistant.STATUS_TOPIC)
                await self._announce(client)
        for payload in (bed.alarms, bed.grid):
            bed.board.outbox.put_back(payload)
        if bed.broker_problem:
            log.info("%s: publishing again", bed.name)
        bed.broker_problem = None
        return waiting

    async def _send(self, client: Client, will: Status) -> None:
        while self._bed.status.simulated == will.simulated:
            await self._send_next(client)

    async def _send_next(self, client: Client) -> None:
        outbox = self._bed.board.outbox
        payload = await anext(outbox)
        try:
            await self._publish(client, payload)
        except BaseException:
            outbox.put_back(payload)
            raise
        if isinstance(payload, Happening):
            self._bed.delivered(payload)

    async def _listen(self, client: Client, waiting: deque[Message]) -> None:
        command_topic = topic(self._bed.name, "command")
        while True:
            message = waiting.popleft() if waiting else await anext(client.messages)
            if message.topic.value == command_topic and message.payload:
                if not message.retain and self._bed.settings.mqtt_commands:
                    # MQTT 3.1.1 hides the retain flag from a live subscriber. Subscribing again shows it.
                    waiting += await subscribe_afresh(client, command_topic)
                    if any(later.retain and later.payload == message.payload for later in waiting):
                        continue
                if reply := await self._answer(message):
                    await self._publish(client, reply)
            elif message.topic.value == home_assistant.STATUS_TOPIC and message.payload == b"online":
                await self._announce(client)

    async def _answer(self, message: Message) -> Reply | None:
        bed = self._bed
        if message.retain:
            if message.payload == self._retained_command:
                return None
            self._retained_command = message.payload
        try:
            command = parse_command(message.payload)
        except ValueError as error:
            return bed.refusal(id_of(message.payload), str(error))
        # An earlier run may have obeyed a command that was sent before this one began.
        oldest_s = min(STALE_S, time.monotonic() - self._started_s + 1)
        if not bed.settings.mqtt_commands:
            return bed.refusal(
                command.id, "commands over MQTT are off; start the daemon with --mqtt-commands"
            )
        if message.retain:
            return bed.refusal(
                command.id, "a retained command does nothing; clear it, and send it unretained"
            )
        if command.sent_s is None or not -STALE_S <= time.time() - command.sent_s <= oldest_s:
            return bed.refusal(command.id, "the command is stale; sent_s must be the present, in UTC seconds")
        return await bed.obey(command)

    async def _announce(self, client: Client) -> None:
        name, config = home_assistant.discovery(self._bed.name, self._bed.status.simulated)
        await client.publish(name, config, qos=1, retain=True)

    async def _say_goodbye(self, client: Client) -> None:
        with suppress(*BROKER_FAULTS):
            async with asyncio.timeout(GOODBYE_S):
                for _ in range(len(self._bed.board.outbox)):
                    await self._send_next(client)
                await self._publish(client, self._offline())
                await client.__aexit__(None, None, None)

    async def _publish(self, client: Client, payload: Payload) -> None:
        name, encoded = topic(self._bed.name, payload.topic), _encode(payload)
        if not payload.qos:  # it waits only on a full socket, which the keep-alive gives up on
            return await client.publish(name, encoded)
        async with asyncio.timeout(TIMEOUT_S):
            return await client.publish(name, encoded, payload.qos, payload.retain)

    def _offline(self) -> Status:
        status = self._bed.status
        kept = status.model_dump(include={"bed", "seq", "time_s", "simulated", "daemon"})
        return Status(**kept, wear=None, online=False)


def _encode(payload: Payload) -> str:
    return payload.model_dump_json(exclude=PRIVATE)  # type: ignore[arg-type]


async def _stop(tasks: list[asyncio.Task[None]]) -> list[Exception]:
    for task in tasks:
        task.cancel()
    return [end for end in await asyncio.gather(*tasks, return_exceptions=True) if isinstance(end, Exception)]
