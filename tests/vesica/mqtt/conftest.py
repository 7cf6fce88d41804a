import pytest
from support.beds import Bedside
from support.brokers import Mosquitto
from support.scripted import MODEL, use_scripted_tracker

from vesica.mqtt.broker import embedded_broker


@pytest.fixture
def mosquitto(program, tmp_path):
    with Mosquitto(program, tmp_path) as broker:
        yield broker


@pytest.fixture
async def embedded():
    async with embedded_broker(0) as address:
        yield address


@pytest.fixture(params=["embedded", "mosquitto"])
def broker(request):
    started = request.getfixturevalue(request.param)
    return getattr(started, "address", started)


@pytest.fixture
async def bedside(monkeypatch, tmp_path):
    use_scripted_tracker(monkeypatch)
    async with Bedside(MODEL, tmp_path / "data", mqtt_commands=True) as bedside:
        yield bedside
