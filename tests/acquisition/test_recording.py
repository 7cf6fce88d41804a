import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest

from acquisition import recording_writer
from acquisition.files import open_frames
from acquisition.frame import Frame
from acquisition.recording import Recording, Source, StoredReading
from acquisition.recording_writer import RecordingWriter

PAIRS = [[k, (k + 1) % 16] for k in range(16)]


def make_frames(count, start_s=1.8e9):
    rng = np.random.default_rng(0)
    return [
        Frame(
            start_s + 0.4 * k,
            rng.normal(size=(16, 16)).astype(np.float32),
            rng.uniform(size=16).astype(np.float32),
            rng.uniform(size=(16, 16)) < 0.1 if k % 7 == 0 else None,
        )
        for k in range(count)
    ]


def written(writer):
    done = threading.Event()
    writer.commit(done.set)
    assert done.wait(60)


@pytest.fixture
def writer(tmp_path):
    with closing(RecordingWriter(tmp_path / "data" / "bed.vesica")) as writer:
        writer.source(Source(0, "A", True, 1e5, PAIRS))
        yield writer


def test_frames_come_back_exactly_while_the_recording_is_written(writer):
    frames = make_frames(2500)
    for frame in frames:
        writer.frame(frame)
    written(writer)
    file = open_frames(writer.path)
    writer.frame(make_frames(1, 1.9e9)[0])
    written(writer)

    assert (file.count, file.simulated, file.injections.tolist()) == (2500, True, PAIRS)
    for read, frame in zip(file, frames, strict=True):
        assert read.time_s == pytest.approx(frame.time_s, abs=1e-6, rel=0)
        for name in ("voltages", "current_a", "clipped"):
            assert np.array_equal(getattr(read, name), getattr(frame, name))


def test_the_trend_has_the_last_reading_of_each_step_and_none_in_a_gap(writer):
    for second in [*range(100), *range(300, 400)]:
        writer.reading(StoredReading(second, second, 0, 0, 0, None))
    written(writer)
    with Recording(writer.path) as recording:
        assert [point.volume_ml for point in recording.trend(0, 400, points=8)] == [49, 99, 349, 399]


def test_files_are_the_owners_alone(writer):
    written(writer)
    paths = [writer.path.parent, *writer.path.parent.iterdir()]
    assert len(paths) == 5 and not any(path.stat().st_mode & 0o077 for path in paths)


def test_a_second_writer_is_refused(writer):
    with pytest.raises(OSError, match="in use by another daemon"):
        RecordingWriter(writer.path)


def test_a_full_disk_keeps_the_events_and_the_newest_frames_and_counts_the_rest(writer, monkeypatch):
    monkeypatch.setattr(recording_writer, "BACKLOG_ROWS", 200)
    written(writer)
    writer._database.execute("PRAGMA max_page_count = 1")
    writer.event("void", 1, "wear", 0, '{"kind": "void"}')
    frames = make_frames(500)
    for frame in frames:
        writer.frame(frame)
    written(writer)
    assert "full" in writer.problem

    writer._database.execute("PRAGMA max_page_count = 1000000")
    written(writer)
    with Recording(writer.path) as recording:
        assert [frame.time_s for frame in recording.frames()] == pytest.approx(
            [frame.time_s for frame in frames[-100:]], abs=1e-5, rel=0
        )
        assert (len(recording.event_documents()), writer.frames_dropped, writer.problem) == (1, 400, None)


def test_a_long_wear_is_erased_in_parts_across_a_restart_and_its_space_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(recording_writer, "ERASED_AT_ONCE", 100)
    path, frames = tmp_path / "bed.vesica", make_frames(1200)
    with closing(RecordingWriter(path)) as writer:
        writer.wear("old", frames[0].time_s, frames[999].time_s, "{}")
        for frame in frames[:1000]:
            writer.frame(frame)
            writer.reading(StoredReading(frame.time_s, 1, 0, 2, 0, None))
        writer.delete_wear("old")
    with closing(RecordingWriter(path)) as writer, Recording(path) as recording:
        assert recording.wear_documents() == [] and 0 < recording.frame_count() < 1000
        for frame in frames[1000:]:
            writer.frame(frame)
            written(writer)
        assert (recording.frame_count(), list(recording.readings())) == (200, [])
    assert path.stat().st_size < 400_000 and frames[500].voltages.tobytes() not in path.read_bytes()


def test_frames_of_no_wear_expire(writer):
    frames = make_frames(30)
    writer.wear("kept", frames[20].time_s, None, "{}")
    for frame in frames:
        writer.frame(frame)
    with Recording(writer.path) as recording:
        for before, left in ((5, 25), (29, 10)):
            writer.delete_unowned(frames[before].time_s)
            written(writer)
            assert recording.frame_count() == left


def spoil(path, kind):
    if kind == "text":
        path.write_text("time,volume\n" * 100)
    elif kind == "cut":
        path.write_bytes(path.read_bytes()[:20000])
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute(kind)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("text", "not a database"),
        ("cut", "malformed"),
        ("PRAGMA application_id = 1", "not a Vesica recording"),
        ("PRAGMA user_version = 2", "upgrade Vesica"),
    ],
)
def test_a_file_that_is_no_recording_of_ours_is_refused_and_left_alone(tmp_path, kind, cause):
    path = tmp_path / "bed.vesica"
    RecordingWriter(path).close()
    spoil(path, kind)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=cause), Recording(path) as recording:
        recording.frame_count()
    with pytest.raises(ValueError, match=cause):
        RecordingWriter(path)
    assert path.read_bytes() == before
