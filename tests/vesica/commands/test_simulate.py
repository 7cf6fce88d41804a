"""The virtual scanner as a process of its own, met through the commands that users run against it."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support.frame_files import ADJACENT, disc_volts, save_npz
from support.scanners import host_of

from device.setup import Setup
from vesica.cli import main


@contextmanager
def simulating(*options):
    command = [sys.executable, "-m", "vesica", "simulate", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


async def test_a_replay_of_two_frames_through_a_serial_port(tmp_path):
    volts = disc_volts(2)
    with simulating("--replay", save_npz(tmp_path / "tank.npz", volts), "--once") as (process, address):
        async with host_of(address, setup=Setup(ADJACENT, rate_hz=50)) as host:
            frames = await host.frames(2)
        assert process.wait(60) == 0
    np.testing.assert_allclose([frame.voltages for frame in frames], volts, atol=1e-7)


def test_scan_finds_it_over_bluetooth_and_sigterm_leaves_nothing(program, capsys):
    program("dbus-daemon")
    with simulating("--link", "ble", "--phantom", "--serial-number", "SIM-7") as (process, address):
        bus = address.partition("bus=")[2]
        while address not in (listed := capsys.readouterr().out):
            assert main(["scan", "--bus", bus, "--seconds", "0.3"]) == 0
        assert "Vesica SIM-7" in listed
        assert main(["scan", address]) == 0
        assert "SIM-7: Virtual scanner, firmware 1.0, simulated" in capsys.readouterr().out
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert not Path(bus).parent.exists()


def test_conform_prints_verdicts_and_writes_junit(tmp_path, capsys):
    options = ["--nobody-attached", "--only", "3.1", "7.2", "8", "--junit", str(tmp_path / "report.xml")]
    with simulating("--link", "tcp") as (_, address):
        assert main(["conform", address, *options]) == 0
        assert main(["conform", address, *options, "--phantom"]) == 1  # it wears a person
    assert "FAIL  7.2  Voltages" in capsys.readouterr().out
    assert len(ElementTree.parse(tmp_path / "report.xml").findall(".//failure")) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate --phantom --faults flip,melt", "no fault 'melt'"),
        ("simulate --phantom --link ble --protocol sciospec", "neither Bluetooth"),
        ("simulate --phantom --serial-number a/b", "letters, digits and hyphens"),
        ("simulate --phantom --time-lapse 0", "time-lapse"),
        ("simulate --scene kit4", "use --replay"),
        ("simulate --replay missing.npz", "no file missing.npz"),
        ("conform serial:/missing", "--nobody-attached"),
        ("conform serial:/missing --nobody-attached", "no scanner at serial:/missing"),
        ("conform serial:/missing --nobody-attached --only 9", "no clause 9"),
        ("check nonsense", "not a scanner's address"),
        ("check serial:/missing", "no scanner at serial:/missing"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, capsys):
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", "")  # so that what a virtual bus sets is undone
