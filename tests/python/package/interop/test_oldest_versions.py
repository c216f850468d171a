"""The oldest release of each optional library works, and an older one is right or is named.

Run as a script, this file makes its checks with whichever releases are installed.
"""

import os
import re
import runpy
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import batten
import pytest
from batten._libraries import OLDEST

VALUES = [2**60 + 1, None]
TESTED = {"numpy": "1.26", "ml_dtypes": "0.4", **OLDEST}
OLDER = {**TESTED, "polars": "0.20", "pyarrow": "14"}
ROOT = Path(__file__).parents[4]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = {
    extra: dict(re.fullmatch(r"([\w-]+)(?:\[\w+\])?>=(.+)", wanted).groups() for wanted in packages)
    for extra, packages in PROJECT["optional-dependencies"].items()
}


def checks(path):
    """Calls that each give VALUES."""
    import awkward as ak
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    def stored(data):
        batten.write(path, data)
        return list(batten.open(path)["n"])

    def opened(source=path):
        batten.write(source, {"n": VALUES})
        return batten.open(source)

    def listed(series):
        return [None if pd.isna(value) else int(value) for value in series]

    def beside_bfloat16():
        import ml_dtypes

        batten.write(path, [{"x": ml_dtypes.bfloat16(0.5), "n": n} for n in VALUES])
        return [row["n"] for row in batten.open(path) if row["x"] == 0.5]

    nullable = pd.array(VALUES, "Int64")
    return [
        lambda: stored({"n": pa.chunked_array([VALUES[:1], VALUES[1:]], pa.int64())}),
        lambda: stored(pa.table({"n": VALUES})),
        lambda: stored({"n": pl.Series(VALUES)}),
        lambda: stored(pl.DataFrame({"n": VALUES})),
        lambda: stored(pl.LazyFrame({"n": VALUES})),
        lambda: stored({"n": nullable}),
        lambda: stored({"n": pd.Series(nullable)}),
        lambda: stored({"n": pd.Index(nullable)}),
        lambda: stored(pd.DataFrame({"n": nullable})),
        lambda: stored(ak.Array({"n": VALUES})),
        lambda: opened().to_arrow()["n"].to_pylist(),
        lambda: opened().to_polars()["n"].to_list(),
        lambda: opened().to_awkward().n.to_list(),
        lambda: listed(opened().to_pandas()["n"]),
        lambda: listed(opened().to_dask().compute()["n"]),
        lambda: list(opened("memory://a.parquet")["n"]),
        beside_bfloat16,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("versions", [TESTED, OLDER], ids=["oldest", "older"])
def test_old_releases(tmp_path, versions):
    wanted = [f"{name}=={version}.*" for name, version in versions.items()]
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", tmp_path]
    subprocess.run([*install, *wanted], check=True)
    search = os.pathsep.join([str(tmp_path), *sys.path])
    refusals = subprocess.check_output(
        [sys.executable, __file__], env=os.environ | {"PYTHONPATH": search}, text=True
    ).splitlines()
    assert bool(refusals) == (versions is OLDER)
    assert all(" 14." in line or " 0.20." in line for line in refusals), refusals


def test_present_releases(tmp_path):
    assert all(check() == VALUES for check in checks(tmp_path / "a.parquet"))


def test_a_release_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("polars.__version__", "0.20.31")
    batten.write(tmp_path / "a.parquet", {"n": VALUES})
    with pytest.raises(ImportError, match=r"needs polars 1\.3 or later, but 0\.20\.31 is"):
        batten.open(tmp_path / "a.parquet").to_polars()


def test_the_extras_ask_for_the_releases_that_are_tested():
    tested_apart = runpy.run_path(ROOT / "scripts" / "test_extras.py")["TESTS"]
    for extra in EXTRAS.keys() - tested_apart.keys():
        assert EXTRAS[extra].items() <= TESTED.items()
    assert PROJECT["dependencies"] == [f"numpy>={TESTED['numpy']}"]


def test_the_manual_lists_the_extras():
    lines = (ROOT / "docs" / "install.md").read_text().splitlines()
    for extra, packages in EXTRAS.items():
        (row,) = (line for line in lines if line.startswith(f"| `{extra}` |"))
        assert all(f"{name} {version}" in row for name, version in packages.items()), row


def test_the_package_and_the_library_have_one_version():
    assert PROJECT["version"] == batten.__version__


WITHOUT_LIBRARIES = """
import sys
absent = "awkward dask dask_awkward datasets duckdb fsspec pandas polars pyarrow torch"
sys.modules.update(dict.fromkeys([*absent.split(), "adlfs", "aiohttp", "gcsfs", "s3fs"]))
import batten
batten.write("a.parquet", {"n": [1]})
rows = batten.open("a.parquet")
for call in sys.argv[1:]:
    try:
        eval(call)
    except ModuleNotFoundError as error:
        print(error)
"""


def test_a_missing_library_names_its_extra(tmp_path):
    calls = {
        "awkward": "rows.to_awkward()",
        "azure": "batten.open('az://box/a.parquet')",
        "dask": "rows.to_dask()",
        "dask-awkward": "rows.to_dask_awkward()",
        "duckdb": "rows.to_duckdb()",
        "gcs": "batten.open('gs://box/a.parquet')",
        "http": "batten.open('http://127.0.0.1/a.parquet')",
        "huggingface": "rows.to_hugging_face()",
        "pandas": "rows.to_pandas()",
        "polars": "rows.to_polars()",
        "pyarrow": "rows.to_arrow()",
        "s3": "batten.open('s3://box/a.parquet')",
        "torch": "batten.Loader(rows, 1, tensors='torch')",
    }
    command = [sys.executable, "-c", WITHOUT_LIBRARIES, *calls.values()]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert re.findall(r"'batten\[(.*)\]'", printed) == list(calls)
    assert calls.keys() <= EXTRAS.keys()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for number, check in enumerate(checks(f"{folder}/a.parquet")):
            try:
                assert check() == VALUES, number
            except ImportError as error:
                print(error)
