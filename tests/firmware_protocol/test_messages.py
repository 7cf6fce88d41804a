import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_protocol import messages as wire
from firmware_protocol.framing import MAX_CONTENT_BYTES, Unpacker, pack

VECTORS = json.loads((Path(__file__).parents[2] / "docs/protocol-vectors.json").read_text(encoding="utf-8"))

u8, u16, u32 = (st.integers(0, 2**bits - 1) for bits in (8, 16, 32))
contents = st.binary(min_size=1, max_size=MAX_CONTENT_BYTES)
gains, pairs = (st.lists(item, max_size=64).map(tuple) for item in (u8, st.tuples(u8, u8)))
microvolts = st.lists(st.integers(-(2**23), 2**23 - 1), min_size=16, max_size=64)
messages = st.one_of(
    st.sampled_from([wire.Identify(), wire.ReadBack(), wire.Stop(), wire.Heartbeat()]),
    st.builds(wire.Configure, u32, u32, u32, u8, gains, pairs),
    st.builds(wire.Settings, u32, u32, u32, u8, gains, pairs),
    st.builds(wire.Start, u16),
    st.builds(wire.Identity, *[u8] * 5, u16, *[u32] * 4, *[st.text(max_size=16)] * 3),
    st.builds(wire.Status, u8, u8, u8, u32),
    st.builds(wire.Refusal, u8),
    st.builds(wire.Data, u16, u8, u32, u32, u16, microvolts.map(wire.pack_microvolts)),
)


def as_firmware_would_pack(content):
    """A bit and a byte at a time, from the specification's words, with no library."""
    crc = 0xFFFFFFFF
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xEDB88320 if crc & 1 else 0)
    packet, code_at = bytearray([0, 1]), 1
    for byte in content + (crc ^ 0xFFFFFFFF).to_bytes(4, "little"):
        if byte:
            packet[code_at] += 1
        else:
            code_at = len(packet)
        packet.append(byte or 1)
    return bytes(packet) + b"\0"


@pytest.mark.parametrize("vector", VECTORS["messages"], ids=lambda vector: vector["type"])
def test_message_vectors(vector):
    sent = bytes.fromhex(vector["wire"])
    assert as_firmware_would_pack(bytes.fromhex(vector["content"])) == sent
    ((token, message),) = wire.Decoder().messages(sent)
    assert (type(message).__name__, token) == (vector["type"], vector["token"])
    assert (
        json.loads(json.dumps({name: getattr(message, name) for name in vector["fields"]}))
        == vector["fields"]
    )
    assert len(vector["fields"]) == len(vars(message))
    assert wire.encode(message, token) == sent


@pytest.mark.parametrize("vector", VECTORS["streams"], ids=lambda vector: vector["name"])
def test_stream_vectors(vector):
    assert [content.hex(" ") for content in Unpacker().feed(bytes.fromhex(vector["wire"]))] == vector[
        "contents"
    ]


def test_every_type_has_a_vector():
    assert {vector["type"] for vector in VECTORS["messages"]} == {
        kind.__name__ for kind in wire.KINDS.values()
    }


def test_a_data_packet_laid_out_from_the_specification_s_table():
    content = bytes.fromhex("85 00  0201 03 04030201 40420f00  01 02  06 010000 feffff")
    data = wire.Data(0x0102, 3, 0x01020304, 1_000_000, 0b10, wire.pack_microvolts([1, -2]))
    assert wire.encode(data) == as_firmware_would_pack(content)


def test_a_belt_s_injection_fits_four_of_bluetooth_s_smallest_packets():
    assert len(wire.encode(wire.Data(0, 0, 0, 0, 0, bytes(48)))) == 72 <= 4 * 20


@given(microvolts)
def test_readings_are_signed_24_bit_integers(values):
    readings = b"".join(value.to_bytes(3, "little", signed=True) for value in values)
    assert wire.pack_microvolts(values) == readings
    assert wire.unpack_microvolts(readings).tolist() == values


@pytest.mark.parametrize("lists", ["01 00 06 010000", "01 00 04 01000000", "01 00", "02 00"])
def test_data_whose_lists_are_cut_short_is_malformed(lists):
    ((_, message),) = wire.Decoder().messages(pack(b"\x85" + bytes(12) + bytes.fromhex(lists)))
    assert message == wire.Unreadable(0x85, wire.Why.MALFORMED)


@given(contents)
def test_packing(content):
    assert pack(content) == as_firmware_would_pack(content)
    assert Unpacker().feed(pack(content)) == [content]


def test_too_much_content_is_refused():
    with pytest.raises(ValueError, match="248"):
        pack(bytes(249))


@given(st.lists(st.tuples(st.binary(max_size=400), u8, messages), max_size=4), st.integers(1, 100))
def test_messages_survive_any_garbage_and_any_cuts(sent, piece):
    stream = b"".join(garbage + wire.encode(message, token) for garbage, token, message in sent)
    decoder = wire.Decoder()
    got = [item for at in range(0, len(stream), piece) for item in decoder.messages(stream[at : at + piece])]
    assert got == [(token, message) for _, token, message in sent]


def test_every_single_flip_loss_and_doubling_is_caught():
    packet = bytes.fromhex(VECTORS["messages"][-1]["wire"])
    for at in range(1, len(packet) - 1):
        for middle in (b"", packet[at : at + 1] * 2, *(bytes([packet[at] ^ 1 << bit]) for bit in range(8))):
            unpacker = Unpacker()
            assert len(unpacker.feed(packet[:at] + middle + packet[at + 1 :] + packet)) == 1
            assert unpacker.bad_packets


@given(st.sampled_from(list(wire.KINDS)) | u8, st.binary(min_size=1, max_size=60))
def test_any_sound_packet_decodes_or_is_called_unreadable(kind, rest):
    ((_, message),) = wire.Decoder().messages(pack(bytes([kind]) + rest))
    assert kind == (message.type if isinstance(message, wire.Unreadable) else message.TYPE)


def test_endless_garbage_is_not_kept():
    unpacker = Unpacker()
    for _ in range(100):
        unpacker.feed(b"\1" * 10_000)
    assert len(unpacker._unfinished) < 300
