"""Where scanners may be. Nothing here opens a port."""

import asyncio
import fnmatch
import glob
from dataclasses import dataclass, replace
from pathlib import Path

from serial.tools import list_ports

from device.address import Address, SerialAddress


@dataclass(frozen=True)
class Port:
    name: str
    description: str
    usb_identity: tuple[int, int, str] | None
    """Vendor, product and serial number, which stay the same when the port's name changes."""


def serial_ports() -> list[Port]:
    return [
        Port(
            port.device,
            port.description,
            (port.vid, port.pid, port.serial_number) if port.serial_number else None,
        )
        for port in sorted(list_ports.comports(), key=lambda port: port.device)
    ]


class Whereabouts:
    """The places to look for one scanner. A USB port that fails often comes back under another name."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._usb_identity: tuple[int, int, str] | None = None

    async def candidates(self) -> list[Address]:
        if not isinstance(self.address, SerialAddress):
            return [self.address]
        named, names = self.address.port, []
        if "*" in named or self._usb_identity:
            ports = await asyncio.to_thread(serial_ports)
            names += [port.name for port in ports if port.usb_identity == (self._usb_identity or ())]
            names += fnmatch.filter([port.name for port in ports], named)
            names += sorted(glob.glob(named))  # noqa: PTH207 (Path.glob takes no absolute pattern)
        return [replace(self.address, port=name) for name in dict.fromkeys(names or [named])]

    async def found_at(self, address: Address) -> None:
        if isinstance(address, SerialAddress) and not self._usb_identity:
            names = (address.port, str(Path(address.port).resolve()))
            ports = await asyncio.to_thread(serial_ports)
            self._usb_identity = next((port.usb_identity for port in ports if port.name in names), None)
