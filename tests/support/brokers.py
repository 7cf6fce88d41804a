"""Real brokers, and a subscriber that knows nothing of Vesica."""

import asyncio
import json
import signal
import socket
import subprocess
import time
import uuid
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

from paho.mqtt import client as paho
from support.beds import until

from vesica.daemon.settings import BrokerAddress
from vesica.mqtt.connection import Connector
from vesica.mqtt.publisher import Publisher


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Mosquitto:
    def __init__(self, program, folder, settings="allow_anonymous true"):
        self.address = BrokerAddress("127.0.0.1", free_port())
        config = folder / "mosquitto.conf"
        # Started by root it would become another user, who may not read the test's files.
        config.write_text(
            f"user root\nset_tcp_nodelay true\nlistener {self.address.port} 127.0.0.1\n{settings}\n"
        )
        self._command = [program("mosquitto"), "-c", config]

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection(self.address[:2]):
                return self
            time.sleep(0.01)
        raise AssertionError("Mosquitto did not start")

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    __enter__, __exit__ = start, kill


class Subscriber:
    """`subscriber["map"]` is the list of that topic's payloads so far. It reconnects by itself."""

    def __init__(self, address, topics="vesica/#", login=None, **options):
        self.messages, self._by_name, self.subscribed = [], defaultdict(list), False
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, **options)
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.on_connect = lambda *_: self.client.subscribe(topics, 1)
        self.client.on_subscribe = lambda *_: setattr(self, "subscribed", True)
        self.client.on_message = lambda _client, _data, message: self._keep(message)
        if login:
            self.client.username_pw_set(*login)
        self.client.connect_async(address.host, address.port)

    def _keep(self, message):
        self.messages.append(message)
        with suppress(ValueError, RecursionError):
            self._by_name[message.topic.rpartition("/")[2]].append(json.loads(message.payload))

    def __getitem__(self, name):
        return list(self._by_name[name])

    def latest(self, name):
        return self._by_name[name][-1] if self._by_name[name] else defaultdict(lambda: None)

    def alarms(self):
        return {alarm["kind"]: alarm for alarm in self.latest("alarms")["active"] or ()}

    def events(self, kind):
        """The latest revision of each."""
        return list({event["id"]: event for event in self["event"] if event["kind"] == kind}.values())

    async def send(self, bed, payload, retain=False):
        """Publish to a bed's command topic, and return the next reply."""
        before = len(self["reply"])
        self.client.publish(f"vesica/{bed}/command", payload, qos=1, retain=retain)
        return (await until(lambda: self["reply"][before:]))[0]

    async def tell(self, bed, command, retain=False, **fields):
        fields = {"id": uuid.uuid4().hex, "sent_s": time.time(), "command": command, **fields}
        return await self.send(bed, json.dumps(fields), retain)

    async def __aenter__(self):
        self.client.loop_start()
        await until(lambda: self.subscribed)
        return self

    async def __aexit__(self, *_):
        self.client.disconnect()
        await asyncio.to_thread(self.client.loop_stop)


@asynccontextmanager
async def publishing(bed, address, alone=True):
    task = asyncio.create_task(Publisher(bed, Connector(address, bed.settings)).run(alone))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])
