from hypothesis import given
from hypothesis import strategies as st

from firmware_protocol.sciospec import Data, Decoder, Field, Message, Tag

ACK = Message(Tag.STATUS, b"\x83")
u8 = st.integers(0, 255)
volts = st.tuples(*[st.floats(-5, 5, width=32)] * 16)
data = st.builds(Data, u8, st.tuples(u8, u8), st.integers(0, 1), st.integers(0, 2**32 - 1), volts, volts)
QUIET = Data(1, (3, 4), 0, 1125, (0.25,) + (0.0,) * 15, (-0.125,) + (0.0,) * 15)


def test_a_data_message_byte_for_byte():
    sent = bytes.fromhex("B4 89 01 03 04 0000 00000465 3E800000 BE000000") + bytes(120) + b"\xb4"
    assert QUIET.message().encode() == sent
    assert [Data.of(message) for message in Decoder().feed(sent)] == [QUIET]


def test_fields_that_are_off_are_left_out():
    choices = ([], [Field.PAIR], [Field.TIME], [Field.ROW, Field.TIME])
    assert [len(QUIET.message(fields).payload) for fields in choices] == [0x81, 0x83, 0x85, 0x87]


def test_joining_in_the_middle_of_a_message():
    assert Decoder().feed(bytes.fromhex("3F B4 00 00 B4 18 01 83 18")) == [ACK]


def test_a_false_start_holds_a_reply_back_only_until_the_line_is_quiet():
    decoder = Decoder()
    assert decoder.feed(b"\xb1\xf0" + ACK.encode()) == []
    assert decoder.flush() == [ACK]


def test_a_lost_byte_does_not_borrow_the_next_message_s_tag():
    sent = QUIET.message().encode()
    for at in range(2, len(sent) - 1):
        decoder = Decoder()
        got = decoder.feed(sent[:at] + sent[at + 1 :] + sent[:1]) + decoder.feed(sent[1:])
        assert got == [QUIET.message()]


@given(st.lists(data.map(Data.message) | st.just(ACK), max_size=5), st.integers(1, 200))
def test_messages_survive_any_cuts(sent, piece):
    stream, decoder = b"".join(message.encode() for message in sent), Decoder()
    got = [
        message for at in range(0, len(stream), piece) for message in decoder.feed(stream[at : at + piece])
    ]
    assert got + decoder.flush() == sent
    assert not decoder.bad_packets


@given(data)
def test_data_round_trip(sent):
    assert Data.of(sent.message()) == sent


@given(st.binary(max_size=600))
def test_it_finds_its_place_within_two_messages_of_any_garbage(garbage):
    decoder = Decoder()
    got = decoder.feed(garbage + QUIET.message().encode() * 4) + decoder.flush()
    assert got[-2:] == [QUIET.message()] * 2
