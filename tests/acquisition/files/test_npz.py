import io
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from support.frame_files import ADJACENT, SKIP_2, disc_volts, read_all, save_npz

from acquisition.files import Block, FileError, FileMark, FrameFile, open_frames, write_npz

VOLTS = disc_volts()
MARKS = {"mark_time_s": [9.0, 1.0], "mark_kind": ["voided", "check"], "mark_ml": [300, 20]}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "stored",
    [
        np.float32,
        np.asfortranarray,
        lambda v: v + 1j,
        lambda v: v.astype(">f8"),
        lambda v: v.reshape(-1, 256),
    ],
    ids=["single", "by column", "complex", "big-endian", "flat"],
)
def test_any_layout_gives_the_same_frames(tmp_path, save, stored):
    volts = disc_volts(1030 if save is np.savez else 3)
    block = read_all(save_npz(tmp_path / "no extension", stored(volts), save), ADJACENT)
    np.testing.assert_array_equal(block.voltages, np.float32(volts))
    np.testing.assert_array_equal(block.time_s, 0.4 * np.arange(len(volts)))


def test_marks_come_in_order_and_empty_arrays_are_none(tmp_path):
    file = open_frames(save_npz(tmp_path / "a.npz", VOLTS, **MARKS))
    assert file.marks == (FileMark(1, "check", 20), FileMark(9, "voided", 300))
    assert open_frames(save_npz(tmp_path / "b.npz", VOLTS, **dict.fromkeys(MARKS, ()))).marks == ()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time_s": None, "current_a": None}, "lacks the arrays current_a, time_s"),
        ({"time_s": [0, 1, 1]}, "frame 3: its time is not later"),
        ({"time_s": [0, 1, np.inf]}, "frame 3: its time"),
        ({"time_s": [0, 1]}, r"`time_s`.*must be \(3,\)"),
        ({"time_s": ["a", "b", "c"]}, "plain numbers"),
        ({"voltages": VOLTS[:, :5]}, r"shaped \(3, 5, 16\)"),
        ({"voltages": VOLTS[:, :, :13]}, "neighbour differences"),
        ({"voltages": VOLTS - np.roll(VOLTS, -1, axis=2)}, "neighbour differences"),
        ({"voltages": VOLTS[:, :, np.random.default_rng(0).permutation(16)]}, "order"),
        ({"voltages": VOLTS[:0], "time_s": []}, "no frames"),
        ({"voltages": VOLTS * [[[1]], [[np.nan]], [[1]]]}, "frame 2: a voltage is not a finite"),
        ({"voltages": VOLTS * [[[1]], [[1]], [[1e36]]]}, "frame 3: a voltage is not"),
        ({"voltages": VOLTS.astype(object)}, "plain numbers"),
        ({"voltages": np.abs(VOLTS)}, "unsigned"),
        ({"voltages": -VOLTS}, "opposite sign"),
        ({"voltages": VOLTS * 1e3}, "wrong unit"),
        ({"voltages": VOLTS / 1e3}, "wrong unit"),
        ({"voltages": disc_volts(injections=SKIP_2)}, "shows another injection pattern"),
        ({"current_a": 1.0}, "current is in the wrong unit"),
        ({"current_a": 0.0}, "wrong unit"),
        ({"injections": ADJACENT + 1}, "numbered 0 to 15"),
        ({"injections": ADJACENT.T}, "must be pairs"),
        ({"format_version": 2}, "later Vesica"),
        ({"mark_ml": [1.0]}, "all of one length"),
        (MARKS | {"mark_kind": ["voided", "drink"]}, "a mark 'drink'"),
        (MARKS | {"mark_ml": [-1, 2]}, "0 mL or more"),
    ],
)
def test_a_bad_file_is_named_as_such(tmp_path, changes, message):
    with pytest.raises(FileError, match=message):
        read_all(save_npz(tmp_path / "bad.npz", VOLTS, **changes))


def test_another_pattern_than_the_scene_s_is_refused(tmp_path):
    with pytest.raises(FileError, match=r"0-1, 1-2.*0-3, 1-4"):
        open_frames(save_npz(tmp_path / "a.npz", VOLTS), SKIP_2)


def test_offsets_are_not_taken_for_missing_signs_nor_a_belt_that_is_off_for_a_wrong_unit(tmp_path):
    open_frames(save_npz(tmp_path / "a.npz", VOLTS + 2))
    off = 50 * (np.eye(16)[ADJACENT[:, 0]] - np.eye(16)[ADJACENT[:, 1]]) + np.random.default_rng(0).normal(
        0, 0.1, VOLTS.shape
    )
    open_frames(save_npz(tmp_path / "b.npz", off))


def test_a_header_that_promises_terabytes_costs_nothing(tmp_path):
    path, header = save_npz(tmp_path / "a.npz", VOLTS, injections=None), io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<i8", "fortran_order": False, "shape": (2**40, 2)}
    )
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("injections.npy", header.getvalue())
    with pytest.raises(FileError, match="too large"):
        open_frames(path)


def test_what_is_written_opens_in_numpy_and_keeps_ohms_flags_and_marks(tmp_path):
    currents = np.float32(np.random.default_rng(0).uniform(0.5e-3, 1e-3, (3, 16)))
    block = Block(np.arange(3.0), np.float32(VOLTS * currents[..., None] * 1e3), currents, VOLTS > 0.2)
    marks = (FileMark(1, "volume", 50),)
    file = FrameFile(name="a", injections=ADJACENT, electrodes=16, count=3, blocks=lambda: iter([block]))
    write_npz(tmp_path / "a.npz", replace(file, frequency_hz=5e4, simulated=True, marks=marks))

    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["current_a"].shape == ()
        np.testing.assert_allclose(arrays["voltages"] / arrays["current_a"], VOLTS * 1e3, rtol=1e-5)
        assert arrays["mark_kind"].tolist() == ["volume"]
    again = open_frames(tmp_path / "a.npz")
    assert (again.frequency_hz, again.simulated, again.marks) == (5e4, True, marks)
    np.testing.assert_array_equal(Block.of(list(again)).clipped, block.clipped)
    assert (tmp_path / "a.npz").stat().st_mode & 0o077 == 0


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    bad = save_npz(tmp_path / "bad.npz", disc_volts(1100), time_s=np.r_[:1099, 0])
    (tmp_path / "out.npz").write_text("old")
    with pytest.raises(FileError, match="frame 1100"):
        write_npz(tmp_path / "out.npz", open_frames(bad))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.npz", "out.npz"]
    assert (tmp_path / "out.npz").read_text() == "old"


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = save_npz(tmp_path / "a.npz", np.repeat(np.float32(VOLTS), 10_000, axis=0))
    tracemalloc.start()
    write_npz(tmp_path / "b.npz", open_frames(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3
