"""Fetching an encoder from a stand-in for the Hugging Face hub, on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cautious.cluster.faults import is_bad_input, is_transient
from cautious.sources.text.sentence_encoder import NETWORK_FILES, _find_file

constants = pytest.importorskip("huggingface_hub.constants")
NETWORK = b"weights" * 100


class Hub(BaseHTTPRequestHandler):
    """It has one model, whose network is at its root."""

    def do_HEAD(self):
        is_there = self.path == "/team/encoder/resolve/main/model.onnx"
        self.send_response(self.server.status or (200 if is_there else 404))
        if not (is_there or self.server.status):
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", "abc")
        self.send_header("Content-Length", str(len(NETWORK)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"" if self.server.cuts else NETWORK)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.cuts = None, False
        address = f"http://127.0.0.1:{server.server_port}"
        files = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's own tries
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetch():
    return _find_file("team/encoder", NETWORK_FILES).read_bytes()


def failure():
    with pytest.raises(Exception, match="hub did not give it") as raised:
        fetch()
    return raised.value


def test_a_cached_network_at_the_root_serves_with_the_hub_down_or_off(hub, monkeypatch):
    assert fetch() == NETWORK
    hub.status = 503
    assert fetch() == NETWORK
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fetch() == NETWORK


@pytest.mark.parametrize(("status", "cuts"), [(503, False), (429, False), (None, True)])
def test_an_outage_or_a_cut_download_may_pass(hub, status, cuts):
    hub.status, hub.cuts = status, cuts
    assert is_transient(failure())
    hub.status, hub.cuts = None, False
    assert fetch() == NETWORK


def test_a_refusal_is_bad_input_and_so_is_an_empty_cache_offline(hub, monkeypatch):
    hub.status = 401
    assert is_bad_input(failure())
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert is_bad_input(failure())
