"""A quick run of small PUTs to S3 bypasses botocore, and keeps to all that the user has set."""

import copy
import json
import os
import ssl
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import s3fs
from batten._stores.shortcut import _shortcuts
from support.proxy import Proxy
from support.servers import HOST

pytest_plugins = ["support.places"]


@pytest.fixture
def proxy(options):
    with Proxy(options["endpoint_url"]) as proxy:
        yield proxy


def with_options(place, **more):
    changed = copy.copy(place)
    changed.options = {**place.options, **more}
    return changed


def behind(proxy, place, **more):
    return with_options(place, endpoint_url=proxy.url, **more)


def write_files(place, name="{}.parquet"):
    for number in range(6):
        place.write(name.format(number), {"n": [number]})


def took_shortcut(proxy):
    return "User-Agent" not in proxy.last_headers


@pytest.mark.parametrize("name", ["{}.parquet", "a b+c/k=%2F~é&(x)#/{}.parquet"])
def test_the_shortcut_stores_the_same_objects(s3, proxy, name):
    write_files(behind(proxy, s3), name)
    assert took_shortcut(proxy)
    assert sorted(s3.names()) == [name.format(number) for number in range(6)]
    assert list(s3.open()["n"]) == list(range(6))


def test_options_of_requests_are_kept(s3, proxy):
    write_files(behind(proxy, s3, s3_additional_kwargs={"Metadata": {"run": "a"}}))
    assert s3.fs.metadata(f"{s3.root}/5.parquet") == {"run": "a"}


def test_a_hook_that_is_added_later_is_called(s3, proxy):
    place = behind(proxy, s3)
    write_files(place)
    assert took_shortcut(proxy)
    events = s3fs.S3FileSystem(**place.options).s3.meta.events
    events.register("before-sign.s3", lambda request, **_: request.headers.add_header("Mark", "1"))
    write_files(place)
    assert proxy.last_headers["Mark"] == "1"


@pytest.mark.parametrize("source", ["option", "environment"])
def test_a_proxy_is_not_bypassed(s3, proxy, monkeypatch, source):
    more = {"config_kwargs": {"proxies": {"http": proxy.url}}}
    if source == "environment":
        more = {"config_kwargs": {"read_timeout": 61}}  # This makes it a new client.
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "nothing.invalid")
    write_files(with_options(s3, **more))
    assert [method for method, _ in proxy.requests].count("PUT") == 6


@pytest.mark.parametrize("source", ["option", "environment"])
def test_the_users_certificates_are_trusted(s3, tmp_path, monkeypatch, source):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    # The proxy cannot read the chunked bodies that botocore would send over TLS.
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
    client = {**s3.options["client_kwargs"], "verify": str(certificate)}
    if source == "environment":
        monkeypatch.setenv("AWS_CA_BUNDLE", client.pop("verify"))
    with Proxy(s3.options["endpoint_url"], tls) as proxy:
        write_files(behind(proxy, s3, client_kwargs=client))
        assert took_shortcut(proxy)
    assert list(s3.open()["n"]) == list(range(6))


def test_credentials_are_asked_for_again(s3, proxy, tmp_path, monkeypatch):
    keys = {"AccessKeyId": s3.options["key"], "SecretAccessKey": s3.options["secret"]}
    # botocore runs the process each time, since the keys are always about to expire.
    soon = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
    (tmp_path / "keys").write_text(json.dumps({"Version": 1, "Expiration": soon, **keys}))
    (tmp_path / "config").write_text(f"[default]\ncredential_process = cat {tmp_path}/keys\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    place = behind(proxy, s3, key=None, secret=None, profile="default")
    write_files(place)
    assert took_shortcut(proxy)
    keys["AccessKeyId"] = "another-key"
    (tmp_path / "keys").write_text(json.dumps({"Version": 1, "Expiration": soon, **keys}))
    for shortcut in _shortcuts.values():
        shortcut._expiry = 0
    with pytest.raises(PermissionError):
        write_files(place)
    assert "another-key" in proxy.last_headers["Authorization"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_connections_of_its_own(s3):
    write_files(s3, "before-{}.parquet")
    if (child := os.fork()) == 0:
        status = 1
        try:
            write_files(s3, "child-{}.parquet")
            status = 0
        finally:
            os._exit(status)
    write_files(s3, "parent-{}.parquet")
    assert os.waitpid(child, 0)[1] == 0 and len(s3.names()) == 18
