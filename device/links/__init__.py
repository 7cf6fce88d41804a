"""Streams of bytes to a scanner: USB serial, Bluetooth LE and TCP."""

from device.address import Address, SerialAddress, TcpAddress
from device.links.link import Link
from device.links.streams import open_serial, open_tcp

__all__ = ["Link", "open_link"]


async def open_link(address: Address) -> Link:
    if isinstance(address, SerialAddress):
        return await open_serial(address)
    if isinstance(address, TcpAddress):
        return await open_tcp(address)
    # Loaded only now, so that the other links work where Bluetooth's libraries do not.
    from device.links.bluetooth import open_bluetooth

    return await open_bluetooth(address)
