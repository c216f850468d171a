"""States come back exactly as they were given."""

import json
import pickle
import struct
from collections import Counter, OrderedDict

import batten
import duckdb
import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support.layouts import LAYOUTS, place, read_with_pyarrow
from support.records import is_view_of_file
from support.states import assert_exact, round_trip

keys = st.sampled_from([0, 1, "0", "1", "", "a", "a\0", "a_", "float32", "batten:tree", 2**70])
dtypes = arrays.scalar_dtypes() | arrays.byte_string_dtypes() | arrays.unicode_string_dtypes()
shapes = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**130), 2**130),
    st.floats(),
    st.complex_numbers(),
    st.text(st.characters(), max_size=4),
    st.binary(max_size=4),
    arrays.scalar_dtypes().flatmap(arrays.from_dtype),
    arrays.arrays(dtypes, shapes),
    arrays.arrays(np.float32, shapes).map(np.transpose),
)
trees = st.recursive(
    leaves,
    lambda items: st.one_of(
        st.lists(items, max_size=3),
        st.lists(items, max_size=3).map(tuple),
        st.dictionaries(keys | st.text(max_size=2), items, max_size=4),
        st.dictionaries(keys, items, max_size=2).map(OrderedDict),
    ),
    max_leaves=8,
)


@pytest.mark.filterwarnings("ignore:.*(wider|union_by_name)")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(trees, min_size=1, max_size=3), st.sampled_from(LAYOUTS), st.booleans())
def test_random_trees_share_a_column(tmp_path_factory, given_trees, layout, one_commit):
    path = place(tmp_path_factory.mktemp("state"), layout)
    records = [{"state": batten.state(tree)} for tree in given_trees]
    with batten.writer(path, sync=False) as saves:
        for commit in [records] if one_commit else [[record] for record in records]:
            saves.extend(commit)
        assert_exact(saves.last()["state"], given_trees[-1])
    assert_exact(list(batten.open(path)["state"]), given_trees)
    assert len(read_with_pyarrow(path)) == len(records)


def test_values_that_json_or_arrow_would_change(tmp_path):
    tree = [
        struct.unpack("d", b"\1\2\3\4\5\6\xf7\xff")[0],
        [-0.0, 5e-324, 1e22, 1.0, 1, True, -(2**63), 2**63, 7**9_000],
        Counter({30: 2}),
        "\ud800",
        np.array(["NaT", "2020-01-01T00:00:01"], "M8[s]"),
        np.array([2**60], "M8[D]"),
        np.arange(3, dtype=">i4"),
        np.array([1.5, np.nan], ml_dtypes.float8_e5m2),
        np.array([1.5], ml_dtypes.float8_e3m4),
        ml_dtypes.bfloat16(0.5),
        np.random.default_rng(1).bit_generator.state,
    ]
    assert_exact(round_trip(tmp_path, tree), tree)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrays_are_writable_and_private(tmp_path, layout):
    path, weights = place(tmp_path, layout), np.arange(300_000, dtype=np.float32)
    batten.write(path, [{"state": batten.state({"w": weights})}], sync=False)
    ds = batten.open(path)
    first = ds[0]["state"]["w"]
    first /= 255
    assert not is_view_of_file(first, path)
    assert_exact(ds[0]["state"]["w"], weights)


@pytest.mark.parametrize(
    "views",
    [
        lambda a: [a, a],
        lambda a: [a.T, a.T],
        lambda a: [a[3:, ::-2], a.T, a, a[5, 5, ...], a.view(np.uint8)],
        lambda a: [a[:60], a[40:]],
        lambda a: [a[:, 7], a[9].view(np.int16)],
    ],
    ids=["tied", "transposed", "within one", "overlapping", "crossing"],
)
def test_shared_memory_is_stored_once_and_shared_again(tmp_path, views):
    given = views(memory := np.random.default_rng(0).random((100, 100)))
    tree = {"a": {"first": given[0]}, "b": [given[1:], np.zeros(2)]}
    found = round_trip(tmp_path, tree, "a.arrow")
    assert_exact(found, tree)
    assert (tmp_path / "a.arrow").stat().st_size < 1.2 * memory.nbytes
    given[0] += 1
    found["a"]["first"] += 1
    assert_exact(found, tree)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.filterwarnings("ignore:.*(wider|union_by_name)")
def test_states_survive_maintenance(tmp_path, layout):
    kinds = [None, np.ones(3, np.float32), {"w": np.ones((2, 2), bool)}, np.int8(3)[...], [1]]
    trees, path = [{"x": kind} for kind in kinds], place(tmp_path, layout)
    with batten.writer(path, sync=False, flush_every=10) as saves:
        for tree in trees:
            saves.append({"state": batten.state(tree)})
        saves.keep_last(4)
    batten.compact(path, sync=False)
    batten.convert(path, tmp_path / "other.parquet", sync=False)
    pq.write_table(pq.read_table(tmp_path / "other.parquet"), tmp_path / "theirs.parquet")
    for source in (path, tmp_path / "other.parquet", tmp_path / "theirs.parquet"):
        ds = pickle.loads(pickle.dumps(batten.open(source)))
        assert_exact([row["state"] for row in ds], trees[1:])


def test_a_generator_may_update_its_arrays_in_place(tmp_path):
    for size in (2, 3_000_000):
        weights = np.zeros(size)
        steps = ({"s": batten.state([np.add(weights, 1, weights)])} for _ in range(3))
        batten.write(tmp_path / "a.arrow", steps, sync=False)
        assert [tree[0][-1] for tree in batten.open(tmp_path / "a.arrow")["s"]] == [1, 2, 3]


def test_a_part_is_read_without_the_rest(tmp_path):
    weight, path = np.arange(6, dtype=np.float32).reshape(2, 3), tmp_path / "a.parquet"
    model = {"fc.weight": weight, "head": weight, "version": 2}
    rest = np.random.default_rng(0).random(100_000)
    batten.write(path, [{"state": batten.state({"model": model, "rest": rest})}], sync=False)
    query = """select state.model."fc.weight".float32 from read_parquet(?)"""
    assert duckdb.execute(query, [str(path)]).fetchall() == [([0, 1, 2, 3, 4, 5],)]

    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    ds = batten.open(path)
    assert_exact(ds["state"]["model"]["fc.weight"][0], weight)
    assert_exact(ds["state"]["model"][0], model)
    assert_exact(ds.read(columns=[("state", "model")])[0], {"state": {"model": model}})
    with pytest.raises(
        batten.UnsupportedError, match=r"shares its memory with one in 'fc\.weight'"
    ):
        ds.read(columns=[("state", "model", "head")])["state"]["model"]["head"][0]
    assert_exact(ds["state"]["model"]["head"][0], weight)
    with pytest.raises(batten.CorruptError, match=r"a\.parquet.*checksum"):
        ds[0]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.arrows", "a/"])
def test_a_part_finds_the_memory_that_it_shares_with_another(tmp_path, name):
    weights = [np.arange(6.0).reshape(2, 3) + step for step in range(3)]
    with batten.writer(f"{tmp_path}/{name}", sync=False) as saves:
        for weight in weights:
            tree = {"encoder": {"w": weight}, "decoder": {"w": weight, "row": weight[1]}}
            saves.append({"state": batten.state(tree)})
        saves.append({"state": batten.state({})})
    decoders = batten.open(f"{tmp_path}/{name}")["state"]["decoder"]
    assert_exact(list(decoders["w"]), [*weights, None])
    assert_exact(decoders["row"][[2, 0]], [weights[2][1], weights[0][1]])
    decoder = decoders[1:][-2]
    assert_exact(decoder, {"w": weights[2], "row": weights[2][1]})
    assert np.shares_memory(decoder["w"], decoder["row"])


def test_a_large_tensor_is_copied_and_checked_to_its_end(tmp_path):
    path, weights = tmp_path / "large.parquet", np.arange(9_000_001, dtype="i4")
    batten.write(path, [{"state": batten.state(weights)}], sync=False)
    assert np.array_equal(batten.open(path)[0]["state"], weights)
    path.write_bytes(path.read_bytes().replace(weights[-2:].tobytes(), bytes(8)))
    with pytest.raises(batten.CorruptError, match="checksum"):
        batten.open(path)[0]


def test_numpy_strings_keep_their_types_and_last_nuls(tmp_path):
    tree = [np.bytes_(b"a\0"), np.bytes_(b""), np.str_("é\0")]
    batten.write(tmp_path / "a.arrow", [{"s": batten.state(tree)}], sync=False)
    read = batten.open(tmp_path / "a.arrow")[0]["s"]
    assert [(type(item), item[:]) for item in read] == [
        (np.bytes_, b"a\0"),
        (np.bytes_, b""),
        (np.str_, "é\0"),
    ]


def test_what_a_state_cannot_hold_is_refused_by_field(tmp_path):
    loop = []
    loop.append(loop)
    with batten.writer(tmp_path / "a.arrow", sync=False) as saves:
        for value in ({1}, len, {1.5: 0}, {True: 0}, np.array([None]), np.ma.array([1])):
            with pytest.raises(batten.SchemaError, match=r"field 's\.a\.0'"):
                saves.append({"s": batten.state({"a": [value]})})
        with pytest.raises(batten.LimitError):
            saves.append({"s": batten.state(loop)})
        assert len(saves) == 0


@pytest.mark.parametrize("leaf", [1j, np.ones(1, np.complex64)], ids=["scalar", "tensor"])
@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_any_depth_is_read_back_or_refused(tmp_path, leaf, name):
    tree = leaf
    for depth in range(70):
        tree = [tree]
        if depth < 50:
            continue
        try:
            batten.write(tmp_path / name, [{"s": batten.state(tree)}], sync=False)
        except batten.LimitError:
            assert depth > 50
        else:
            assert_exact(batten.open(tmp_path / name)[0]["s"], tree)


@pytest.mark.parametrize(
    "tree",
    [
        ["tensor", "float32", [5]],
        ["tensor", "float32", [2**62, 4]],
        ["tensor", "float32", [-4]],
        ["tensor", "float32", [1] * 40],
        ["tensor", "float64", [4]],
        ["tensor", "object", [2]],
        ["view", "float32", [2], [16], 0, 0, "float32"],
        ["view", "float32", [2], [-4], 0, 0, "float32"],
        ["view", "float32", [3], [2**62], 0, 0, "float32"],
        ["view", "float32", [1], [4], 13, 0, "float32"],
        ["view", "float32", [0], [4], -1, 0, "float32"],
        ["view", "float32", [1], [4], 0, 0, "inner"],
        ["list", ["field", "inner"], ["field", "inner"]],
        ["field", "absent"],
        ["field", "float32"],
        ["dict", "a"],
        ["dict", "a", 1, "a", 2],
        ["dict", ["list"], 1],
        ["int", "1; import os"],
        ["bytes", "?"],
        ["label", "numpy |O8", ["tensor", "float32", [2, 2]]],
        ["label", "numpy finfo", ["bytes", "AAAA"]],
        ["label", "numpy <f8", ["bytes", "AAAA"]],
        ["label", "numpy <m8[0s]", ["bytes", "AQAAAAAAAAA="]],
        ["label", "numpy <U1", ["bytes", "/////w=="]],
        ["view", "float32", [1], [4], 0, 5, None],
        ["label", "state_dict", ["dict"]],
        ["pickle", "os.system"],
        {"a": 1},
        [],
        10**30,
    ],
    ids=str,
)
def test_a_malformed_tree_is_corrupt(tmp_path, tree):
    elements = pa.scalar([1, 2, 3, 4], pa.list_(pa.float32()))
    stored = {"batten:tree": json.dumps(tree), "float32": elements, "inner": {"batten:tree": "1"}}
    fields = [pa.array([value]) for value in stored.values()]
    table = pa.table({"s": pa.StructArray.from_arrays(fields, list(stored))})
    pq.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(batten.CorruptError, match=r"a\.parquet"):
        batten.open(tmp_path / "a.parquet")[0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("flush_every", [None, 10])
def test_no_other_rows_make_stored_states_unreadable(tmp_path, layout, flush_every):
    weights = np.array([1.5, -2], ml_dtypes.bfloat16)
    batten.write(path := place(tmp_path, layout), [{"s": batten.state({"w": weights, "lr": 0.1})}])
    stored = batten.open(path)
    with batten.writer(path, flush_every=flush_every) as log:
        with pytest.raises(batten.SchemaError, match=r"s\.w\.bfloat16.*unreadable"):
            log.extend(stored.to_polars())
        for plain in ({}, {"lr": 0.2}, {"w": None}):
            with pytest.raises(batten.SchemaError, match=r"'s'.*mark it with batten\.state"):
                log.append({"s": plain})
        log.extend(stored.to_arrow())
        log.append({"s": None})
        log.extend({"s": [None]})
    trees = list(batten.open(path)["s"])
    assert trees[2:] == [None, None]
    for tree in trees[:2]:
        assert (tree["w"].dtype, tree["w"].tolist(), tree["lr"]) == (weights.dtype, [1.5, -2], 0.1)


def test_states_whose_elements_were_retyped_are_not_written(tmp_path):
    tree = batten.state({"w": np.ones(2, ml_dtypes.bfloat16)})
    batten.write(path := tmp_path / "a.parquet", [{"s": tree}])
    frame = batten.open(path).to_polars()
    with pytest.raises(batten.SchemaError, match="unreadable"):
        batten.write(path, frame)
    with batten.writer(path) as log, pytest.raises(batten.SchemaError, match="unreadable"):
        log.add_columns(frame.rename({"s": "copy"}))
    assert batten.open(path)[0]["s"]["w"].tolist() == [1, 1]
    frame.write_parquet(tmp_path / "b.parquet")
    report = batten.convert(f"{tmp_path}/?.parquet", tmp_path / "both.parquet")
    assert any("unreadable" in finding.message for finding in report.findings)


def test_states_are_recovered_from_among_plain_records(tmp_path):
    for name, value in {"a": batten.state({"lr": 0.1}), "b": {"lr": 0.2}}.items():
        batten.write(tmp_path / f"{name}.parquet", [{"s": value}])
    batten.convert(f"{tmp_path}/?.parquet", tmp_path / "both.parquet")
    batten.recover(tmp_path / "both.parquet", tmp_path / "saved.parquet")
    assert [row["lr"] for row in batten.open(tmp_path / "saved.parquet")["s"]] == [0.1, 0.2]


def test_a_column_of_plain_records_takes_no_state(tmp_path):
    with batten.writer(tmp_path / "a.parquet") as log:
        log.append({"s": {"lr": 0.1}})
        with pytest.raises(batten.SchemaError, match=r"'s'.*plain records"):
            log.append({"s": batten.state({"lr": 0.2})})
    assert list(batten.open(tmp_path / "a.parquet")) == [{"s": {"lr": 0.1}}]
