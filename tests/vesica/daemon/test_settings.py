import argparse
from pathlib import Path

import pytest

from vesica.cli import main
from vesica.commands import run
from vesica.daemon.settings import Settings, read_settings

DEVICE = 'device = "tcp:127.0.0.1:1"\n'


@pytest.fixture
def read(tmp_path):
    def read(text=DEVICE, *flags, **environment):
        (tmp_path / "vesica.toml").write_bytes(text.encode())
        run.add_arguments(parser := argparse.ArgumentParser())
        return read_settings(
            parser.parse_args(["--config", str(tmp_path / "vesica.toml"), *flags]), environment
        )

    return read


def test_a_flag_beats_the_environment_which_beats_the_file(read):
    text = "gain = 2\nrate_hz = 2\nkeep_days = 2\ntrace = true"
    settings = read(text, "--gain", "4", "--no-trace", VESICA_GAIN="3", VESICA_RATE_HZ="3", VESICA_BED="")
    assert (settings.gain, settings.rate_hz, settings.keep_days, settings.trace) == (4, 3, 2, False)


def test_the_defaults_are_safe(read):
    settings = read()
    assert (settings.http_host, settings.mqtt_commands, settings.keep_days) == ("127.0.0.1", False, None)


def test_a_file_as_people_type_it_is_read_alike(read, tmp_path):
    clean = read('bed = "12"\ndata_dir = "data"\napplied_part = "BF"\nbroker = "mqtt://hub:1883"\ngain = 2')
    typed = '\ufeffBed = 12\r\n\r\nData-Dir = "data"\r\napplied-part = "bf"\r\n'
    typed += 'broker = "MQTT://Hub/ "\r\ngain = "2"'
    assert read(typed) == clean
    assert clean.data_dir == tmp_path / "data"


def test_beds_inherit_what_their_table_does_not_set(read):
    text = 'gain = 5\n[[beds]]\nbed = "a"\ndevice = "ble:A"\n[[beds]]\nbed = "b"\ndevice = "ble:B"\ngain = 7'
    assert [(bed.bed, bed.gain) for bed in read(text).each_bed()] == [("a", 5), ("b", 7)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "--device"),
        ("devise = 1", "did you mean device"),
        ("device = tcp", "line 1"),
        ("gain =\N{NO-BREAK SPACE}2", "no-break space"),
        ("bed = \N{LEFT DOUBLE QUOTATION MARK}a\N{RIGHT DOUBLE QUOTATION MARK}", "quotation mark"),
        ("a = " + "[" * 5000, "not TOML"),
        (DEVICE + "gain = true", "gain: it takes a number"),
        (DEVICE + "gain = 1\nGain = 2", "set twice"),
        (DEVICE + "rate_hz = nan", "rate_hz"),
        (DEVICE + 'bed = "a/#"', "letters, digits"),
        (DEVICE + 'bed = "../a"', "letters, digits"),
        (DEVICE + 'broker = "hub:1883"', "mqtt://HOST:PORT"),
        (DEVICE + 'broker = "mqtt://hub:99999"', "broker: Port out of range"),
        (DEVICE + 'broker = "mqtt://me:SECRET@hub"', "set broker_user"),
        (DEVICE + 'broker = "mqtt://hub"\nbroker_ca = "ca.pem"', "only with TLS"),
        (DEVICE + 'broker_password = "SECRET"', "needs broker_user"),
        (DEVICE + 'http_host = "0.0.0.0"', "needs a token"),
        (DEVICE + 'http_token = "SECRET"', "at least 16 characters"),
        ('[beds]\nbed = "a"', "[[beds]]"),
        ('[[beds]]\nbed = "a"', "table 1 needs both"),
        ('[[beds]]\nbed = "a"\nhttp_port = 1', "above the first"),
        ('[[beds]]\nbed = "a"\ndevice = "ble:A"\n[[beds]]\nbed = "A"\ndevice = "ble:B"', "the name a"),
        ('[[beds]]\nbed = "a"\ndevice = "ble:A"\n[[beds]]\nbed = "b"\ndevice = "ble:A"', "the device ble:A"),
        ('device = "usb0"', "serial:"),
        (DEVICE + 'model = "none.model"', "no model file"),
        (DEVICE + "current_ma = 1.1", "limit"),
        (DEVICE + "current_ma = 5\nnobody_attached = true", "scene with no person"),
        (DEVICE + 'reference = "water.npz"', "scene with no person"),
        (DEVICE + 'bed = "a"\ndata_dir = "vesica.toml"', "--data-dir"),
        (DEVICE + 'broker = "mqtts://127.0.0.1:1"\nbroker_ca = "vesica.toml"', "PEM"),
    ],
)
def test_a_mistake_gets_one_line_with_its_cause(tmp_path, capsys, monkeypatch, text, cause):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (tmp_path / "vesica.toml").write_text(text)
    assert main(["run", "--config", str(tmp_path / "vesica.toml")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and "SECRET" not in line


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[3] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual and name != "beds"] == []
