"""Messages over a socket, each bounded in size."""

import select
import socket
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from grader.sandbox.protocol.messages import Message
from grader.values.plain import MAX_ARRAYS
from grader.values.wire import Garbled

M = TypeVar("M")

MAX_MESSAGE = MAX_ARRAYS + 2**21
_CHUNK = 2**16


class Channel(Generic[M]):
    """Sends and receives messages, each with its length in front.

    `before_transfer` is called before each transfer, and told if the last one timed out. It may raise to give up.
    """

    def __init__(
        self,
        sock: socket.socket,
        decoder: msgspec.msgpack.Decoder[M],
        before_transfer: Callable[[bool], None] = lambda timed_out: None,
    ) -> None:
        self._socket = sock
        self._decoder = decoder
        self._before_transfer = before_transfer
        self._received = bytearray()

    def send(self, message: Message) -> None:
        body = msgspec.msgpack.encode(message)
        rest = memoryview(len(body).to_bytes(4) + body)
        timed_out = False
        while rest:
            self._before_transfer(timed_out)
            try:
                rest, timed_out = rest[self._socket.send(rest) :], False
            except TimeoutError:
                timed_out = True
            except ConnectionError:
                raise EOFError from None

    def receive(self) -> M:
        size = int.from_bytes(self._take(4))
        if size > MAX_MESSAGE:
            raise Garbled("a message is too long")
        try:
            return self._decoder.decode(self._take(size))
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise Garbled(str(error)) from None

    def has_unread(self) -> bool:
        return bool(select.select([self._socket], [], [], 0)[0])

    def _take(self, size: int) -> bytearray:
        timed_out = False
        while len(self._received) < size:
            self._before_transfer(timed_out)
            try:
                chunk, timed_out = self._socket.recv(_CHUNK), False
            except TimeoutError:
                timed_out = True
                continue
            except ConnectionError:
                raise EOFError from None
            if not chunk:
                raise EOFError
            self._received += chunk
        taken = self._received[:size]
        del self._received[:size]
        return taken
