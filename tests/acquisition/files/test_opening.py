"""Formats are known by content, and no damage gets past the readers as anything but a one-line message."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.frame_files import csv_rows, damaged, disc_volts, read_all, save_csv, save_eit, save_npz

from acquisition.files import FileError, open_frames

VOLTS = disc_volts(2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npz", b"", "is empty"),
        ("a.csv", b"MATLAB 5.0 MAT-file", "MATLAB"),
        ("a.eit", b"\x33\0\0\0\x10", "another vendor's format, perhaps Dräger"),
        ("a.npz", b"\x93NUMPY\1\0", "single NumPy array"),
        ("a.npz", b"PK\3\4abc", "cut short"),
        ("a.xlsx", b"PK\5\6" + bytes(18), "workbook"),
        ("a.csv", "t,v".encode("utf-16"), "UTF-16"),
        ("a.npz", b"hello\nworld\n", "256 voltages"),
    ],
)
def test_other_formats_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileError, match=message):
        open_frames(tmp_path / name)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    save_eit(folder, VOLTS)
    return {
        "npz": save_npz(folder / "a.npz", VOLTS, np.savez_compressed),
        "csv": save_csv(folder / "a.csv", csv_rows(VOLTS)),
        "eit": folder / "Frame_1.eit",
    }


@pytest.mark.parametrize("kind", ["npz", "csv", "eit"])
@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(chance=st.randoms(use_true_random=False))
def test_any_damage_gives_sound_frames_or_a_message(sound, kind, chance):
    path = sound[kind].with_name("damaged")
    path.write_bytes(damaged(sound[kind].read_bytes(), chance))
    try:
        block = read_all(path)
    except ValueError as error:
        assert str(path) in str(error)
    else:
        assert np.isfinite(block.voltages).all()
        if kind == "npz":  # which has checksums
            np.testing.assert_array_equal(block.voltages, np.float32(VOLTS))
