"""Frames with real physics in them, and writers for the files that people have."""

from datetime import datetime, timedelta

import numpy as np

from acquisition.files import Block, open_frames

ADJACENT = np.array([(k, (k + 1) % 16) for k in range(16)])
SKIP_2 = np.array([(k, (k + 3) % 16) for k in range(16)])
BEGAN = datetime(2025, 3, 14, 9, 26, 53)


def disc_volts(frames=3, injections=ADJACENT, seed=0):
    """A uniform disc at 1 mA, in closed form, with 50 Ω contacts, offsets and a little noise."""
    rng, k = np.random.default_rng(seed), np.arange(16)
    chord = np.maximum(2 * np.abs(np.sin(np.pi * (k - k[:, None]) / 16)), 0.05)
    resistance = 50 * np.eye(16) - 100 * np.log(chord)
    ohm = resistance[injections[:, 0]] - resistance[injections[:, 1]]
    return (1e-3 * (ohm + rng.normal(0, 5, (frames, 16, 1)) + rng.normal(0, 0.01, (frames, 16, 16)))).round(6)


def save_npz(path, volts, save=np.savez, **changes):
    arrays = {
        "time_s": 0.4 * np.arange(len(volts)),
        "voltages": volts,
        "injections": ADJACENT,
        "current_a": 1e-3,
    }
    with path.open("wb") as file:
        save(file, **{name: value for name, value in (arrays | changes).items() if value is not None})
    return path


def csv_rows(volts, times=None):
    flat = volts.reshape(len(volts), -1)
    times = times or [f"{0.4 * k:.1f}" for k in range(len(flat))]
    header = ["time_s", *(f"v{k}" for k in range(flat.shape[1]))]
    return [
        header,
        *([time, *(f"{value:.6f}" for value in row)] for time, row in zip(times, flat, strict=True)),
    ]


def save_csv(path, rows, separator=","):
    path.write_text("".join(separator.join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def eit_text(
    volts, number, length=18, injections=ADJACENT, frequencies=("50000.0", "50000.0", "0", "1"), mode=1
):
    """Row r of a sweep holds the volts times r + 1."""
    stamp = (BEGAN + timedelta(seconds=0.4 * number)).strftime("%Y.%m.%d. %H:%M:%S.%f")[:-3]
    header = [
        str(length),
        "2",
        f"setup_{number}",
        stamp,
        *frequencies,
        "0.001",
        "2.5",
        "0.0",
        "1.0",
        "1",
        str(mode),
        "1",
        "1",
    ]
    header.append("MeasurementChannels: " + ",".join(map(str, range(1, 17))))
    header.append("MeasurementChannelsIndependentFromInjectionPattern: " + ",".join(map(str, range(1, 33))))
    lines = header[:length] if length > 9 else [header[0], *header[2:10]]
    for (source, sink), row in zip(injections, volts, strict=True):
        lines.append(f"{source + 1} {sink + 1}")
        for factor in range(1, int(frequencies[3]) + 1):
            parts = [part for value in row for part in (factor * value, -0.1 * value)] + [9.9] * 32 * (
                length == 18
            )
            lines.append("\t".join(f"{part:.6E}" for part in parts))
    return "\n".join(lines) + "\n"


def save_eit(folder, volts, **options):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(volts, 1):
        (folder / f"Frame_{number}.eit").write_text(eit_text(frame, number, **options))
    return folder


def read_all(path, *args, **options):
    return Block.of(list(open_frames(path, *args, **options)))


def damaged(content, chance):
    """Bytes with a few pieces cut, changed or put in, most often near either end, where the structure is."""
    pieces = [
        b"",
        b"\0",
        b"\n",
        b"\r",
        b",",
        b";",
        b'"',
        b"-",
        b"9" * 30,
        b"1e999",
        b"nan",
        b"\xff",
        b" ",
        b":",
    ]
    for _ in range(chance.randint(1, 3)):
        near = chance.randint(0, min(300, len(content)))
        at = chance.choice([near, len(content) - near, chance.randint(0, len(content))])
        new = chance.choice([*pieces, bytes([chance.randint(0, 255)])])
        content = content[:at] + new + content[at + chance.choice([0, 1, len(new), 20, 10**6]) :]
    return content
