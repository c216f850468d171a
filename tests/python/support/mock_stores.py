"""Stand-ins on loopback for as much of Azure, GCS and the Hugging Face Hub as is used."""

import base64
import http.server
import json
import re
import sys
import threading
import zlib
from urllib.parse import parse_qs, unquote, urlsplit

from .servers import HOST

EPOCH = "Thu, 01 Jan 1970 00:00:00 GMT"


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
            self.server.bytes_sent += len(body)

    def send_range(self, content, asked, headers=()):
        start, _, last = asked.removeprefix("bytes=").partition("-")
        part = content[int(start) : int(last) + 1 if last else None]
        span = f"bytes {start}-{int(start) + len(part) - 1}/{len(content)}"
        self.answer(206, part, {**dict(headers), "Content-Range": span})


class _Azure(_Handler):
    @property
    def blob(self):
        return unquote(urlsplit(self.path).path).removeprefix("/account/box/")

    def send_listing(self, prefix, delimiter):
        items = {}
        for name, content in sorted(self.server.files.items()):
            folder, found, _ = name.removeprefix(prefix).partition(delimiter or "\0")
            if name.startswith(prefix) and found:
                items[folder] = f"<BlobPrefix><Name>{prefix}{folder}/</Name></BlobPrefix>"
            elif name.startswith(prefix):
                items[folder] = (
                    f"<Blob><Name>{name}</Name><Properties><Etag>{zlib.crc32(content)}</Etag>"
                    f"<Last-Modified>{EPOCH}</Last-Modified><BlobType>BlockBlob</BlobType>"
                    f"<Content-Length>{len(content)}</Content-Length></Properties><Metadata/></Blob>"
                )
        blobs = f"<Blobs>{''.join(items.values())}</Blobs><NextMarker/>"
        page = f'<EnumerationResults ContainerName="box">{blobs}</EnumerationResults>'
        self.answer(200, page.encode(), {"Content-Type": "application/xml"})

    def do_GET(self):
        query = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        if query.get("comp") == "list":
            return self.send_listing(query.get("prefix", ""), query.get("delimiter"))
        if (content := self.server.files.get(self.blob)) is None:
            return self.answer(404, headers={"x-ms-error-code": "BlobNotFound"})
        headers = {"ETag": f'"{zlib.crc32(content)}"', "x-ms-blob-type": "BlockBlob"}
        headers["Last-Modified"] = EPOCH
        if asked := self.headers.get("x-ms-range"):
            return self.send_range(content, asked, headers)
        return self.answer(200, content, headers)

    do_HEAD = do_GET

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.is_read_only:
            return self.answer(403, headers={"x-ms-error-code": "AuthorizationPermissionMismatch"})
        if self.headers.get("If-None-Match") == "*" and self.blob in self.server.files:
            return self.answer(409, headers={"x-ms-error-code": "BlobAlreadyExists"})
        self.server.files[self.blob] = content
        return self.answer(201)

    def do_DELETE(self):
        self.server.files.pop(self.blob, None)
        self.answer(202)


class _Gcs(_Handler):
    """The JSON API of one bucket, "box". Its pages are short, as the real ones may be."""

    PAGE = 8

    def parse(self):
        url = urlsplit(self.path)
        self.query = {name: values[0] for name, values in parse_qs(url.query).items()}
        self.name = unquote(url.path.partition("/b/box/o/")[2])

    def send_json(self, found, status=200):
        self.answer(status, json.dumps(found).encode(), {"Content-Type": "application/json"})

    def refuse(self, status):
        self.send_json({"error": {"code": status, "message": "the mock says no"}}, status)

    def describe(self, name, content):
        generation = str(zlib.crc32(content))
        return {"bucket": "box", "name": name, "size": str(len(content)), "generation": generation}

    def send_listing(self):
        self.server.listings += 1
        prefix, found = self.query.get("prefix", ""), {}
        for name, content in sorted(self.server.files.items()):
            folder, slash, _ = name.removeprefix(prefix).partition(
                self.query.get("delimiter", "\0")
            )
            entry = prefix + folder + slash
            if name.startswith(prefix) and entry > self.query.get("pageToken", ""):
                found[entry] = None if slash else self.describe(name, content)
        names = list(found)[: min(int(self.query.get("maxResults", 1000)), self.PAGE)]
        page = {
            "kind": "storage#objects",
            "items": [found[name] for name in names if found[name]],
            "prefixes": [name for name in names if not found[name]],
            "nextPageToken": len(names) < len(found) and names[-1],
        }
        self.send_json({key: value for key, value in page.items() if value})

    def do_GET(self):
        self.parse()
        if not self.name:
            return self.send_listing()
        if (content := self.server.files.get(self.name)) is None:
            return self.refuse(404)
        if self.query.get("alt") != "media":
            return self.send_json(self.describe(self.name, content))
        if asked := self.headers.get("Range"):
            return self.send_range(content, asked)
        return self.answer(200, content)

    def do_POST(self):
        """An upload in one request, which has the object's metadata and then its content."""
        self.parse()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        parts = re.fullmatch(rb"(--\S+)\n.*?\n\n(.*?)\n\1\n.*?\n\n(.*)\n\1--", body, re.DOTALL)
        name, content = json.loads(parts[2])["name"], parts[3]
        if self.server.is_read_only:
            return self.refuse(403)
        if self.query.get("ifGenerationMatch") != "0":
            self.server.files[name] = content
        elif self.server.files.setdefault(name, content) is not content:
            return self.refuse(412)
        if status := self.server.fail_after_storing(name):
            return self.refuse(status)
        return self.send_json(self.describe(name, content))

    def do_DELETE(self):
        self.parse()
        if self.server.files.pop(self.name, None) is None:
            return self.refuse(404)
        return self.answer(204)


class _Hub(_Handler):
    """One repository, whose files all lie in "data/"."""

    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        if "/resolve/main/" in path:
            return self.send_range(files[path.split("/resolve/main/")[1]], self.headers["Range"])
        found = {"id": "me/set", "sha": "0" * 40}
        if path.endswith("/tree/main"):
            found = [{"type": "directory", "path": "data", "oid": "0"}]
        if path.endswith("/tree/main/data"):
            self.server.listings += 1
            found = [
                {"type": "file", "path": name, "size": len(content), "oid": name}
                for name, content in files.items()
            ]
        return self.answer(200, json.dumps(found).encode())


class _MockStore(http.server.ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__((HOST, 0), handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.is_read_only = False
        self.files, self.listings, self.bytes_sent = {}, 0, 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # gcsfs cancels some requests.
            super().handle_error(request, client_address)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class MockAzure(_MockStore):
    def __init__(self):
        super().__init__(_Azure)
        settings = {
            "DefaultEndpointsProtocol": "http",
            "AccountName": "account",
            "AccountKey": base64.b64encode(b"test key").decode(),
            "BlobEndpoint": f"{self.url}/account",
        }
        text = ";".join(f"{name}={value}" for name, value in settings.items())
        self.options = {"connection_string": text, "anon": False}


class MockGcs(_MockStore):
    """`fail_after_storing(name)` may give a status with which to answer an upload that was made."""

    def __init__(self, monkeypatch):
        # Otherwise gcsfs asks a metadata server where it runs. It would also ask Google about a
        # token that is given as text.
        monkeypatch.setenv("GCSFS_NO_TELEMETRY", "true")
        from google.oauth2.credentials import Credentials

        super().__init__(_Gcs)
        monkeypatch.setenv("GCE_METADATA_HOST", f"{HOST}:{self.server_port}")
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", self.url)
        self.fail_after_storing = lambda name: None
        self.options = {"endpoint_url": self.url, "token": Credentials("test"), "project": "test"}


class MockHub(_MockStore):
    def __init__(self):
        super().__init__(_Hub)
        self.options = {"endpoint": self.url, "token": False}
