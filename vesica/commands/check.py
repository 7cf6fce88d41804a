"""Measure for a few seconds, and report a scanner's rate, loss, noise, reciprocity and contacts.

It keeps to the current limit, so the belt may be worn. It exits with 1 if it finds a problem.

Example:
  vesica check serial:/dev/ttyACM0
"""

import argparse
import asyncio
import sys

from device.address import SYNTAX


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("address", metavar="ADDRESS", help=SYNTAX)
    parser.add_argument("--protocol", choices=("vesica", "sciospec"), default="vesica")
    parser.add_argument("--scene", default="belt", help="gives the pairs and the current (default: belt)")
    parser.add_argument("--seconds", type=float, default=5, help="default: 5")
    parser.add_argument("--gain", type=int, default=1, help="1 to 100 (default: 1)")
    parser.add_argument("--trace", action="store_true", help="print the decoded packets")


def run(args: argparse.Namespace) -> int:
    from acquisition.source import Source
    from device.setup import Setup, current_limit_a
    from reconstruction.scenes import load_scene
    from vesica.scanner_health import measure_health

    if not 0 < args.seconds <= 3600:
        raise ValueError("--seconds must be above 0, and 3600 at most")
    scene = load_scene(args.scene)
    current_a = min(scene.current_a, current_limit_a(scene.frequency_hz, "CF"))
    setup = Setup(scene.injections, scene.electrode_count, current_a, scene.frequency_hz, gain=args.gain)
    source = Source(args.address, setup, args.protocol, trace=print if args.trace else None)
    if sys.stderr.isatty():
        print(f"Measuring for {args.seconds:g} s...", file=sys.stderr)
    health = asyncio.run(measure_health(source, args.seconds))
    print(health.report())
    return int(bool(health.problems()))
