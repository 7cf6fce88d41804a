"""The `vesica` command. Only the chosen command's module is imported, which keeps start-up quick."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

COMMANDS = {
    "demo": "watch a simulated bladder fill and empty, with no hardware",
    "run": "monitor a scanner and publish over MQTT",
    "watch": "draw the live map in the terminal",
    "report": "turn a recording into a printable bladder diary",
    "export": "write a recording as CSV, .npz or FHIR",
    "analyze": "run the bedside monitor over recordings",
    "reconstruct": "map each frame of a file against its first",
    "convert": "turn Sciospec and CSV files into .npz",
    "simulate": "be a virtual scanner",
    "scan": "list serial and Bluetooth scanners",
    "check": "measure a scanner's rate, noise and contacts",
    "conform": "test a scanner's firmware against the specification",
    "train": "simulate a scene and fit a model to it",
    "compare": "train every method on a scene and report how each does",
    "agreement": "compare readings with volumes measured another way",
    "features": "summarise recordings as a table of features",
    "study": "compare four classifiers on a table",
    "classify": "apply a study's saved classifier to new rows",
}

# What to install when a command needs a library that the daemon does not.
EXTRAS = {
    "joblib": "train",
    "torch": "train",
    "matplotlib": "studies",
    "skimage": "studies",
    "sklearn": "studies",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        args = _parser(chosen=argv[0] if argv else "").parse_args(argv)
        return args.run_command(args) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        if library not in EXTRAS:
            raise
        problem = f'this needs {library}; in a clone of Vesica, run: pip install ".[{EXTRAS[library]}]"'
    except (ValueError, OSError) as error:
        problem = " ".join(str(error).split())
    print(f"vesica {argv[0]}: {problem}", file=sys.stderr)
    return 1


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vesica",
        description="A bladder monitor for a 16-electrode EIT belt.",
        epilog="Example: vesica demo",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name == chosen:
            module = importlib.import_module(f"vesica.commands.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser
