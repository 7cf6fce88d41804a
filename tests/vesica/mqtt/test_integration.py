"""What integrators are given: the AsyncAPI document, discovery, the examples and the files in deploy/."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import jinja2
import jsonschema
import pytest
from support.beds import Bedside, until
from support.brokers import Mosquitto, Subscriber, free_port, publishing
from support.daemons import Command
from support.node import TESTS, run_node
from support.scripted import MODEL, scripted_ohm

from reconstruction.tracking.values import Reason
from vesica.daemon.settings import read_settings
from vesica.mqtt import asyncapi, publisher

ROOT = Path(__file__).parents[3]
VALIDATE = """
new (require("@asyncapi/parser").Parser)().validate(require("fs").readFileSync(0, "utf8"))
  .then(found => console.log(JSON.stringify(found.filter(f => f.severity === 0).map(f => f.message))));
"""


def test_the_asyncapi_document_is_up_to_date_and_valid(program):
    stored = (ROOT / "docs" / "asyncapi.json").read_text(encoding="utf-8")
    assert json.loads(stored) == asyncapi.document(), "python -m vesica.mqtt.asyncapi > docs/asyncapi.json"
    assert json.loads(run_node(program("node"), "@asyncapi/parser", VALIDATE, stored)) == []


async def test_all_that_is_published_fits_the_asyncapi_document(embedded, bedside):
    async with Subscriber(embedded) as subscriber, publishing(bedside.bed, embedded):
        for ml in (600, 600, 600, 40):
            await bedside.frame(scripted_ohm(ml, off=[2]))
        await until(lambda: subscriber.events("void"))
        await subscriber.tell("bed-1", "enter", kind="voided", ml=500)
        await until(lambda: subscriber.events("voided"))
    document = asyncapi.document()
    assert {message.topic.split("/")[2] for message in subscriber.messages} == set(document["channels"])
    for message in subscriber.messages:
        choices = document["channels"][message.topic.split("/")[2]]["messages"].values()
        schema = {"oneOf": [choice["payload"] for choice in choices], "components": document["components"]}
        jsonschema.Draft7Validator(schema).validate(json.loads(message.payload))


async def test_home_assistants_templates_read_the_beds_messages(mosquitto, bedside, tmp_path):
    async with (
        Bedside(MODEL, tmp_path, "home", home_assistant=True) as home,
        Subscriber(mosquitto.address, "#") as assistant,
        publishing(home.bed, mosquitto.address),
    ):
        config = (await until(lambda: assistant["config"]))[0]

        def state(entity):
            entity = config["components"].get(entity) or config[entity][0]
            payload = assistant.latest((entity.get("state_topic") or entity["topic"]).split("/")[2])
            template = jinja2.Template(entity["value_template"], undefined=jinja2.StrictUndefined)
            return template.render(value_json=payload)

        async def show(*signal, **more):
            await home.frame(scripted_ohm(*signal, **more))
            await until(lambda: assistant.latest("map")["time_s"] == home.time_s)

        await show(302)
        names = ["availability", *config["components"]]
        assert [state(name) for name in names] == [
            "online",
            "300",
            "320",
            "2.0",
            "99",
            "OFF",
            "OFF",
            "OFF",
            "{}",
        ]
        await show(40)
        await until(lambda: assistant.events("void"))
        assert json.loads(state("void")) == {"event_type": "void", "voided_ml": 262, "residual_ml": 40}
        await show(600)
        await show(600)
        await show(reason=Reason.NOISE)
        assert (state("volume"), state("full"), state("technical")) == ("None", "ON", "OFF")
        assistant.client.publish("homeassistant/status", "online")
        await until(lambda: len(assistant["config"]) == 2)
        assert "simulated" in config["device"]["name"]


@pytest.mark.parametrize("example", ["subscriber.py", "subscriber.js"])
async def test_the_examples_decode_a_map(program, mosquitto, bedside, example):
    interpreter = sys.executable
    if example.endswith(".js"):
        run_node(interpreter := program("node"), "mqtt", "")
    process = await asyncio.create_subprocess_exec(
        *(interpreter, ROOT / "examples" / example, mosquitto.address.host, str(mosquitto.address.port)),
        stdout=subprocess.PIPE,
        env=os.environ | {"NODE_PATH": str(TESTS / "node_modules")},
    )
    subscriber = Command(process)
    try:
        async with publishing(bedside.bed, mosquitto.address), asyncio.timeout(60):
            for signal, line in [
                ({"ml": 240}, "bed-1 240 mL"),
                ({"reason": Reason.NOISE}, "bed-1 no map: noise"),
            ]:
                while line not in subscriber.output:
                    await bedside.frame(scripted_ohm(**signal))
                    await asyncio.sleep(0.05)
    finally:
        await subscriber.ended(9)


@pytest.fixture
def guarded(program, tmp_path):
    """Mosquitto with the settings of deploy/, and a listener without TLS for the test's own clients."""
    for name in ("server", "stranger"):
        subprocess.run(
            f"{program('openssl')} req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
            f" -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem".split(),
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )
    users = ("bed-1", "bed-2", "display", "station")
    (tmp_path / "passwords").write_text("".join(f"{user}:secret-{user}\n" for user in users))
    subprocess.run([program("mosquitto_passwd"), "-U", tmp_path / "passwords"], check=True)
    (tmp_path / "mosquitto.acl").write_text((ROOT / "deploy" / "mosquitto.acl").read_text())
    tls_port = free_port()
    settings = (ROOT / "deploy" / "mosquitto.conf").read_text().replace("/etc/mosquitto", str(tmp_path))
    with Mosquitto(program, tmp_path, settings.replace("8883", f"{tls_port} 127.0.0.1")) as broker:
        yield broker.address, broker.address._replace(port=tls_port, tls=True)


def logged_in(tmp_path, address, name, user=None, password=None, ca="server.pem"):
    user = user or name
    return Bedside(
        MODEL,
        tmp_path / "guarded",
        name,
        broker=str(address),
        broker_ca=ca and tmp_path / ca,
        broker_user=user,
        broker_password=password or f"secret-{user}",
        mqtt_commands=True,
    )


async def test_over_tls_each_user_has_only_what_the_access_rules_give(guarded, bedside, tmp_path):
    plain, tls = guarded
    async with (
        logged_in(tmp_path, tls, "bed-1") as one,
        Subscriber(plain, login=("station", "secret-station")) as station,
        Subscriber(plain, login=("display", "secret-display")) as display,
        Subscriber(plain, login=("bed-2", "secret-bed-2")) as neighbour,
        publishing(one.bed, tls),
    ):
        await until(lambda: display["grid"] and station["grid"])
        for intruder in (display, neighbour):
            sent = intruder.client.publish("vesica/bed-1/command", "{}", qos=1)
            await until(sent.is_published)
        assert (await station.tell("bed-1", "pause"))["ok"]
        assert (len(station["command"]), display["command"], neighbour.messages) == (1, [], [])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"ca": None}, "is not trusted"),
        ({"ca": "stranger.pem"}, "is not trusted"),
        ({"host": "localhost"}, "Hostname mismatch"),
        ({"password": "wrong"}, "refuses the login"),
        ({"user": "bed-2"}, "must let this user read and write vesica/bed-1/#"),
    ],
)
async def test_a_broker_that_cannot_be_used_is_explained(
    guarded, bedside, tmp_path, monkeypatch, mistake, cause
):
    monkeypatch.setattr(publisher, "TIMEOUT_S", 0.5)
    mistake = dict(mistake)
    address = guarded[1]._replace(host=mistake.pop("host", "127.0.0.1"))
    async with logged_in(tmp_path, address, "bed-1", **mistake) as one, publishing(one.bed, address):
        await until(lambda: cause in (one.bed.broker_problem or ""))


def test_the_example_ward_is_read():
    beds = read_settings(argparse.Namespace(config=ROOT / "deploy" / "ward.toml"), {}).each_bed()
    assert [(bed.bed, bed.broker_ca) for bed in beds] == [
        (f"bed-{n}", ROOT / "deploy" / "ca.pem") for n in (1, 2)
    ]
