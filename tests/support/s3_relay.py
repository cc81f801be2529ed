"""Stands between a client and a local S3 server, notes each request, and gives buckets regions."""

import http.client
import re
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    method: str
    path: str
    region: str | None  # for which the request was signed
    n_bytes: int  # of the answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def _relay(self):
        body = self._body()
        with closing(http.client.HTTPConnection(self.server.target)) as store:
            store.request(self.command, self.path, body, dict(self.headers))
            answer = store.getresponse()
            content = answer.read()
        signed = re.search(r"/([\w-]+)/s3/aws4_request", self.headers.get("Authorization", ""))
        self.server.seen.append(Seen(self.command, self.path, signed and signed[1], len(content)))
        headers = {name.lower(): value for name, value in answer.getheaders()}
        headers.pop("transfer-encoding", None)
        headers.pop("x-amz-bucket-region", None)
        if self.command != "HEAD":
            headers["content-length"] = len(content)
        if region := self.server.regions.get(self.path.strip("/")):
            headers["x-amz-bucket-region"] = region
        self.send_response_only(answer.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks, size = [], None
        while size != 0:
            line = self.rfile.readline()
            size = int(line, 16)
            chunks += [line, self.rfile.read(size + 2)]
        return b"".join(chunks)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay


@contextmanager
def relay_to(endpoint):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.target, server.seen, server.regions = endpoint.removeprefix("http://"), [], {}
        server.endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
