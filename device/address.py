"""How users name a scanner."""

import re
from dataclasses import dataclass

SYNTAX = "serial:PORT (serial:/dev/ttyACM0, serial:COM3), tcp:HOST:PORT, or ble:ADDRESS or ble:NAME"
DEFAULT_BAUD = 115200


@dataclass(frozen=True)
class SerialAddress:
    port: str
    """A name, or a pattern with `*` for any of several."""
    baud: int = DEFAULT_BAUD

    def __str__(self) -> str:
        return f"serial:{self.port}" + (f",baud={self.baud}" if self.baud != DEFAULT_BAUD else "")


@dataclass(frozen=True)
class TcpAddress:
    host: str
    port: int

    def __str__(self) -> str:
        return f"tcp:[{self.host}]:{self.port}" if ":" in self.host else f"tcp:{self.host}:{self.port}"


@dataclass(frozen=True)
class BleAddress:
    target: str
    """A Bluetooth address, an advertised name or a serial number."""
    bus: str | None = None
    """The socket of a private D-Bus, on which a virtual BlueZ runs."""

    def __str__(self) -> str:
        return f"ble:{self.target}" + (f",bus={self.bus}" if self.bus else "")


Address = SerialAddress | TcpAddress | BleAddress


def parse_address(text: str) -> Address:
    def match(pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, text.strip(), re.IGNORECASE | re.ASCII)

    if found := match(r"(?:serial:(?://)?+|(?=/dev/|COM\d+\b))((?!.*://)[^,\0]+)(?:,baud=([1-9]\d{1,6}))?"):
        return SerialAddress(found[1], int(found[2] or DEFAULT_BAUD))
    host = r"\[([\da-f:.]+(?:%\w+)?)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)"
    if (found := match(rf"tcp:(?://)?(?:{host}):(\d{{1,5}})/?")) and 0 < int(found[3]) < 2**16:
        return TcpAddress(found[1] or found[2], int(found[3]))
    if found := match(r"ble:(?://)?+([^,]+)(?:,bus=([^,;\0]+))?"):
        return BleAddress(found[1], found[2])
    raise ValueError(f"{text!r} is not a scanner's address; write {SYNTAX}. `vesica scan` lists candidates")
