"""Prints the size of the bladder in every map. Needs paho-mqtt. Usage: python subscriber.py HOST PORT"""

import base64
import json
import sys

from paho.mqtt import subscribe

grids = {}


def on_message(client, userdata, message):
    payload = json.loads(message.payload)
    if message.topic.endswith("/grid"):
        grids[payload["id"]] = payload["sizes"]
    elif payload["probability"] is None:
        print(payload["bed"], "no map:", payload["reason"], flush=True)
    elif payload["grid"] in grids:
        elements = zip(base64.b64decode(payload["probability"]), grids[payload["grid"]], strict=True)
        print(
            payload["bed"], round(sum(mm3 for byte, mm3 in elements if byte > 127) / 1000), "mL", flush=True
        )


subscribe.callback(on_message, ["vesica/+/grid", "vesica/+/map"], hostname=sys.argv[1], port=int(sys.argv[2]))
