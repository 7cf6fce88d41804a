"""The scanner's end of each link."""

import sys

from simulators.scanner.links.port import Port, Receiver
from simulators.scanner.links.tcp import TcpPort

__all__ = ["LINKS", "Port", "make_port"]

LINKS = ("pty", "tcp", "ble")


def make_port(link: str, receive: Receiver, serial_number: str, tcp_port: int, renames: bool) -> Port:
    """The others are loaded only when asked for, as each needs what some systems lack."""
    if link == "tcp":
        return TcpPort(receive, tcp_port)
    if link == "pty" and sys.platform != "win32":
        from simulators.scanner.links.pty import PtyPort

        return PtyPort(receive, renames)
    if link == "ble" and sys.platform == "linux":
        from simulators.scanner.links.bluez import BluezPort

        return BluezPort(receive, serial_number)
    raise ValueError(f"there is no virtual link {link!r} on this system; use tcp")
