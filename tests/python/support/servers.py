"""An S3 server and an HTTP server on loopback, each ended by whoever started it."""

import contextlib
import email.utils
import http.server
import json
import os
import re
import socket
import subprocess
import threading
import time
import urllib.parse
import zlib
from pathlib import Path

import pytest
import s3fs

WEED = Path(__file__).resolve().parents[3] / "build" / "s3-server" / "bin" / "weed"
HOST = "127.0.0.1"
BUCKET = "bucket"
PARTS = ("s3", "master", "volume", "filer")
# With these, an AWS client looks for nothing beyond the options that it is given.
SEALED = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "no_proxy": HOST,
}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _wait_until_writable(server, port, options, log):
    deadline = time.monotonic() + 90
    while True:
        try:
            socket.create_connection((HOST, port), timeout=5).close()
            store = s3fs.S3FileSystem(**options)
            with contextlib.suppress(FileExistsError):
                store.call_s3("create_bucket", Bucket=BUCKET)
            store.pipe_file(f"{BUCKET}/ready", b"x")
            return
        except OSError:
            if server.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"the S3 server did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)


@contextlib.contextmanager
def s3_server(folder):
    """Runs SeaweedFS with one bucket, and gives the `storage_options` that reach it."""
    if not WEED.is_file():
        notice = "there is no S3 server: run scripts/install-s3-server"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(notice)
    names = [f"{part}.port{kind}" for part in PARTS for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    key, secret = "test-access-key", "test-secret-key"
    user = {
        "name": "test",
        "credentials": [{"accessKey": key, "secretKey": secret}],
        "actions": ["Admin"],
    }
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    flags = {
        **ports,
        **dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), HOST),
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "users.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    options = {
        "key": key,
        "secret": secret,
        "endpoint_url": f"http://{HOST}:{ports['s3.port']}",
        "client_kwargs": {"region_name": "us-east-1"},
    }
    command = [WEED, "server", *(f"-{name}={value}" for name, value in flags.items())]
    with pytest.MonkeyPatch.context() as patch, open(folder / "log", "w") as log:
        for name, value in {**SEALED, "AWS_ENDPOINT_URL": options["endpoint_url"]}.items():
            patch.setenv(name, value)
        environment = {**SEALED, "HOME": str(folder), "TMPDIR": str(folder)}
        # A new master waits for absent volume servers before it adds a second volume.
        environment["WEED_MASTER_VOLUME_GROWTH_COPY_1"] = "1"
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            _wait_until_writable(server, ports["s3.port"], options, folder / "log")
            yield options
        finally:
            server.kill()
            server.wait()
            for part in PARTS:  # No flag moves these.
                grpc = f"seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock"
                Path("/tmp", grpc).unlink(missing_ok=True)


class _Handler(http.server.SimpleHTTPRequestHandler):
    """Adds ranges to the standard handler, which lists folders and sends whole files."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, dict(self.headers)))
        # As a download service would, "?file=" chooses among files behind one path.
        query = urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query)
        path = Path(self.translate_path(query.get("file", [self.path])[0]))
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if server.fault == "forbidden":
            return self.send_error(403)
        if not asked or not path.is_file() or server.fault == "no ranges":
            return super().do_GET()
        server.before_range()
        content = path.read_bytes()
        start = int(asked[1]) + (server.fault == "other range")
        if start >= len(content):
            return self.send_error(416)
        part = content[start : int(asked[2]) + 1]
        part = part[:100_000] if server.fault == "first part" else part
        sent = part[: len(part) // 2] if server.fault in ("short", "cut", "cut once") else part
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", len(sent if server.fault == "short" else part))
        self.send_header("ETag", f'"{zlib.crc32(content)}"')
        self.send_header("Last-Modified", email.utils.formatdate(0, usegmt=True))
        self.close_connection = server.fault in ("cut", "cut once")
        if server.fault == "cut once":
            server.fault = None
        self.end_headers()
        self.wfile.write(sent)


class HttpServer(http.server.ThreadingHTTPServer):
    """Serves a folder. `fault` makes it misbehave, and `requests` has each path and its headers."""

    request_queue_size = 64

    def __init__(self, folder):
        super().__init__((HOST, 0), lambda *given: _Handler(*given, directory=folder))
        self.url = f"http://{HOST}:{self.server_port}"
        self.fault = None
        self.requests = []
        self.before_range = lambda: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # A client that hangs up on a wrong answer is doing right.

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
