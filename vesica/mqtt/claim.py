"""Two daemons must never share a bed's topics."""

import asyncio
import json
from contextlib import suppress

from aiomqtt import Message

from vesica.mqtt.connection import Connector, subscribe_afresh, topic

LISTEN_S = 4.5  # two of a living daemon's statuses


class NameTakenError(ValueError):
    pass


async def check_name_is_free(connector: Connector, bed: str, run_id: str) -> None:
    """A retained status may be a dead daemon's, so only a fresh one counts.

    This connection has no will and a client id of its own, so that asking disturbs nobody. Two daemons that
    ask at the same moment both pass, but then share a client id: the broker drops one, which asks again.
    """
    async with connector.connect() as client:
        messages = await subscribe_afresh(client, topic(bed, "status"))
        if not messages or owner(messages[-1]) in (None, run_id):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(LISTEN_S):
                if owner(await anext(client.messages)) not in (None, run_id):
                    raise NameTakenError(
                        f"bed {bed} is in use by another daemon on {connector.address};"
                        " stop it, or choose another --bed"
                    )


def owner(message: Message) -> str | None:
    """The daemon that a status says is online. It may be of a later release, so nothing else is read."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        status = json.loads(message.payload)
        return str(status["daemon"]) if status["online"] else None
    return None
