"""How every file that a command writes is saved."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to write, which is its owner's alone and replaces `path` only once it is whole.

    Its folder is removed afterwards, so it serves for scratch files too.
    """
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a plain file; name another")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent} to write {path.name} in; create it")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".vesica-") as folder:
        draft = Path(folder) / path.name
        draft.touch(0o600)
        yield draft
        draft.replace(path)
