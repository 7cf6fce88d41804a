import pytest

from device.address import BleAddress, SerialAddress, TcpAddress, parse_address


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("serial:/dev/ttyACM0", SerialAddress("/dev/ttyACM0")),
        ("serial:///dev/ttyACM*", SerialAddress("/dev/ttyACM*")),
        (" /dev/ttyUSB0\n", SerialAddress("/dev/ttyUSB0")),
        ("COM12", SerialAddress("COM12")),
        ("Serial:COM3,baud=9600", SerialAddress("COM3", 9600)),
        ("tcp:scanner.example:5000", TcpAddress("scanner.example", 5000)),
        ("TCP://192.0.2.1:5000/", TcpAddress("192.0.2.1", 5000)),
        ("tcp:[::1]:5000", TcpAddress("::1", 5000)),
        ("ble:C0:11:22:33:44:55", BleAddress("C0:11:22:33:44:55")),
        ("ble:Vesica AB-1,bus=/run/bus", BleAddress("Vesica AB-1", "/run/bus")),
    ],
)
def test_addresses(text, address):
    assert parse_address(text) == address
    assert parse_address(str(address)) == address


@pytest.mark.parametrize(
    "text",
    [
        "",
        "belt",
        "serial:",
        "serial://",
        "serial:spy://x",
        "serial:x,baud=0",
        "tcp:host",
        "tcp:host:0",
        "tcp:a..b:1",
        "tcp:host:70000",
        "ble:",
    ],
)
def test_wrong_addresses_get_the_syntax(text):
    with pytest.raises(ValueError, match="serial:PORT"):
        parse_address(text)
