"""Be a virtual scanner, which speaks the protocol byte for byte. The first line printed is its address.

It wears a simulated person whose bladder fills and empties, or the resistor phantom, or it replays a file.

Examples:
  vesica simulate --link pty
  vesica simulate --link tcp --protocol sciospec --faults all --seed 3
  vesica simulate --replay tank.npz
"""

import argparse
import asyncio
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simulators.scanner import Replay, Subject


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default_link = "tcp" if sys.platform == "win32" else "pty"
    parser.add_argument(
        "--link", choices=("pty", "tcp", "ble"), default=default_link, help="default: %(default)s"
    )
    parser.add_argument("--protocol", choices=("vesica", "sciospec"), default="vesica")
    parser.add_argument("--port", type=int, default=0, help="for tcp, on loopback (default: any free one)")
    parser.add_argument("--serial-number", metavar="TEXT", help="default: SIM- and six random digits")
    wearer = parser.add_mutually_exclusive_group()
    wearer.add_argument(
        "--scene", default="belt", help="of the person: a name or a TOML file (default: belt)"
    )
    wearer.add_argument("--replay", type=Path, metavar="FILE", help="play these frames, over and over")
    wearer.add_argument(
        "--phantom", action="store_true", help="wear the resistor phantom of `vesica conform`"
    )
    parser.add_argument("--once", action="store_true", help="exit at the end of the replay")
    parser.add_argument(
        "--time-lapse",
        type=float,
        default=1,
        metavar="FACTOR",
        help="how many times faster the person lives (default: 1)",
    )
    parser.add_argument(
        "--faults",
        default="",
        metavar="LIST",
        help="all, or some of flip,lose,double,split,garbage,repeat,stall,unplug,rename,reboot,wrap,drift",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the person and the faults (default: 0)")


def run(args: argparse.Namespace) -> None:
    if args.once and not args.replay:
        raise ValueError("--once needs --replay")
    if args.time_lapse != 1 and args.replay:
        raise ValueError("a replay keeps the times of its file; leave out --time-lapse")
    if args.seed < 0:
        raise ValueError("--seed must be 0 or more")
    with suppress(asyncio.CancelledError):
        asyncio.run(_serve(args))


async def _serve(args: argparse.Namespace) -> None:
    from simulators.scanner import Faults, virtual_scanner

    faults = Faults(*args.faults.lower().replace(",", " ").split(), seed=args.seed)
    subject, electrodes = _subject(args)
    if (task := asyncio.current_task()) and sys.platform != "win32":
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(ending, task.cancel)
    async with virtual_scanner(
        subject,
        args.link,
        args.protocol,
        serial_number=args.serial_number,
        electrodes=electrodes,
        time_lapse=args.time_lapse,
        port=args.port,
        faults=faults,
    ) as scanner:
        print(scanner.address, flush=True)
        print(
            f"Simulated scanner {scanner.serial_number} is waiting for a host. Ctrl-C ends it.",
            file=sys.stderr,
        )
        await scanner.ended()
        await asyncio.sleep(1)  # for the host to read the last frame


def _subject(args: argparse.Namespace) -> "tuple[Subject | Replay, int]":
    from simulators.scanner import Replay, resistor_phantom

    if args.phantom:
        return resistor_phantom, 16
    if args.replay:
        from acquisition.files import open_frames

        file = open_frames(args.replay)
        replay = Replay(
            lambda: ((f.time_s, f.transfer_ohm) for f in file), file.injections, loop=not args.once
        )
        return replay, file.electrodes
    from reconstruction.scenes import load_scene
    from simulators.person import Person

    scene = load_scene(args.scene)
    if not scene.has_person:
        raise ValueError(f"scene {scene.name} has no person in it; for a tank, use --replay")
    return Person(scene, seed=args.seed).potentials_ohm, scene.electrode_count
