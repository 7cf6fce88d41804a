"""Packets in a stream of bytes: a zero, the content and its CRC-32 stuffed with COBS, and a zero.

Stuffing leaves no zero inside a packet, so whatever garbage came before, the next packet is read whole.
"""

import zlib

MAX_CONTENT_BYTES = 248
"""With its checksum this is one COBS block, so stuffing always adds exactly one byte."""
_CRC_BYTES = 4
_MAX_STUFFED_BYTES = MAX_CONTENT_BYTES + _CRC_BYTES + 1


def pack(content: bytes) -> bytes:
    if len(content) > MAX_CONTENT_BYTES:
        raise ValueError(f"a packet holds at most {MAX_CONTENT_BYTES} bytes, not {len(content)}")
    checked = content + zlib.crc32(content).to_bytes(_CRC_BYTES, "little")
    return b"\0%b\0" % b"".join([b"%c%b" % (len(run) + 1, run) for run in checked.split(b"\0")])


class Unpacker:
    """Takes bytes in any pieces, and returns the content of each sound packet."""

    def __init__(self) -> None:
        self.bad_packets = 0
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        *finished, unfinished = (self._unfinished + data).split(b"\0")
        self._unfinished = unfinished[: _MAX_STUFFED_BYTES + 1]  # enough to know that it is too long
        contents = [_unpack(stuffed) for stuffed in finished if stuffed]
        self.bad_packets += contents.count(None)
        return [content for content in contents if content is not None]


def _unpack(stuffed: bytes) -> bytes | None:
    size = len(stuffed)
    if not _CRC_BYTES < size <= _MAX_STUFFED_BYTES:
        return None
    plain, at = bytearray(stuffed), 0
    while at < size:  # each code byte stands for a zero, and gives the distance to the next
        plain[at] = 0
        at += stuffed[at]
    content, crc = bytes(plain[1:-_CRC_BYTES]), int.from_bytes(plain[-_CRC_BYTES:], "little")
    return content if at == size and zlib.crc32(content) == crc else None
