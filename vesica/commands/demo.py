"""Watch a simulated bladder fill, raise its alarms and empty, with no hardware.

A virtual scanner on a simulated person talks to the real daemon over a real link. It is a time-lapse: frames
come 2.5 a second, but lie 10 seconds apart on the simulated clock. The recording is deleted at the end,
unless --data-dir is given.

Example: vesica demo --beds 12
"""

import argparse
import os
import tempfile

from vesica.daemon.process import free_or_any, serve
from vesica.daemon.settings import MAX_BEDS, MQTT_PORT, Settings, add_flags, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--beds", type=int, default=1, dest="count", metavar="N", help="show a ward of N beds"
    )
    parser.add_argument(
        "--link",
        choices=["pty", "tcp", "ble"],
        default="pty" if os.name == "posix" else "tcp",
        help="how the virtual scanner is connected (default: %(default)s)",
    )
    not_for_a_demo = ("device", "protocol", "serial_number", "reference", "nobody_attached")
    add_flags(parser, [name for name in Settings.model_fields if name not in not_for_a_demo])


def run(args: argparse.Namespace) -> None:
    if not 1 <= args.count <= MAX_BEDS:
        raise ValueError(f"--beds takes 1 to {MAX_BEDS}, not {args.count}")
    with tempfile.TemporaryDirectory(prefix="vesica-demo-") as scratch:
        settings = read_settings(args, data_dir=scratch, mqtt_port=free_or_any(MQTT_PORT))

        async def main() -> None:
            from vesica.daemon.demo import run_demo

            await run_demo(settings, args.count, args.link)

        serve(main)
