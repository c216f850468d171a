"""Filters and takes decode only some rows of a page. They equal choosing from the whole table."""

import io
import os
import subprocess
import sys
from dataclasses import replace

import batten
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.arrow_strategies import PARQUET, random_array, tables, values_of
from support.parquet_reading import ENCODINGS, PAGE_OPTIONS, written_by_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore:the filter .* keeps no row")

COMPARISONS = {
    "==": pc.equal,
    "!=": pc.not_equal,
    "<": pc.less,
    "<=": pc.less_equal,
    ">": pc.greater,
    ">=": pc.greater_equal,
}
VIEWS = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
SEEDS = st.integers(0, 2**32)


def comparable(values):
    """The same values, in a type that pyarrow can compare."""
    type_ = values.type
    if pa.types.is_dictionary(type_):
        return values.cast(type_.value_type)
    if pa.types.is_floating(type_):
        return pc.add(values.cast(pa.float64()), 0.0)  # is_in tells -0.0 from 0.0.
    if pa.types.is_decimal(type_):
        return values.cast(pa.decimal256(type_.precision, type_.scale))
    return values.cast(VIEWS.get(type_, type_))


def leaves(values, path):
    """The path and values of each field that structs lead to, which are null where those are."""
    if pa.types.is_struct(values.type):
        for field, child in zip(values.type, values.flatten(), strict=True):
            yield from leaves(child, (*path, field.name))
    else:
        yield path, values


def random_condition(fields, rng):
    """A condition on values that a field has, and pyarrow's verdict on each row."""
    path, values = fields[rng.integers(len(fields))]
    comparison = str(rng.choice([*COMPARISONS, "in", "not in"]))
    if values.type.num_fields > 0 or values.type == pa.null():
        is_wanted = bool(rng.integers(2))
        verdicts = values.is_null().to_numpy() == is_wanted
        return (path, "in" if is_wanted else "not in", [None]), verdicts
    values = comparable(values).combine_chunks()
    operands = values.take(rng.integers(len(values), size=rng.choice([1, 3, 30])))
    if values.type == pa.time64("ns"):  # An operand is a Python time, which has no nanoseconds.
        operands = pc.floor_temporal(operands, unit="microsecond")
    if comparison in COMPARISONS:
        operands = operands[0]
        verdicts = COMPARISONS[comparison](values, operands).fill_null(False)
    else:
        verdicts = pc.is_in(values, operands)
        verdicts = pc.invert(verdicts) if comparison == "not in" else verdicts
    return (path, comparison, operands), verdicts.to_numpy(zero_copy_only=False)


def random_rows(count, rng):
    """From one row to nearly all, scattered or in runs."""
    run = rng.choice([1, 1, 7, 100])
    is_chosen = np.repeat(rng.random(count // run + 1) < rng.choice([0.01, 0.2, 0.95]), run)
    rows = np.append(np.flatnonzero(is_chosen[:count]), rng.integers(count))
    return rng.permutation(rows) if rng.integers(2) else np.unique(rows)


def assert_choices_match(stored, seed, rounds=4):
    whole, rng = pq.read_table(io.BytesIO(stored)), np.random.default_rng(seed)
    if len(whole) == 0:
        return
    columns = {name: values_of(whole[name]) for name in whole.column_names}
    fields = [leaf for name in columns for leaf in leaves(whole[name], (name,))]

    def assert_holds(result, rows, names=tuple(columns)):
        got = pa.table(result)
        got.validate(full=True)
        assert got.schema.types == whole.select(names).schema.types
        for name in names:
            assert values_of(got[name]) == [columns[name][row] for row in rows], name

    # One dataset serves all rounds, since a page that is wanted again is decoded whole and cached.
    dataset = batten.open(stored if rng.integers(2) else io.BytesIO(stored))
    for _ in range(rounds):
        groups = [
            [random_condition(fields, rng) for _ in range(rng.integers(1, 4))]
            for _ in range(rng.choice([1, 1, 3]))
        ]
        filters = [[condition for condition, _ in group] for group in groups]
        passes = np.any([np.all([verdicts for _, verdicts in group], 0) for group in groups], 0)
        assert_holds(dataset.read(filters=filters), np.flatnonzero(passes))
        name = str(rng.choice(whole.column_names))
        scanned = dataset.scan([name], filters)
        assert_holds(scanned, np.flatnonzero(passes), [name])
        rows = random_rows(len(whole), rng)
        assert_holds(dataset.take(rows), rows)


@given(tables(PARQUET, max_rows=120), PAGE_OPTIONS, SEEDS)
def test_any_type_in_any_pages(table, options, seed):
    assert_choices_match(written_by_pyarrow(table, **options), seed)


@given(tables(replace(PARQUET, leaves=tuple(VIEWS), containers=())), PAGE_OPTIONS, SEEDS)
def test_views(table, options, seed):
    stored = written_by_pyarrow(table, **options | {"store_schema": True})
    assert_choices_match(stored, seed)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_every_encoding(encoding, version):
    rng = np.random.default_rng(int(version[0]))
    types = ENCODINGS[encoding] + list(VIEWS) * (pa.string() in ENCODINGS[encoding])
    fields = [pa.field(str(i), type_) for i, type_ in enumerate([*types, pa.list_(types[0])])]
    table = pa.table([random_array(field, 700, rng) for field in fields], pa.schema(fields))
    stored = written_by_pyarrow(
        table,
        use_dictionary=False,
        column_encoding=encoding,
        data_page_version=version,
        max_rows_per_page=300,
    )
    assert_choices_match(stored, int(version[0]), rounds=6)


@pytest.mark.parametrize("optimize_for", ["scan", "take"])
def test_battens_own_files(tmp_path, optimize_for):
    rng = np.random.default_rng(8)
    types = [pa.int64(), pa.float32(), pa.uint8(), pa.string(), pa.list_(pa.int16())]
    table = pa.table({str(t): random_array(pa.field("", t), 9000, rng) for t in types})
    batten.write(tmp_path / "t.parquet", table, optimize_for=optimize_for, sync=False)
    assert_choices_match((tmp_path / "t.parquet").read_bytes(), 8, rounds=3)


@pytest.mark.parametrize("seed", range(3))
def test_pages_of_many_batches_of_levels(seed):
    rng = np.random.default_rng(seed)
    types = [pa.int64(), pa.string(), pa.list_(pa.int8()), pa.list_(pa.list_(pa.bool_()))]
    table = pa.table({str(t): random_array(pa.field("", t), 13_000, rng) for t in types})
    assert_choices_match(written_by_pyarrow(table), seed, rounds=2)


def test_chunks_that_are_split_among_threads():
    rng = np.random.default_rng(0)
    numbers = pa.array(rng.integers(1000, size=600_000), mask=rng.random(600_000) < 0.1)
    lists = pa.ListArray.from_arrays(np.arange(600_001, dtype="i4") // 2, numbers)
    for column in (numbers, numbers.cast(pa.string()), lists):
        table = pa.table({"key": rng.integers(50, size=600_000, dtype="i1"), "value": column})
        dataset = batten.open(written_by_pyarrow(table, use_dictionary=False), threads=8)
        got = dataset.read(filters=[("key", ">", 9)]).to_arrow()
        assert got == table.filter(pc.field("key") > 9)


def test_with_the_portable_kernels():
    command = [sys.executable, "-m", "pytest", "-qx", __file__, "-k", "every_encoding or batches"]
    run = subprocess.run(command, env=os.environ | {"BATTEN_PORTABLE": "1"}, capture_output=True)
    assert run.returncode == 0, run.stdout.decode()
