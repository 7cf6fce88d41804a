import re

import numpy as np
import pytest
from sciopy.doteit import doteit_in_SingleEitFrame
from support.frame_files import BEGAN, SKIP_2, disc_volts, eit_text, read_all, save_eit

from acquisition.files import FileError, open_frames

VOLTS = disc_volts(11)


def rewrite(folder, change):
    for file in folder.iterdir():
        file.write_bytes(change(file.read_text()).encode())
    return folder


@pytest.mark.parametrize("length", [9, 11, 18])
def test_each_header_kind_in_the_order_of_the_numbers(tmp_path, length):
    block = read_all(save_eit(tmp_path, VOLTS, length=length))
    np.testing.assert_allclose(block.voltages, VOLTS, atol=1e-7)
    np.testing.assert_allclose(block.time_s - BEGAN.timestamp(), 0.4 * np.arange(1, 12), atol=1e-6)
    assert block.clipped is None
    assert open_frames(tmp_path).frequency_hz == 50e3


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
        lambda text: re.sub(r"(\d)\.(\d+E)", r"\1,\2", text),
        lambda text: re.sub(r"(:\d\d)\.\d+", r"\1", text),
    ],
    ids=["Windows", "decimal commas", "no fractions of seconds"],
)
def test_other_spellings(tmp_path, change):
    block = read_all(rewrite(save_eit(tmp_path, VOLTS), change))
    np.testing.assert_allclose(block.voltages, VOLTS, atol=1e-7)
    np.testing.assert_allclose(np.diff(block.time_s), 0.4, atol=0.21)


def test_sciopy_reads_the_same_from_a_file(tmp_path):
    file = open_frames(save_eit(tmp_path, disc_volts(1, SKIP_2), injections=SKIP_2))
    theirs = doteit_in_SingleEitFrame((tmp_path / "Frame_1.eit").read_text().split("\n"))
    (frame,) = file
    rows = [getattr(theirs, f"{source + 1}_{sink + 1}")[:16].real for source, sink in file.injections]
    np.testing.assert_allclose(frame.voltages, rows, rtol=1e-6)
    assert frame.current_a == pytest.approx(float(theirs.current_amplitude))
    assert file.frequency_hz == float(theirs.f_min)


def test_pairs_come_from_the_file_and_the_parent_folder_will_do(tmp_path):
    save_eit(tmp_path / "setup", disc_volts(2, SKIP_2), injections=SKIP_2)
    (tmp_path / "setup" / "._Frame_1.eit").write_bytes(b"\0\5\26\7")
    np.testing.assert_array_equal(open_frames(tmp_path).injections, SKIP_2)


def test_a_sweep_gives_one_frequency(tmp_path):
    save_eit(tmp_path, VOLTS[:1], frequencies=("1000", "1000000", "1", "4"))
    np.testing.assert_allclose(read_all(tmp_path).voltages, 3 * VOLTS[:1], atol=1e-6)
    np.testing.assert_allclose(read_all(tmp_path, frequency_hz=1e4).voltages, 2 * VOLTS[:1], atol=1e-6)
    with pytest.raises(FileError, match="nearest is 10000 Hz"):
        open_frames(tmp_path, frequency_hz=2e4)


@pytest.mark.parametrize("length", [11, 18])
def test_silent_clipping_is_flagged(tmp_path, length):
    volts = VOLTS[:1].copy()
    driven = np.abs(volts) > 0.2
    volts[driven] = 1.267 * np.sign(volts[driven])
    np.testing.assert_array_equal(read_all(save_eit(tmp_path, volts, length=length)).clipped, driven)


@pytest.mark.parametrize("number", [1, 2])
def test_a_file_cut_anywhere_is_refused(tmp_path, number):
    save_eit(tmp_path, VOLTS[:2])
    text = eit_text(VOLTS[number - 1], number)
    line_ends = [found.end() for found in re.finditer("\n", text)][:-1]
    for size in [0, *line_ends, *range(5, len(text), 397), len(text) - 2]:
        (tmp_path / f"Frame_{number}.eit").write_text(text[:size])
        with pytest.raises(FileError, match="cut short"):
            read_all(tmp_path)


@pytest.mark.parametrize("frequency", ["1e999", "nan", "-5"])
def test_an_impossible_frequency_is_refused(tmp_path, frequency):
    with pytest.raises(FileError, match="damaged"):
        open_frames(save_eit(tmp_path, VOLTS[:1], frequencies=(frequency, frequency, "0", "1")))


def test_what_is_not_supported_is_named(tmp_path):
    with pytest.raises(FileError, match="no Sciospec"):
        open_frames(tmp_path)
    with pytest.raises(FileError, match="differential"):
        open_frames(save_eit(tmp_path, VOLTS[:1], mode=2))
    (tmp_path / "Frame_1.eit").write_bytes(b"\x33\0\0\0---Draeger EIT-Software---")
    with pytest.raises(FileError, match="Dräger"):
        open_frames(tmp_path)
    (tmp_path / "other_1.eit").touch()
    with pytest.raises(FileError, match="several recordings"):
        open_frames(tmp_path)
