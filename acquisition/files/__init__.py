"""Files of frames. Each is known by its content, and streamed in bounded memory."""

from acquisition.files.content import Block, FileError, FileMark, FrameFile
from acquisition.files.npz import write_npz
from acquisition.files.opening import open_frames

__all__ = ["Block", "FileError", "FileMark", "FrameFile", "open_frames", "write_npz"]
