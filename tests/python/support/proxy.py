"""An HTTP proxy on loopback, in front of a test's own server, that counts and spoils requests."""

import http.client
import http.server
import socket
import threading
import time
import urllib.parse

from .servers import HOST

STATUSES = {409: "ConditionalRequestConflict", 429: "TooManyRequests", 503: "ServiceUnavailable"}
FAULTS = ("reply lost", "repeated", "delayed", "body cut", *STATUSES)


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def forward(self, body):
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        connection = http.client.HTTPConnection(HOST, self.server.target_port, timeout=60)
        try:
            connection.request(self.command, self.path, body, headers)
            answer = connection.getresponse()
            return answer.status, answer.getheaders(), answer.read()
        finally:
            connection.close()

    def forward_headers(self):
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        connection = http.client.HTTPConnection(HOST, self.server.target_port, timeout=60)
        connection.request(self.command, self.path, None, headers)
        time.sleep(0.2)  # The server must be waiting for the body by the time the client goes.
        connection.sock.shutdown(socket.SHUT_WR)
        connection.getresponse().read()
        connection.close()

    def reply(self, status, headers, body, is_cut=False):
        self.send_response_only(status)
        for name, value in headers:
            is_length = name.lower() == "content-length" and self.command != "HEAD"
            if not is_length and name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        if self.command != "HEAD":
            self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def handle_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urllib.parse.unquote(self.path)
        self.server.requests.append((self.command, path))
        self.server.last_headers = self.headers
        fault = self.server.choose_fault(self.command, path)
        self.close_connection = fault in ("reply lost", "delayed", "body cut")
        if fault in STATUSES:
            error = f"<Error><Code>{STATUSES[fault]}</Code><Message>busy</Message></Error>"
            self.reply(fault, [], error.encode())
        elif fault == "body withheld":  # The client dies once it has sent the headers.
            self.forward_headers()
            self.reply(403, [], b"<Error><Code>AccessDenied</Code></Error>")
        elif fault == "delayed":  # The client gives up, and the request arrives all the same.
            self.connection.shutdown(2)
            time.sleep(0.05)
            self.forward(body)
        else:
            answer = self.forward(body)
            if fault == "repeated":
                answer = self.forward(body)
            if fault != "reply lost":
                self.reply(*answer, is_cut=fault == "body cut")

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request


class Proxy(http.server.ThreadingHTTPServer):
    """`choose_fault(method, path)` gives one of FAULTS, or None. `requests` has those arguments."""

    request_queue_size = 64

    def __init__(self, target_url, tls=None):
        super().__init__((HOST, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.target_port = urllib.parse.urlsplit(target_url).port
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        self.requests, self.last_headers = [], None
        self.choose_fault = lambda method, path: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # A client may hang up on a spoilt answer.

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
