import pickle
import socket
import struct

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.sandbox.protocol.channel import Channel
from grader.sandbox.protocol.messages import FromChild, Reply
from grader.values.plain import Opaque, Oversized, plain
from grader.values.wire import Garbled, Packed, pack, unpack

dtypes = st.sampled_from(list("?bBhHiIlLqQefdFD"))
keys = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.text()
leaves = (
    keys
    | st.floats()
    | st.complex_numbers()
    | st.text().map(Opaque)
    | st.sampled_from([abs, len])
    | arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)).map(np.transpose)
)
values = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner), max_leaves=12
)
FUNCTIONS = [abs, len]


def spelt_out(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return dict, spelt_out(list(value.items()))
    return (type(value), [*map(spelt_out, value)]) if isinstance(value, list | tuple) else repr(value)


def received(data):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(data)
        theirs.shutdown(socket.SHUT_WR)
        return Channel(ours, msgspec.msgpack.Decoder(FromChild)).receive()


@given(values)
def test_a_value_comes_back_exactly(value):
    assert spelt_out(unpack(pack(value, FUNCTIONS.index), FUNCTIONS.__getitem__)) == spelt_out(value)


@given(values, st.data())
def test_damaged_bytes_give_a_plain_value_or_are_refused(value, data):
    packed = pack(value, FUNCTIONS.index)
    structure = bytearray(packed.structure)
    structure[data.draw(st.integers(0, len(structure) - 1))] = data.draw(st.integers(0, 255))
    try:
        decoded = unpack(Packed(bytes(structure), packed.arrays), lambda number: abs)
    except Garbled:
        return
    again = unpack(pack(decoded, lambda function: 0), lambda number: abs)
    assert spelt_out(again) == spelt_out(decoded)


@given(st.binary(max_size=60))
def test_junk_is_no_reply(junk):
    with pytest.raises(Garbled):
        received(struct.pack(">I", len(junk)) + junk)


def test_arrays_arrive_as_writable_copies():
    array = np.arange(3.0)
    first, second = unpack(pack([array, array], id), abs)
    first[0] = 9
    assert second[0] == array[0] == 0


@pytest.mark.parametrize(
    "structure",
    [
        pickle.dumps(print),
        msgspec.msgpack.encode([0, "O", [1]]),
        msgspec.msgpack.encode([0, "d", [2**40]]),
        msgspec.msgpack.encode([0, "d", [2**62, 2**62]]),
        msgspec.msgpack.encode([0, "d", [-1]]),
        msgspec.msgpack.encode([0, "d", [2**40, 0]]),
        msgspec.msgpack.encode([3, [[[1, []], 1]], False]),
        msgspec.msgpack.encode([7, "array", [2, [[1, [1]], "f8"]]]),
        b"\x92\x01\x91" * 100 + b"\xc0",
        b"\x92\x01\x91" * 100_000 + b"\xc0",
        b"\x92\x01\xdd\xff\xff\xff\xff",
        b"\xa2\xff\xfe",
    ],
    ids=range(12),
)
def test_hostile_structures_are_refused(structure):
    with pytest.raises(Garbled):
        unpack(Packed(structure, bytes(8)), abs)


def test_a_message_is_refused_by_its_length_alone():
    with pytest.raises(Garbled):
        received(struct.pack(">I", 2**31))


def test_a_structure_past_the_limit_is_not_decoded():
    body = msgspec.msgpack.encode(Reply(Packed(bytes(2**20 + 1), b"")))
    with pytest.raises(msgspec.ValidationError):
        msgspec.msgpack.decode(body, type=FromChild)


def test_a_message_that_is_cut_off_is_the_end():
    with pytest.raises(EOFError):
        received(struct.pack(">I", 10) + b"abc")


def test_values_that_never_end_are_refused():
    loop = []
    loop.append(loop)
    wide = [[0] * 1000] * 1000
    for value in [loop, [wide] * 1000, range(10**12), np.broadcast_to(1.0, (10**6, 10**6))]:
        with pytest.raises(Oversized):
            pack(plain(value), id)
