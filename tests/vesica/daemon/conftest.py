import pytest
from support.brokers import Mosquitto


@pytest.fixture
def mosquitto(program, tmp_path):
    with Mosquitto(program, tmp_path) as broker:
        yield broker.address
