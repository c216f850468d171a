"""The `batten` command on URLs, which it hands to the Python package."""

import json
import os
import subprocess
import sys

import pytest

pytest_plugins = ["support.places"]


@pytest.fixture
def environment(options):
    """The store's usual settings, all of which name the test's own server."""
    return os.environ | {
        "BATTEN_PYTHON": sys.executable,
        "AWS_ENDPOINT_URL": options["endpoint_url"],
        "AWS_ACCESS_KEY_ID": options["key"],
        "AWS_SECRET_ACCESS_KEY": options["secret"],
        "AWS_DEFAULT_REGION": "us-east-1",
    }


def run(environment, *words, text=""):
    command = ["batten", *map(str, words)]
    return subprocess.run(command, env=environment, input=text, capture_output=True, text=True)


def test_appending_and_watching_a_folder(s3, environment):
    url = f"{s3.url}/log/"
    assert run(environment, "append", url, text='{"n": 0}\n').returncode == 0
    command = ["batten", "tail", "-f", "--json", url]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as tail:
        try:
            assert json.loads(tail.stdout.readline()) == {"n": 0}
            with s3.writer() as log:
                log.append({"n": 1})
            assert json.loads(tail.stdout.readline()) == {"n": 1}
        finally:
            tail.kill()


def test_a_url_beside_a_local_path_and_its_secrets(http, environment, tmp_path):
    assert run(environment, "append", tmp_path / "a.arrow", text='{"n": 7}\n').returncode == 0
    url = http.url.replace("//", "//someone:hunter2@")
    assert run(environment, "convert", f"{url}/a.arrow", tmp_path / "b.parquet").returncode == 0
    assert list(http.open("b.parquet")) == [{"n": 7}]
    failed = run(environment, "info", f"{url}/absent.arrow?token=hunter3")
    assert failed.returncode == 1 and f"{http.url}/absent.arrow" in failed.stderr
    assert "hunter" not in failed.stderr


def test_plotting_a_url_beside_a_local_run(http, environment, tmp_path):
    run(environment, "append", tmp_path / "a.arrow", text='{"n": 7}\n{"n": 9}\n')
    url = http.url.replace("//", "//someone:hunter2@")
    wide = environment | {"COLUMNS": "300"}  # The legend shortens a path that does not fit.
    done = run(wide, "plot", f"{url}/a.arrow", tmp_path / "a.arrow", "-c", "n")
    assert done.stdout.startswith("n  min 7  max 9\n") and "hunter" not in done.stdout
    assert f"A: {http.url}/a.arrow 9" in done.stdout and f"B: {tmp_path}/a.arrow" in done.stdout


def test_plot_follows_a_folder_that_loses_old_rows(s3, environment):
    command = ["batten", "plot", f"{s3.url}/log/", "-c", "n", "-f"]
    with s3.writer() as log:
        log.extend({"n": [1, 2]})
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as plot:
            try:
                assert plot.stdout.readline() == b"n  min 1  max 2  last 2\n"
                log.append({"n": 3})
                log.keep_last(2)
                assert b"n  min 2  max 3  last 3\n" in plot.stdout
            finally:
                plot.kill()
