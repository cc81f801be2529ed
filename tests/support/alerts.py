"""A server on loopback that takes Apprise's `json://` messages."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.messages.append(json.loads(body))
        self.send_response(500 if "broken" in self.path else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.address = [], f"json://127.0.0.1:{server.server_port}"
        server.env = {"CAUTIOUS_NOTIFY": server.address}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def alerts(receiver, monkeypatch):
    """The messages that come during this test."""
    monkeypatch.setenv("CAUTIOUS_NOTIFY", receiver.address)
    receiver.messages.clear()
    return receiver.messages
