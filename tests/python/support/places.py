"""Fixtures for places behind URLs. One S3 server serves all the tests that a process runs."""

import uuid

import batten
import fsspec
import pytest
import s3fs

from .servers import BUCKET, HttpServer, s3_server


@pytest.fixture(scope="session")
def options(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as options:
        yield options


class Place:
    """A new folder in a store. Its objects are put and fetched without Batten."""

    def __init__(self, url, fs, root, options=None):
        self.url, self.fs, self.root, self.options = url, fs, root, options

    def put(self, name, content):
        self.fs.pipe_file(f"{self.root}/{name}", content)

    def get(self, name):
        self.fs.invalidate_cache()
        return self.fs.cat_file(f"{self.root}/{name}")

    def remove(self, name):
        self.fs.rm_file(f"{self.root}/{name}")

    def names(self):
        self.fs.invalidate_cache()
        return [name.removeprefix(f"{self.root}/") for name in self.fs.find(self.root)]

    def open(self, name=""):
        return batten.open(f"{self.url}/{name}", storage_options=self.options)

    def writer(self, name="log/", **more):
        return batten.writer(f"{self.url}/{name}", storage_options=self.options, **more)

    def call(self, function, name="log/", **more):
        return function(f"{self.url}/{name}", storage_options=self.options, **more)

    def write(self, name, data, **more):
        batten.write(f"{self.url}/{name}", data, storage_options=self.options, **more)


@pytest.fixture
def s3(options):
    root = f"{BUCKET}/{uuid.uuid4().hex}"
    return Place(f"s3://{root}", s3fs.S3FileSystem(**options), root, options)


@pytest.fixture
def memory():
    root = f"/{uuid.uuid4().hex}"
    return Place(f"memory:/{root}", fsspec.filesystem("memory"), root)


@pytest.fixture
def server(tmp_path):
    with HttpServer(tmp_path) as server:
        yield server


@pytest.fixture
def http(server, tmp_path):
    return Place(server.url, fsspec.filesystem("file", auto_mkdir=True), str(tmp_path))


@pytest.fixture(params=["s3", "http", "memory"])
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["s3", "memory"])
def writable(request):
    return request.getfixturevalue(request.param)
