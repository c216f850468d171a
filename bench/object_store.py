"""Small commits to a table on S3, beside Delta Lake and Lance, on one SeaweedFS on loopback."""

import http.client
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import batten
import deltalake
import lance
import pyarrow as pa
import s3fs
from harness import ROOT, race, report, run_parts

sys.path.append(str(ROOT / "tests" / "python"))
from support.servers import BUCKET, s3_server

COMMITS, ROUNDS = 10, 7
FLOOR = "two bare PUTs"


def bare_puts(options: dict) -> Callable[[], None]:
    """The server's share of a commit: a part and a log object, signed beforehand."""
    store = s3fs.S3FileSystem(**options, config_kwargs={"signature_version": "s3v4"})
    connection = http.client.HTTPConnection(urlsplit(options["endpoint_url"]).netloc)
    urls = [
        store.url(f"{BUCKET}/floor/{number}", client_method="put_object")
        for number in range(2 * COMMITS * ROUNDS)
    ]

    def put_two() -> None:
        for headers in ({}, {"If-None-Match": "*"}):
            target = urls.pop().removeprefix(options["endpoint_url"])
            connection.request("PUT", target, bytes(1024), headers)
            answer = connection.getresponse()
            assert (answer.status, answer.read()) == (200, b"")

    return put_two


def commits() -> None:
    """Each library keeps its table open, and its commits are safe against other writers."""
    row = pa.table({"step": [1], "loss": [0.5]})
    with tempfile.TemporaryDirectory() as folder, s3_server(Path(folder)) as options:
        theirs = {
            "aws_endpoint": options["endpoint_url"],
            "aws_access_key_id": options["key"],
            "aws_secret_access_key": options["secret"],
            "aws_region": "us-east-1",
            "allow_http": "true",
        }
        urls = {name: f"s3://{BUCKET}/{name}/" for name in ("batten", "delta", "lance")}
        log = batten.writer(urls["batten"], storage_options=options)
        log.extend(row)
        deltalake.write_deltalake(urls["delta"], row, storage_options=theirs)
        delta = deltalake.DeltaTable(urls["delta"], storage_options=theirs)
        dataset = lance.write_dataset(row, urls["lance"], storage_options=theirs)
        appends = {
            "Batten": lambda: log.extend(row),
            "deltalake": lambda: deltalake.write_deltalake(delta, row, mode="append"),
            "Lance": lambda: dataset.insert(row),
            FLOOR: bare_puts(options),
        }
        jobs = {
            name: lambda append=append: [append() for _ in range(COMMITS)]
            for name, append in appends.items()
        }
        seconds = race(jobs, ROUNDS)
        log.close()
        stored = len(batten.open(urls["batten"], storage_options=options))
        assert stored == delta.version() + 1 == dataset.count_rows() > COMMITS * ROUNDS
    each = {name: taken / COMMITS for name, taken in seconds.items()}
    report("Commit one row to a folder on S3", each, FLOOR, least_lead=2)


if __name__ == "__main__":
    run_parts(commits)
