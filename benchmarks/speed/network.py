"""A relay in front of a PostgreSQL server, which delays round trips and counts them."""

import multiprocessing
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.sharedctypes import Synchronized
from typing import NamedTuple
from urllib.parse import urlsplit

_CHUNK = 1 << 20


class Relay(NamedTuple):
    """`url` reaches the server through the relay. `trips.value` counts the round trips so far."""

    url: str
    trips: "Synchronized[int]"


@contextmanager
def relay(url: str, delay: float) -> Iterator[Relay]:
    """Adds `delay` seconds to each round trip. It runs in a process of its own."""
    server, context = urlsplit(url), multiprocessing.get_context("spawn")
    trips = context.Value("q", 0)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = (listener, (server.hostname, server.port or 5432), delay, trips)
        process = context.Process(target=_accept, args=arguments, daemon=True)
        process.start()
        login, at, _ = server.netloc.rpartition("@")
        relayed = server._replace(netloc=f"{login}{at}127.0.0.1:{listener.getsockname()[1]}")
        try:
            yield Relay(relayed.geturl(), trips)
        finally:
            process.kill()
            process.join()


def _accept(
    listener: socket.socket, address: tuple[str, int], delay: float, trips: "Synchronized[int]"
) -> None:
    while True:
        client, server = listener.accept()[0], socket.create_connection(address)
        _Link(delay, trips).start(client, server)


class _Link:
    """One connection. A round trip starts when the client speaks after the server has."""

    def __init__(self, delay: float, trips: "Synchronized[int]") -> None:
        self._delay, self._trips, self._answered = delay, trips, True

    def start(self, client: socket.socket, server: socket.socket) -> None:
        for source, target in ((client, server), (server, client)):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            arguments = (source, target, source is server)
            threading.Thread(target=self._forward, args=arguments, daemon=True).start()

    def _forward(self, source: socket.socket, target: socket.socket, is_answer: bool) -> None:
        with suppress(ConnectionError):  # Either end may hang up, which ends the link.
            while data := source.recv(_CHUNK):
                if self._answered and not is_answer:
                    with self._trips.get_lock():
                        self._trips.value += 1
                    time.sleep(self._delay)
                self._answered = is_answer
                target.sendall(data)
        target.close()
