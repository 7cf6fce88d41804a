"""A file of frames has no diary, until the monitor has run over it."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from acquisition.files import FrameFile
from reconstruction.model_file import load_model
from vesica.daemon.archive import Archive
from vesica.messages.commands import EndWear
from vesica.monitor.monitor import Monitor
from vesica.monitor.replay import Replay

EARLIEST_DATE_S = 1e9  # 2001. A file's times below it count from some other origin


@contextmanager
def monitored(path: Path, model: Path | None, start_s: float | None) -> Iterator[Path]:
    """A temporary recording of one wear, with readings and events but no frames."""
    monitor = Monitor(load_model(model), path.stem)
    if not monitor.model.scene.has_person:
        raise ValueError(f"scene {monitor.model.scene.name} has no person, so it keeps no diary")
    replay = Replay(path, monitor, dated=lambda file: _dated(file, start_s))
    with tempfile.TemporaryDirectory(prefix="vesica-") as folder:
        with closing(Archive(Path(folder) / "file.vesica", state=str)) as archive:
            for frame, outputs in tqdm(replay, total=replay.file.count, unit=" frames", disable=None):
                archive.store(frame.time_s, outputs)
                if archive.state_changed:
                    archive.commit()
            archive.store(frame.time_s, monitor.command(frame.time_s, EndWear(id="end"))[1])
        if archive.problem:
            raise OSError(f"cannot work in {folder} ({archive.problem}); free some space there")
        yield archive.path


def _dated(file: FrameFile, start_s: float | None) -> FrameFile:
    first_s = next(iter(file)).time_s
    if start_s is None and first_s < EARLIEST_DATE_S:
        raise ValueError(
            f'the times of {file.name} have no date; give its first as --start "2027-01-31 22:00"'
        )
    by_s = 0 if start_s is None else start_s - first_s
    return replace(
        file,
        blocks=lambda: (replace(block, time_s=block.time_s + by_s) for block in file.blocks()),
        marks=tuple(replace(mark, time_s=mark.time_s + by_s) for mark in file.marks),
    )
