import os
import select
from types import SimpleNamespace

from vesica.cli import main


def test_ports_are_listed_and_not_written_to_even_without_bluetooth(monkeypatch, capsys, tmp_path):
    ours, theirs = os.openpty()
    port = SimpleNamespace(device=os.ttyname(theirs), description="Modem\x1b[2J", serial_number=None)
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: [port])
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", "")
    assert main(["scan", "--bus", str(tmp_path / "no bus")]) == 0
    printed = capsys.readouterr()
    assert printed.out == f"serial:{port.device}  Modem[2J\n"
    assert "Bluetooth is not available" in printed.err
    assert not select.select([ours], [], [], 0)[0]
    os.close(ours)
    os.close(theirs)
