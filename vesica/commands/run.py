"""Monitor a scanner: record its frames, publish maps, readings and alarms over MQTT, and serve the page.

It waits for a scanner that is not there yet. Every option is also a key of the --config file (data_dir) and
an environment variable (VESICA_DATA_DIR). A file with [[beds]] tables runs a ward.

Example: vesica run --device serial:/dev/ttyACM0 --bed room-4 --broker mqtt://localhost:1883
"""

import argparse

from vesica.daemon.process import serve
from vesica.daemon.settings import BedSettings, BrokerSettings, Settings, add_flags, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    first = [name for name in BedSettings.model_fields if name not in BrokerSettings.model_fields]
    add_flags(parser, dict.fromkeys([*first, *Settings.model_fields]))


def run(args: argparse.Namespace) -> None:
    settings = read_settings(args)
    settings.each_bed()  # a mistake shows before the slow imports

    async def main() -> None:
        from vesica.daemon.ward import run_ward

        await run_ward(settings)

    serve(main)
