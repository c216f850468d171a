"""Folders with a manifest, other tools' folders, globs and lists."""

import hashlib
import itertools
import json
import os
import pickle
import re
import shutil
import sys

import batten
import numpy as np
import pyarrow as pa
import pyarrow.dataset as pads
import pytest
from support import cli
from support.sources import write_with_pyarrow


def put(path, **columns):
    return write_with_pyarrow(path, pa.table(columns))


def numbers(source):
    return list(batten.open(source)["n"])


def by_pieces(dataset, *selection):
    pieces = pickle.loads(pickle.dumps(dataset.pieces(*selection)))
    return pa.concat_tables(piece.read().to_arrow() for piece in pieces)


def test_files_come_in_natural_order_and_lists_in_their_own(tmp_path):
    names = ["a/2.parquet", "a/10.arrow", "a-1.parquet", "b02.parquet", "b3.arrows", "b10.parquet"]
    paths = [put(tmp_path / name, n=[n]) for n, name in enumerate(names)]
    assert numbers(tmp_path) == numbers(f"{tmp_path}/**/*") == [0, 1, 2, 3, 4, 5]
    assert batten.open(tmp_path).files == list(map(str, paths))
    assert numbers([paths[5], tmp_path / "a", paths[5], f"{tmp_path}/b?.*"]) == [5, 0, 1, 5, 4]


def test_what_is_not_data_is_skipped(tmp_path):
    put(tmp_path / "part-0.parquet", n=[1])
    for name in ("_metadata", "_temporary/0/part-1.parquet", ".hidden.parquet"):
        put(tmp_path / name, n=[2])
    for name in ("_SUCCESS", ".part-0.parquet.crc", "part-0.parquet.sha256", "README.md"):
        (tmp_path / name).write_text("not data")
    (tmp_path / "000001_0").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert numbers(tmp_path) == numbers(f"{tmp_path}/**/*.parquet") == [1]
    assert numbers(f"{tmp_path}/_meta*") == [2]


@pytest.mark.parametrize("content", [b"", b"n\n1\n", b"PAR1 cut short"])
def test_a_damaged_file_is_never_skipped(tmp_path, content):
    put(tmp_path / "0.parquet", n=[1])
    (tmp_path / "1.parquet").write_bytes(content)
    with pytest.raises(batten.Error, match=r"1\.parquet"):
        batten.open(tmp_path)


SIDE_FILES = {
    "a.parquet:Zone.Identifier": b"[ZoneTransfer]\nZoneId=3\n",
    "info.csv": b"a,b\n1,2\n",
    "Makefile": b"all:\n",
    "plots/loss.png": b"\x89PNG\r\n\x1a\n",
    "part-0.parquet.dvc": b"outs:\n",
    "__init__.py": b"",
}


def test_side_files_are_told_from_data_by_their_content(tmp_path):
    put(tmp_path / "a.parquet", n=[1])
    put(tmp_path / "b.parquet", n=[2]).rename(tmp_path / "b.bin")
    (tmp_path / "plots").mkdir()
    for name, content in SIDE_FILES.items():
        (tmp_path / name).write_bytes(content)
    assert numbers(tmp_path) == numbers(f"{tmp_path}/*") == [1, 2]
    assert batten.verify(tmp_path).rows == 2


@pytest.mark.parametrize("name", ["c.bin", "part-1.csv", "000001_0", "c.orc", "day=2/data.csv"])
def test_an_unreadable_file_that_may_hold_rows_is_no_side_file(tmp_path, name):
    put(tmp_path / "b.parquet", n=[2]).rename(tmp_path / "b.bin")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("n\n1\n")
    with pytest.raises(batten.Error, match=name):
        batten.open(tmp_path)


def test_a_folder_of_another_format_is_not_an_empty_table(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n")
    with pytest.raises(batten.Error, match="CSV"):
        batten.open(tmp_path)


def test_files_with_no_column_in_common_combine_with_a_warning(tmp_path):
    paths = [put(tmp_path / "orders.parquet", n=[1]), put(tmp_path / "users.parquet", name=["a"])]
    for source in (tmp_path, paths, f"{tmp_path}/*"):
        with pytest.warns(UserWarning, match=r"users\.parquet.*no column in common.*orders"):
            rows = list(batten.open(source))
        assert rows == [{"n": 1, "name": None}, {"n": None, "name": "a"}]


def test_a_path_that_exists_is_not_a_glob(tmp_path, monkeypatch):
    for n, name in enumerate(["run[1]/a*.parquet", "run[1]/ab.parquet", "run1/ab.parquet"]):
        put(tmp_path / name, n=[n])
    assert numbers(tmp_path / "run[1]/a*.parquet") == [0]
    assert numbers(tmp_path / "run[1]") == numbers(tmp_path / "run[1]/*.parquet") == [0, 1]
    assert numbers(tmp_path / "run[0-9]/*.parquet") == [2]
    monkeypatch.chdir(tmp_path / "run[1]")
    assert numbers("?b.parquet") == [1]


def test_nothing_to_read(tmp_path):
    assert list(batten.open(tmp_path)) == batten.open(tmp_path).pieces() == []
    for source in (f"{tmp_path}/*.parquet", f"{tmp_path}/no/*", [tmp_path / "absent"]):
        with pytest.raises(FileNotFoundError, match=re.escape(str(tmp_path))):
            batten.open(source)


def test_schemas_unify_whatever_the_order(tmp_path):
    paths = [
        put(tmp_path / "0.parquet", n=np.int8([1]), note=[None], nest=[{"a": 1}]),
        put(tmp_path / "1.arrow", nest=[{"b": "x"}, None], n=np.int64([2, 2**40])),
        put(tmp_path / "2.parquet", n=[0.5], note=pa.array(["hi"], pa.large_string()), late=[True]),
    ]
    rows = [
        [{"n": 1.0, "note": None, "nest": {"a": 1, "b": None}, "late": None}],
        [
            {"n": 2.0, "note": None, "nest": {"a": None, "b": "x"}, "late": None},
            {"n": 2.0**40, "note": None, "nest": None, "late": None},
        ],
        [{"n": 0.5, "note": "hi", "nest": None, "late": True}],
    ]
    for order in itertools.permutations(range(3)):
        dataset = batten.open([paths[i] for i in order])
        assert dataset.schema == batten.open(tmp_path).schema
        assert (
            list(dataset) == by_pieces(dataset).to_pylist() == [r for i in order for r in rows[i]]
        )
    dataset = batten.open(tmp_path)
    assert list(dataset.read([("nest", "a")])["nest"]) == [{"a": 1}, {"a": None}, None, None]
    assert list(dataset.read(["n"], [("late", "not in", [True])])["n"]) == [1, 2, 2**40]
    assert list(dataset.read(["n"], [(("nest", "b"), "==", "x")])["n"]) == [2]


def test_a_conflict_names_both_files_and_the_field(tmp_path):
    put(tmp_path / "0.parquet", n=[1])
    put(tmp_path / "1.parquet", nest=[{"x": 1}])
    put(tmp_path / "2.parquet", nest=[{"x": "one"}])
    with pytest.raises(batten.SchemaError, match=r"2\.parquet.*1\.parquet.*nest\.x"):
        batten.open(tmp_path)


def test_an_integer_that_a_float_cannot_hold_is_an_error(tmp_path):
    put(tmp_path / "0.parquet", n=[2**53 + 1])
    put(tmp_path / "1.parquet", n=[0.5])
    with pytest.raises(batten.SchemaError, match=r"0\.parquet.*'n'"):
        batten.open(tmp_path).read()


def test_partitions_read_as_pyarrow_wrote_them(tmp_path):
    cities = ["a b", "x/y=é%", None]
    table = pa.table(
        {"n": range(12), "year": pa.array([9, 10, -1, None] * 3, "int32"), "city": cities * 4}
    )
    pads.write_dataset(
        table, tmp_path, format="parquet", partitioning=["year", "city"], partitioning_flavor="hive"
    )
    dataset = batten.open(tmp_path)
    assert dataset.to_arrow().sort_by("n") == by_pieces(dataset).sort_by("n") == table
    assert batten.open(f"{tmp_path}/*/*/*.parquet").to_arrow().sort_by("n") == table
    assert by_pieces(dataset, ["city"], [("year", "==", 9)])["city"].to_pylist() == [
        None,
        *cities[:2],
    ]
    assert batten.open(tmp_path / "year=9").schema.names == ["n", "city"]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", "3000000000"], [1, 3_000_000_000]),
        (["007", "8"], ["007", "8"]),
        (["-0", "+1"], ["-0", "+1"]),
        (["1.10", "2"], ["1.10", "2"]),
        (["1", "9223372036854775808"], ["1", "9223372036854775808"]),
        (["", "%ff", "50%"], ["", "%ff", "50%"]),
    ],
)
def test_partitions_lose_nothing(tmp_path, texts, values):
    paths = [put(tmp_path / f"key={text}/0.parquet", n=[0]) for text in texts]
    assert list(batten.open(paths)["key"]) == values


def test_a_stored_column_wins_over_the_path(tmp_path):
    put(tmp_path / "key=1/0.parquet", n=[0], key=[5])
    put(tmp_path / "key=2/0.parquet", n=[1])
    put(tmp_path / "loose.parquet", n=[2])
    dataset = batten.open(tmp_path)
    assert list(dataset["key"]) == [5, 2, None]
    assert list(dataset.read(["n"], [("key", "in", [5, None])])["n"]) == [0, 2]


def test_a_number_never_misses_zero_padded_partitions(tmp_path):
    for month in (2, 4, 10):
        put(tmp_path / f"month={month:02}/a.parquet", n=[month])

    for where in ("month >= 3", "month == 4", "month != 4", "month < 5"):
        assert "leading zeros" in cli.failure("cat", tmp_path, "--where", where)
    for where, wanted in {"month >= 03": [4, 10], "month == 10": [10], "month == 7": []}.items():
        assert [row["n"] for row in cli.records("cat", tmp_path, "--where", where)] == wanted
    with pytest.raises(batten.SchemaError):
        batten.open(tmp_path).read(filters=[("month", ">=", 3)])


def test_a_number_never_misses_partitions_of_floats(tmp_path):
    for n, rate in enumerate(["1e-7", "0.001", "0.5", "2", "10"]):
        put(tmp_path / f"lr={rate}/a.parquet", n=[n])
    dataset = batten.open(tmp_path)
    for where in ("lr < 0.01", "lr > 3", "lr = 10.0", "lr != 0.50"):
        with pytest.raises(batten.SchemaError, match=r"'lr' is text.*not all integers"):
            dataset.read(filters=where)
    for where, wanted in {"lr = 0.5": [2], "lr in (1e-7, 10)": [0, 4], "lr = 0.3": []}.items():
        assert sorted(dataset.read(filters=where)["n"]) == wanted


def test_files_that_their_path_rules_out_are_not_opened(tmp_path):
    paths = [put(tmp_path / f"key={key}/0.parquet", n=[key]) for key in range(30)]
    dataset = batten.open(tmp_path)
    copy = pickle.loads(pickle.dumps(dataset))
    paths[-1].unlink()
    for each in (dataset, copy):
        assert list(each.read(["n"], [("key", "<", 2)])["n"]) == [0, 1]
        with pytest.raises(batten.StaleError, match="key=29"):
            each.read()


def test_sparks_folders_read_as_in_pyarrow(corpus):
    folder = corpus / "impala-spark" / "split"
    wanted = pads.dataset(folder, partitioning="hive").to_table()
    dataset = batten.open(folder)
    assert dataset.to_arrow() == by_pieces(dataset) == wanted


def log(folder, values, size=1, **options):
    with batten.writer(f"{folder}/", sync=False, **options) as writer:
        for value in values:
            writer.append({"n": value, "v": np.full(size, value, np.int64)})
    return sorted(folder.glob("part-*"))


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_a_row_of_a_manifests_folder_needs_only_its_part(tmp_path, format):
    parts = log(tmp_path, range(5), format=format)
    shutil.copy(parts[0], tmp_path / f"unlisted.{format}")
    for part in parts[:3] + parts[4:]:
        part.unlink()
    dataset = batten.open(tmp_path)
    assert (len(dataset), dataset[3]["n"]) == (5, 3)
    with pytest.raises(batten.StaleError, match=parts[0].name):
        dataset[0]


@pytest.mark.filterwarnings("ignore")
def test_early_parts_take_the_folders_wider_schema(tmp_path):
    with batten.writer(f"{tmp_path}/", sync=False) as writer:
        writer.append({"lr": 1, "v": np.arange(3), "tags": []})
        writer.append({"lr": 0.5, "v": np.arange(3) / 2, "tags": ["a"], "late": {"x": 1}})
    dataset = batten.open(tmp_path)
    wanted = [
        {"lr": 1.0, "v": [0, 1, 2], "tags": [], "late": None},
        {"lr": 0.5, "v": [0, 0.5, 1], "tags": ["a"], "late": {"x": 1}},
    ]
    assert dataset.to_arrow().to_pylist() == by_pieces(dataset).to_pylist() == wanted
    assert dataset["v"][0, 1:].dtype == np.float64
    assert list(dataset["late"]["x"]) == [None, 1]


@pytest.mark.parametrize("size", [1, 50_000])
@pytest.mark.parametrize("how", ["part", "folder"])
def test_a_part_replaced_by_one_of_its_size_is_stale(tmp_path, size, how):
    other = log(tmp_path / "other", [7, 8], size, format="arrow")
    parts = log(tmp_path / "run", [1, 2], size, format="arrow")
    assert parts[0].stat().st_size == other[0].stat().st_size
    os.utime(tmp_path / "run" / "_MANIFEST.jsonl", ns=(0, parts[1].stat().st_mtime_ns))
    dataset = batten.open(tmp_path / "run")
    if how == "part":
        shutil.copy(other[0], parts[0])
        os.utime(parts[0], ns=(0, parts[1].stat().st_mtime_ns + 1))
    else:
        (tmp_path / "run").rename(tmp_path / "old")
        (tmp_path / "other").rename(tmp_path / "run")
    with pytest.raises(batten.StaleError, match=parts[0].name):
        dataset[0]


def test_a_damaged_part_is_told_from_a_replaced_one(tmp_path):
    (part,) = log(tmp_path, [0x0102030405], 100, format="arrow")
    content = bytearray(part.read_bytes())
    content[content.rindex(bytes([5, 4, 3, 2, 1]))] ^= 1
    part.write_bytes(content)
    with pytest.raises(batten.CorruptError, match=part.name):
        batten.open(tmp_path)[0]
    assert batten.open(tmp_path, checksums="never")[0]["v"][-1] == 0x0102030404


def test_a_manifest_made_by_hand_decides_the_files_and_their_order(tmp_path):
    paths = [put(tmp_path / "z.arrow", n=[1, 2]), put(tmp_path / "more/a.arrow", n=[3.5])]
    put(tmp_path / "unlisted.arrow", n=[9])
    lines = [
        {
            "epoch": i,
            "file": str(path.relative_to(tmp_path)),
            "rows": 2 - i,
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        }
        for i, path in enumerate(paths)
    ]
    (tmp_path / "MANIFEST.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert numbers(tmp_path) == [1, 2, 3.5]
    put(paths[0], n=[4, 5])
    with pytest.raises(batten.StaleError, match=r"z\.arrow"):
        numbers(tmp_path)


@pytest.mark.parametrize(
    "text",
    ["A\rB\r", "A B", "[A, B]", "A\nB,", 'A\n{file: "b.arrow", rows: 1}', 'A\n{"file" "b.arrow"}'],
)
def test_a_mistyped_last_line_is_not_taken_for_a_torn_one(tmp_path, text):
    for name in "ab":
        put(tmp_path / f"{name}.arrow", n=[1])
        text = text.replace(name.upper(), json.dumps({"file": f"{name}.arrow", "rows": 1}))
    (tmp_path / "MANIFEST.jsonl").write_text(text)
    with pytest.raises(batten.CorruptError, match=r"MANIFEST\.jsonl: line \d: .*JSON object"):
        batten.open(tmp_path)


def test_every_start_of_another_programs_line_is_torn(tmp_path):
    put(tmp_path / "a.arrow", n=[1])
    last = {"file": "é.arrow", "rows": 10, "more": [-1.5e-9, True, None, float("nan"), {}]}
    for is_escaped in (False, True):
        line = json.dumps(last, ensure_ascii=is_escaped).encode()
        for size in range(len(line)):
            content = b'{"file": "a.arrow", "rows": 1}\n' + line[:size]
            (tmp_path / "MANIFEST.jsonl").write_bytes(content)
            assert numbers(tmp_path) == [1], content


def test_folders_with_manifests_may_be_partitions(tmp_path):
    for seed in (1, 2):
        log(tmp_path / f"seed={seed}", [10 * seed, 10 * seed + 1])
    assert list(batten.open(tmp_path).read(["seed", "n"], [("n", ">", 10)])) == [
        {"seed": 1, "n": 11},
        {"seed": 2, "n": 20},
        {"seed": 2, "n": 21},
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("count", [400, pytest.param(100_000, marks=pytest.mark.slow)])
def test_descriptors_and_mappings_stay_bounded(tmp_path, count):
    for first in range(0, count, 200):
        model = put(tmp_path / f"{first}.arrow", n=[1, 2])
        for number in range(first + 1, first + 200):
            os.link(model, tmp_path / f"{number}.arrow")
    descriptors = len(os.listdir("/proc/self/fd"))
    dataset = batten.open(tmp_path)
    table = dataset.read()
    assert table["n"].to_numpy().sum() == 3 * count
    assert len(os.listdir("/proc/self/fd")) - descriptors < 80
    with open("/proc/self/maps") as mappings:
        assert sum(str(tmp_path) in line for line in mappings) < 20_000
    shutil.rmtree(tmp_path)
