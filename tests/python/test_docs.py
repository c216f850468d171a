"""The manual: its examples run as printed, its links lead somewhere, and its references are whole.

A page's blocks run in order, in one empty folder, and its Python blocks share their names. A `text`
block right after one is what it prints, with `...` for any text. support/examples.py has the rest.
"""

import contextlib
import dataclasses
import inspect
import re

import batten
import pytest
from support import cli, examples, manual
from support.cluster import local_client
from support.manual import PAGES, ROOT

DOCS = ROOT / "docs"

# Everything that does not run as printed is in these four tables.
BLOCKS_NOT_RUN = [  # The page, the language, and text in the block.
    ("install.md", "sh", ""),  # Builds and installs.
    ("install.md", "cmake", ""),
    ("performance.md", "sh", ""),  # Benchmarks.
    ("README.md", "python", '"s3://'),
    ("ragged.md", "python", "to_dask_awkward"),  # Needs an older Dask; see tests/extras/.
    ("remote.md", "python", '"s3://'),  # Needs a store; test_remote.py has one.
]
SHELL_LINES_NOT_RUN = [
    r"scripts/\S+",  # These run the tests.
    r"(PYTHONPATH=.* )?\.venv/bin/pytest ",
    r"(cmake|ninja|cc|git clone|pip install|sudo apt(-get)? install) ",  # Builds and installs.
]
SHELL_CHANGES = {"batten tail -f ": "batten tail "}  # It would never end.
# A newcomer pastes these again, over the files of the first time, and must get the same results.
PASTED_TWICE = [
    "README.md",
    "tutorial.md",
    "training-log.md",
    "checkpoints.md",
    "loading.md",
    "ingesting.md",
    "ragged.md",
    "remote.md",
]
PICTURES = ["", "text"]  # Languages of blocks that are no code.


def page_id(page):
    return page.name


def runnable_blocks(page):
    for block in manual.blocks_of(page):
        if block.language in PICTURES or any(
            (page.name, block.language) == (name, language) and text in block.code
            for name, language, text in BLOCKS_NOT_RUN
        ):
            continue
        if block.language == "sh":
            code = block.code.replace("\\\n", "")
            code = re.sub(f"(?m)^({'|'.join(SHELL_LINES_NOT_RUN)}).*\n", "", code)
            for printed, instead in SHELL_CHANGES.items():
                code = code.replace(printed, instead)
            block = dataclasses.replace(block, code=code)
        if block.code.strip():
            yield block


@contextlib.contextmanager
def names_given(page):
    """What a page says that the reader already has."""
    if page.name != "dask.md":
        yield {}
        return
    with local_client(1) as client, client.as_current():
        yield {"client": client}


def run_page(page):
    blocks = list(runnable_blocks(page))
    with names_given(page) as given:
        names = {"__name__": "__main__", **given}
        for index, block in enumerate(blocks):
            assert not re.search(r"\b(https?|s3|gs|s?ftp)://", block.code), f"{block} names a host"
            if block.language == "python":
                printed = examples.run_python(block, names)
            elif block.language == "sh":
                printed = examples.run_shell(block)
            else:
                assert block.language == "c", f"{block}: nothing runs {block.language!r}"
                printed = examples.run_c(block, blocks[:index])
            if block.output is not None:
                shown = ".*".join(map(re.escape, block.output.split("...")))
                printed = re.sub(r"(?m) +$", "", printed)
                assert re.fullmatch(shown, printed), f"{block} prints:\n{printed}"


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(runnable_blocks(page))], ids=page_id
)
def test_examples_run(page, empty_folder):
    run_page(page)
    if page.name in PASTED_TWICE:
        run_page(page)


@pytest.mark.parametrize(
    "text",
    [
        "```python\n1 + 1  # => 3\n```",
        "```python\nif True:\n    1 + 1  # => 3\n```",
        "```python\n1 / 0  # raises KeyError\n```",
        "```python\nprint(2)\n```\n\n```text\n3\n```",
        "```sh\nfalse | true\ntrue\n```",
        "```sh\ntrue  # exits with 1\ntrue\n```",
        "```sh\n# https://example.org\n```",
        "```bash\ntrue\n```",
        "```python\n1\n",
    ],
)
def test_a_wrong_example_fails(text, empty_folder):
    page = empty_folder / "wrong.md"
    page.write_text(text)
    with pytest.raises(AssertionError, match=r"wrong\.md"):
        run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    for link in manual.links_of(page):
        if link.startswith("https://"):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in manual.anchors_of(target), link
    folders = "bench|cli|cmake|examples|include|scripts|src|tests"
    for path in re.findall(rf"[` ]((?:{folders})/[\w./-]*)[` ]", manual.prose_of(page)):
        assert (ROOT / path).exists(), path


def test_readme_lists_every_page():
    listed = {ROOT / link.partition("#")[0] for link in manual.links_of(ROOT / "README.md")}
    assert set(PAGES[1:]) <= listed


def public_words(thing):
    """The names of a function's parameters, or of a class's members and of their parameters."""
    if inspect.isroutine(thing):
        yield from set(inspect.signature(thing).parameters) - {"self"}
    elif inspect.isclass(thing):
        for name in {*dir(thing), *inspect.get_annotations(thing)} - {*dir(Exception)}:
            if not name.startswith("_"):
                yield name
                yield from public_words(getattr(thing, name, None))


@pytest.mark.parametrize("name", batten.__all__)
def test_python_reference_has_every_name(name):
    page = "maintenance.md" if name in ("Report", "Finding") else "python.md"
    code = " ".join(re.findall(r"`[^`]*`", manual.prose_of(DOCS / page)))
    assert {name, *public_words(getattr(batten, name))} <= set(re.findall(r"\w+", code))


def test_cli_reference_has_every_json_member(empty_folder):
    members = set()
    cli.run("append", "t.parquet", "--no-sync", stdin='{"n": 1, "list": [1]}')
    for line in ("info", "schema", "meta --pages", "verify", "compact --no-sync"):
        text = cli.output(*line.split(), "t.parquet", "--json")
        cli.strict_json(text, object_hook=members.update)
    prose = manual.prose_of(DOCS / "cli.md") + manual.prose_of(DOCS / "maintenance.md")
    assert {"trend", "has_checksum"} <= members <= set(re.findall(r"`(\w+)`", prose))


def test_c_guide_has_every_header():
    named = set(re.findall(r"(\w+\.h)\b", manual.prose_of(DOCS / "c.md")))
    assert named == {header.name for header in (ROOT / "include" / "batten").iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_c_names_exist(page):
    headers = "".join(header.read_text() for header in (ROOT / "include" / "batten").iterdir())
    named = set(re.findall(r"`(batten_\w+)(?:\(\))?`", manual.prose_of(page)))
    assert named - {"batten_noun_verb"} <= set(re.findall(r"\w+", headers))
