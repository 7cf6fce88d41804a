"""Feed damaged input to both codecs, both drivers and every reader, for longer than the tests can.

A failure prints the target and seed that repeat it.

Example: python tests/fuzz.py --seconds 600
"""

import argparse
import random
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from support.fast_loop import run_fast
from support.frame_files import csv_rows, damaged, disc_volts, read_all, save_csv, save_eit, save_npz
from support.scanners import SETUP, Witness, host_of, scanner_on
from tqdm import tqdm

from acquisition.frame import Frame
from device.drivers.native import to_configure
from firmware_protocol import messages, sciospec
from firmware_protocol.framing import Unpacker, pack
from simulators.scanner import Faults, resistor_phantom
from simulators.scanner.faults import OF_BYTES
from simulators.scanner.native import NativeFirmware
from vesica.studies.dataset import read_dataset

VOLTS = disc_volts(2)
STUDY = b"person,seen,group,weight (kg),ml\n" + b"".join(
    b"P%d,2025-03-1%d,%c,7%d.5,%d\n" % (n, n, 97 + n % 2, n, 99 * n) for n in range(6)
)


def in_pieces(stream, chance):
    size = chance.randint(1, 200)
    return [stream[at : at + size] for at in range(0, len(stream), size)]


def vesica_codec(chance, folder):
    """Nothing comes out that was not sent, and the first packet after the damage is read."""
    *sent, last = [chance.randbytes(chance.randint(2, 248)) for _ in range(5)]
    stream, unpacker = damaged(b"".join(map(pack, sent)), chance) + pack(last), Unpacker()
    got = [content for piece in in_pieces(stream, chance) for content in unpacker.feed(piece)]
    assert set(got) <= {*sent, last} and got[-1] == last


def vesica_firmware(chance, folder):
    """Requests that were spoilt before their checksum was made."""
    firmware = NativeFirmware(resistor_phantom, "SIM-1", 16, 1)
    for request in (to_configure(SETUP), messages.Start(0), messages.Heartbeat()):
        (content,) = Unpacker().feed(messages.encode(request, 1))
        firmware.receive(pack(damaged(content, chance)[:248] if chance.random() < 0.6 else content))
        firmware.advance(firmware.now_s + 0.1)
        if firmware.running and firmware.settings.applied_part == messages.AppliedPart.CF:
            assert firmware.settings.current_na <= 10 * firmware.settings.frequency_hz


def sciospec_codec(chance, folder):
    """With no checksum a false start can follow another, but it soon finds its place again."""
    volts = [tuple(chance.uniform(-5, 5) for _ in range(16)) for _ in range(9)]
    sent, decoder = [sciospec.Data(1, (1, 2), 0, 0, v, v).message() for v in volts], sciospec.Decoder()
    encoded = [message.encode() for message in sent]
    stream = damaged(b"".join(encoded[:3]), chance) + b"".join(encoded[3:])
    got = [message for piece in in_pieces(stream, chance) for message in decoder.feed(piece)]
    assert (got + decoder.flush())[-1] == sent[-1]


def drivers(chance, folder):
    """A quarter of a minute on a bad link."""
    protocol, witness = chance.choice(["vesica", "sciospec"]), Witness()
    rate = chance.choice([0.01, 0.05, 0.2])
    faults = Faults(*OF_BYTES, "reboot", seed=chance.randrange(2**32), per_packet=rate, every_s=6)

    async def listen():
        async with (
            scanner_on("tcp", protocol, witness, faults=faults) as scanner,
            host_of(scanner.address, protocol) as host,
        ):
            witness.watch(scanner)
            with suppress(TimeoutError):
                await host.next(type(None), within_s=15)
        return host.all(Frame)

    frames = run_fast(listen())
    assert witness.highest_start_a < 1.00001e-3
    assert protocol == "sciospec" or all(map(witness.is_exact, frames))


def files_of_frames(chance, folder):
    name, path = chance.choice(["a.npz", "a.csv", "Frame_1.eit"]), folder / "damaged"
    path.write_bytes(damaged((folder / name).read_bytes(), chance))
    try:
        voltages = read_all(path).voltages
    except ValueError as error:
        assert str(path) in str(error)
    else:
        assert np.isfinite(voltages).all()
        assert name != "a.npz" or np.array_equal(voltages, np.float32(VOLTS))


def study_tables(chance, folder):
    (path := folder / "damaged").write_bytes(damaged(STUDY, chance))
    try:
        assert np.isfinite(read_dataset(path, "group").rows).all()
    except ValueError as error:
        assert str(path) in str(error) or "class" in str(error)


TARGETS = (vesica_codec, vesica_firmware, sciospec_codec, drivers, files_of_frames, study_tables)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=300, help="of processor time (default: 300)")
    parser.add_argument("--seed", type=int, default=0, help="of each target's first case")
    parser.add_argument("--only", choices=[target.__name__ for target in TARGETS])
    args = parser.parse_args()
    targets = [target for target in TARGETS if args.only in (None, target.__name__)]
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = save_eit(Path(name), VOLTS)
        save_npz(folder / "a.npz", VOLTS, np.savez_compressed)
        save_csv(folder / "a.csv", csv_rows(VOLTS))
        for target in targets:
            seed, until_s = args.seed, time.process_time() + args.seconds / len(targets)
            with tqdm(desc=target.__name__, unit=" cases", leave=False, disable=None) as progress:
                while time.process_time() < until_s:
                    try:
                        target(random.Random(seed), folder)
                    except Exception as error:
                        error.add_note(f"Repeat it with --only {target.__name__} --seed {seed}")
                        raise
                    seed += 1
                    progress.update()
            print(f"{target.__name__}: {seed - args.seed:,} cases, no failure", flush=True)


if __name__ == "__main__":
    main()
