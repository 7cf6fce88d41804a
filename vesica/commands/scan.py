"""List the serial ports and Bluetooth scanners that are within reach, each with the address to paste.

It opens no port, and connects to nothing, unless you name it: each ADDRESS is asked who it is.

Examples:
  vesica scan
  vesica scan serial:/dev/ttyACM0
"""

import argparse
import asyncio
import sys
from contextlib import aclosing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("addresses", nargs="*", metavar="ADDRESS", help="ask these instead of listing")
    parser.add_argument(
        "--protocol", choices=("vesica", "sciospec"), default="vesica", help="in which to ask"
    )
    parser.add_argument(
        "--seconds", type=float, default=3, help="to listen for Bluetooth (default: 3; 0: not at all)"
    )
    parser.add_argument("--bus", metavar="SOCKET", help="the private bus of `vesica simulate --link ble`")


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.seconds <= 600:
        raise ValueError("--seconds must be from 0 to 600")
    rows = asyncio.run(
        _ask(args.addresses, args.protocol) if args.addresses else _list(args.seconds, args.bus)
    )
    width = max((len(address) for address, _ in rows), default=0)
    for address, description in rows:
        print(f"{address:{width}}  {''.join(filter(str.isprintable, description))}")
    if not rows:
        print("No serial port or Bluetooth scanner was found. `vesica simulate` makes one.", file=sys.stderr)


async def _list(seconds: float, bus: str | None) -> list[tuple[str, str]]:
    from device.discovery import serial_ports
    from device.errors import ScannerError

    rows = [(f"serial:{port.name}", port.description) for port in serial_ports()]
    try:
        if seconds:
            from device.links.bluetooth import nearby

            rows += [
                (str(address), f"{name}, {dbm} dBm") for address, name, dbm in await nearby(seconds, bus)
            ]
    except (ScannerError, ImportError) as error:
        print(error, file=sys.stderr)
    return rows


async def _ask(addresses: list[str], protocol: str) -> list[tuple[str, str]]:
    from device.address import parse_address
    from device.discovery import Whereabouts
    from device.drivers import PROTOCOLS
    from device.links import open_link

    rows = []
    for named in [parse_address(text) for text in addresses]:
        for address in await Whereabouts(named).candidates():
            async with aclosing(await open_link(address)) as link:
                rows.append((str(address), str(await PROTOCOLS[protocol](link, None).identify())))
    return rows
