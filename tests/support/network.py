"""Stand-ins on loopback for what a cluster provides: a name server, and an address that can be moved."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress


@contextmanager
def _running(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


class _Resolve(socketserver.BaseRequestHandler):
    def handle(self):
        query, connection = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        resolves = self.server.resolves
        answer = b""
        if resolves and question[-4:-2] == b"\0\1":  # an IPv4 address is asked for
            answer = struct.pack(">HHHIH4B", 0xC00C, 1, 1, 0, 4, 127, 0, 0, 1)
        header = struct.pack(">5H", 0x8180 if resolves else 0x8183, 1, bool(answer), 0, 0)
        connection.sendto(query[:2] + header + question + answer, self.client_address)


def name_server():
    """Gives 127.0.0.1 for every name once its `resolves` is set, and until then "no such name"."""
    server = socketserver.UDPServer(("127.0.0.1", 0), _Resolve)
    server.resolves = False
    return _running(server)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


class _Forward(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            threading.Thread(target=_copy, args=[self.request, upstream], daemon=True).start()
            _copy(upstream, self.request)


def forwarder(port):
    """Sends each new connection to the port in its `target`, as a Service or a DNS name would."""
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Forward)
    server.target, server.block_on_close = port, False
    return _running(server)
