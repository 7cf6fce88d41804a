"""The AsyncAPI document, made from the messages' models. `python -m vesica.mqtt.asyncapi` prints it."""

import json
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from vesica.messages.base import Payload
from vesica.messages.commands import Command, Reply
from vesica.messages.events import Event
from vesica.messages.state import Alarms, Grid, Map, Reading, Status
from vesica.mqtt.connection import KEEPALIVE_S, topic

BINDING = {"bindingVersion": "0.2.0"}


def document() -> dict[str, Any]:
    published: list[type[Payload]] = [Status, Grid, Map, Reading, Alarms, *get_args(Event), Reply]
    channels: dict[str, list[type[BaseModel]]] = {}
    for payload in published:
        channels.setdefault(payload.topic, []).append(payload)
    channels["command"] = list(get_args(Command))
    delivery = {payload.topic: {"qos": payload.qos, "retain": payload.retain} for payload in published}
    _, schemas = models_json_schema(
        [(model, "validation") for models in channels.values() for model in models],
        ref_template="#/components/schemas/{model}",
    )
    for name, schema in schemas["$defs"].items():
        if name in {model.__name__ for model in channels["command"]}:
            schema["required"] += ["command", "sent_s"]
        elif name != "Limits":  # a later release may add fields to what it publishes
            schema.pop("additionalProperties", None)
    will = {"topic": topic("{bed}", Status.topic), "qos": Status.qos, "retain": Status.retain}
    return {
        "asyncapi": "3.1.0",
        "info": {"title": "Vesica", "version": "1", "description": "What one bed publishes and accepts."},
        "defaultContentType": "application/json",
        "servers": {
            "embedded": {
                "host": "127.0.0.1:1883",
                "protocol": "mqtt",
                "protocolVersion": "3.1.1",
                "bindings": {"mqtt": {"keepAlive": KEEPALIVE_S, "lastWill": will, **BINDING}},
            }
        },
        "channels": {
            name: {
                "address": topic("{bed}", name),
                "parameters": {"bed": {"description": "The bed's name."}},
                "messages": {
                    model.__name__: {"payload": {"$ref": f"#/components/schemas/{model.__name__}"}}
                    for model in models
                },
            }
            for name, models in channels.items()
        },
        "operations": {
            name: {
                "action": "send" if name in delivery else "receive",
                "channel": {"$ref": f"#/channels/{name}"},
                "bindings": {"mqtt": delivery.get(name, {"qos": 1, "retain": False}) | BINDING},
            }
            for name in channels
        },
        "components": {"schemas": schemas["$defs"]},
    }


if __name__ == "__main__":
    print(json.dumps(document(), indent=1, ensure_ascii=False))
