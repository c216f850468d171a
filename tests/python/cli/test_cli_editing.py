"""`batten edit`, and versions on the command line."""

import json

import batten
import pytest
from support import cli
from support.layouts import LAYOUTS, place


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_edit(tmp_path, layout):
    path = place(tmp_path, layout)
    batten.write(path, {"n": [0, 1, 2, 3], "old": list("abcd")}, metadata={"gone": "x"})
    batten.write(tmp_path / "scores.arrow", {"score": [0.0, 0.5, 1.0, 1.5]})
    cli.output("edit", path, "--add-columns", tmp_path / "scores.arrow")
    cli.output("edit", path, "--delete", "score == 1")
    cli.output("edit", path, "--drop-column", "old")
    cli.output("edit", path, "--keep-last", "2")
    cli.output("edit", path, "--metadata", "a=b=c", "--metadata", "gone")
    dataset = batten.open(path)
    assert list(dataset) == [{"n": 1, "score": 0.5}, {"n": 3, "score": 1.5}]
    assert dataset.metadata == {"a": "b=c"}


def test_versions(tmp_path):
    with batten.writer(tmp_path) as log:
        log.append({"n": 0})
        log.append({"n": 1})
    assert json.loads(cli.output("cat", tmp_path, "--at", "0")) == {"n": 0}
    assert "since version 0" in cli.failure(
        "edit", tmp_path, "--keep-last", "1", "--if-version", "0"
    )
    cli.output("edit", tmp_path, "--keep-last", "1", "--if-version", "1")
    assert "removed" in cli.failure("cat", tmp_path, "--at", "0")


def test_mistakes_change_nothing(tmp_path):
    path = f"{tmp_path}/missing/"
    cli.failure("edit", path, status=2)
    cli.failure("edit", path, "--keep-last", "1", "--drop-column", "n", status=2)
    cli.failure("edit", path, "--keep-last", "1", status=1)
    assert list(tmp_path.iterdir()) == []
