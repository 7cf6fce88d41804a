"""Subscribe to a bed and draw its live map, volume and alarms in the terminal.

Example: vesica watch --broker mqtt://localhost:1883 --bed room-4
"""

import argparse

from vesica.daemon.process import serve
from vesica.daemon.settings import BrokerSettings, add_flags, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bed", metavar="NAME", help="default: the first that sends a map")
    parser.add_argument("--count", type=int, metavar="N", help="stop after drawing N maps")
    add_flags(parser, [*BrokerSettings.model_fields, "mqtt_port"])


def run(args: argparse.Namespace) -> None:
    settings = read_settings(args)
    if args.count is not None and args.count < 1:
        raise ValueError(f"--count takes 1 or more, not {args.count}")

    async def main() -> None:
        from vesica.mqtt.watcher import watch

        await watch(settings, args.count)

    serve(main)
