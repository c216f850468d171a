"""verify, recover, compact and convert, in all four layouts."""

import hashlib
import io
import itertools
import json
import re
import shutil
import threading
import time
from decimal import Decimal

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import corpus_files
from hypothesis import given
from support.arrow_strategies import COMMON, PARQUET, assert_same, tables

FILES = ["log.parquet", "log.arrow", "log.arrows"]
LAYOUTS = [*FILES, "log/"]
MANIFEST = "_MANIFEST.jsonl"


def weights(epoch):
    """Bytes that occur once in a log, so that a test can find them."""
    return np.random.default_rng(epoch).random(300)


def write_log(path, epochs=5, **options):
    with batten.writer(path, sync=False, **options) as log:
        for epoch in range(epochs):
            log.append({"epoch": epoch, "weights": weights(epoch)})


def pyarrow_reads(path):
    if path.is_dir():
        return pa.concat_tables(pyarrow_reads(part) for part in sorted(path.glob("part-*")))
    data = path.read_bytes()
    if data[:4] == b"PAR1":
        return pq.read_table(io.BytesIO(data))
    return (pa.ipc.open_file if data[:6] == b"ARROW1" else pa.ipc.open_stream)(data).read_all()


def epochs_in(path):
    """The epochs that pyarrow finds, each of which must have its own weights."""
    rows = pyarrow_reads(path).to_pylist()
    assert all(row["weights"] == weights(row["epoch"]).tolist() for row in rows)
    return [row["epoch"] for row in rows]


def contents(path):
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file: file.read_bytes() for file in files if file.is_file()}


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 0x10
    path.write_bytes(data)


def find(path, epoch):
    """The file and the byte offset of the middle of an epoch's weights."""
    middle = weights(epoch)[150].tobytes()
    [found] = [
        (file, data.index(middle)) for file, data in contents(path).items() if middle in data
    ]
    return found


def findings(report, kind):
    return [finding for finding in report.findings if finding.kind == kind]


def damage_in(path):
    with pytest.raises(batten.CorruptError) as caught:
        batten.verify(path)
    return findings(caught.value.report, "damage")


def recover(source, name="out.arrow", **options):
    """Returns the report and the target, and checks that the source stays as it was."""
    before, target = contents(source), source.parent / name
    report = batten.recover(source, f"{source.parent}/{name}", sync=False, **options)
    assert contents(source) == before
    assert batten.verify(target).findings == ()
    return report, target


@pytest.fixture
def make_log(tmp_path):
    def make(layout, **options):
        write_log(f"{tmp_path}/{layout}", **options)
        return tmp_path / layout

    return make


def pyarrow_log(ending, epochs=5):
    """The bytes, and the offset at which each batch ends."""
    sink, ends = io.BytesIO(), []
    rows = [pa.table({"epoch": [epoch], "weights": [weights(epoch)]}) for epoch in range(epochs)]
    new = {"arrow": pa.ipc.new_file, "arrows": pa.ipc.new_stream, "parquet": pq.ParquetWriter}
    with new[ending](sink, rows[0].schema) as writer:
        for row in rows:
            writer.write_table(row)
            ends.append(sink.tell())
    return sink.getvalue(), ends


@pytest.mark.parametrize("layout", LAYOUTS)
def test_verify_passes_a_sound_log(make_log, layout):
    steps = []
    report = batten.verify(make_log(layout), progress=lambda *step: steps.append(step))
    assert (report.rows, report.batches, report.unchecksummed_batches) == (5, 5, 0)
    assert (report.files, report.findings) == (5 if layout == "log/" else 1, ())
    assert len(steps) >= 5 and steps == sorted(steps) and steps[-1][0] == steps[-1][1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_damaged_batch_is_placed_and_left_out(make_log, layout):
    path = make_log(layout)
    places = [find(path, epoch) for epoch in (1, 3)]
    for place in places:
        flip(*place)
    damaged = [finding for finding in damage_in(path) if finding.batch is not None]
    assert [(finding.first_row, finding.rows) for finding in damaged] == [(1, 1), (3, 1)]
    for finding, (file, at) in zip(damaged, places, strict=True):
        assert finding.path == str(file) and finding.message.startswith(f"{file}: ")
        assert finding.offset <= at < finding.offset + finding.size
    report, target = recover(path)
    assert epochs_in(target) == [0, 2, 4]
    assert (report.rows, report.source_rows) == (3, 5)
    assert [finding for finding in report.findings if finding.batch is not None] == damaged


@pytest.mark.parametrize("layout", FILES)
def test_an_open_file_is_not_damaged(tmp_path, layout):
    with batten.writer(tmp_path / layout, sync=False) as log:
        log.append({"epoch": 0})
        log.append({"epoch": 1})
        report = batten.verify(tmp_path / layout)
    assert (report.rows, report.damage_count) == (2, 0)
    assert len(findings(report, "uncommitted")) == (layout != "log.arrows")


def test_a_commit_that_was_never_switched_is_a_torn_tail(make_log):
    path = make_log("log.arrows", epochs=3)
    marker_at = path.stat().st_size - 8
    with batten.writer(path, sync=False) as log:
        log.append({"epoch": 3, "weights": weights(3)})
    data = bytearray(path.read_bytes()[:-100])
    data[marker_at + 4 : marker_at + 8] = bytes(4)
    path.write_bytes(data)
    [tail] = batten.verify(path).findings
    assert (tail.kind, tail.offset, tail.offset + tail.size) == (
        "uncommitted",
        marker_at + 8,
        len(data),
    )
    assert epochs_in(recover(path)[1]) == [0, 1, 2]


@pytest.mark.parametrize("layout", FILES)
@pytest.mark.parametrize("is_closed", [True, False])
def test_a_cut_copy_is_damaged_and_gives_up_its_whole_batches(make_log, layout, is_closed):
    path = make_log(layout, epochs=4)
    copy = path.with_stem("copy")
    with batten.writer(path, sync=False) as log:
        log.append({"epoch": 4, "weights": weights(4)})
        data = path.read_bytes()
    data = path.read_bytes() if is_closed else data
    for epoch in (1, 4):
        copy.write_bytes(data[: find(path, epoch)[1]])
        assert damage_in(copy)
        report, target = recover(copy, overwrite=True)
        assert epochs_in(target) == list(range(epoch))
        lost = findings(report, "damage")[-1]
        assert lost.offset + lost.size == copy.stat().st_size
    copy.write_bytes(data[:-3])
    assert damage_in(copy)
    assert epochs_in(recover(copy, overwrite=True)[1]) == list(range(5))


def test_another_librarys_torn_stream_is_a_torn_tail(tmp_path):
    data, ends = pyarrow_log("arrows")
    path = tmp_path / "torn.arrows"
    path.write_bytes(data[: ends[2] + 500])
    report = batten.verify(path)
    assert [(f.kind, f.offset, f.size) for f in report.findings] == [("uncommitted", ends[2], 500)]
    assert report.unchecksummed_batches == 3
    assert epochs_in(recover(path, "out.parquet")[1]) == [0, 1, 2]


@pytest.mark.parametrize(("batch", "beyond"), [(2, 0), (2, 5), (2, 100), (2, 1000), (4, 20)])
def test_recovers_pyarrows_file_without_its_footer(tmp_path, batch, beyond):
    data, ends = pyarrow_log("arrow")
    path = tmp_path / "crashed.arrow"
    path.write_bytes(data[: ends[batch] + beyond])
    assert "footer" in damage_in(path)[0].message
    assert epochs_in(recover(path)[1]) == list(range(batch + 1))


def test_recovers_polars_file_without_its_footer(tmp_path):
    path = tmp_path / "crashed.arrow"
    rows = [pl.DataFrame({"epoch": [epoch], "weights": [weights(epoch)]}) for epoch in range(4)]
    pl.concat(rows).write_ipc(path, record_batch_size=1)
    path.write_bytes(path.read_bytes()[: find(path, 3)[1]])
    assert epochs_in(recover(path)[1]) == [0, 1, 2]


def header_of(path, batch):
    skipped = 8 if path.suffix == ".arrow" else 0
    source = pa.BufferReader(path.read_bytes()[skipped:])
    messages = pa.ipc.MessageReader.open_stream(source)
    for _ in range(batch + 1):
        messages.read_next_message()
    return skipped + source.tell()


@pytest.mark.parametrize("ending", ["arrow", "arrows"])
@pytest.mark.parametrize("writer", ["batten", "pyarrow"])
def test_batches_after_a_ruined_header_are_found(tmp_path, ending, writer):
    path = tmp_path / f"log.{ending}"
    write_log(path) if writer == "batten" else path.write_bytes(pyarrow_log(ending)[0])
    at, end = header_of(path, 2), header_of(path, 3)
    data = bytearray(path.read_bytes())
    data[at : at + 64] = bytes(64)
    path.write_bytes(data)
    lost = damage_in(path)[-1]
    assert (lost.batch, lost.first_row, lost.offset, lost.size) == (2, 2, at, end - at)
    assert epochs_in(recover(path)[1]) == [0, 1, 3, 4]


def test_no_batch_is_kept_after_a_dictionary_may_have_been_lost(tmp_path):
    path = tmp_path / "log.arrows"
    kinds = pa.chunked_array(pa.array([word]).dictionary_encode() for word in "abc")
    batten.write(path, pa.table({"kind": kinds}), batch_rows=1)
    flip(path, header_of(path, 2) + 40)
    assert pyarrow_reads(recover(path)[1])["kind"].to_pylist() == ["a"]


def test_a_stream_stored_as_a_value_is_not_taken_for_rows(tmp_path):
    def stream_of(*values):
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, pa.schema({"blob": pa.binary()})) as writer:
            for value in values:
                writer.write_table(pa.table({"blob": [value]}))
        return sink.getvalue()

    path = tmp_path / "log.arrows"
    path.write_bytes(stream_of(b"first", stream_of(b"inner")))
    flip(path, header_of(path, 1))
    assert pyarrow_reads(recover(path)[1])["blob"].to_pylist() == [b"first"]


def test_damage_to_an_arrow_footer_is_found_and_costs_nothing(make_log):
    path = make_log("log.arrow")
    sound = path.read_bytes()
    name, count, offset = sound.rindex(b"weights"), -10 - 5 * 24 - 4, -10 - 2 * 24
    for at, value in [(name, ord("h")), (count, 4), (offset, sound[offset] ^ 8)]:
        damaged = bytearray(sound)
        damaged[at] = value
        path.write_bytes(damaged)
        assert damage_in(path)
        assert epochs_in(recover(path, overwrite=True)[1]) == list(range(5))


def test_a_changed_name_in_a_parquet_footer_is_found_and_costs_nothing(make_log):
    path = make_log("log.parquet")
    data = path.read_bytes()
    footer_at = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    flip(path, data.index(b"epoch", footer_at))
    assert "schema" in damage_in(path)[0].message
    assert epochs_in(recover(path)[1]) == list(range(5))


def test_every_bound_that_would_hide_rows_from_a_filter_is_found(tmp_path):
    path, highest = tmp_path / "log.parquet", 0x0123456789ABCDEF
    table = pa.table({"outer": [{"n": 1}, None, {"n": highest}]})
    pq.write_table(table, path, write_page_index=True, compression="none")
    sound, chunk = path.read_bytes(), pq.read_metadata(path).row_group(0).column(0)
    pages_end = chunk.dictionary_page_offset + chunk.total_compressed_size
    causes = set()
    for match in re.compile(re.escape(highest.to_bytes(8, "little"))).finditer(sound, pages_end):
        path.write_bytes(sound[: match.start()] + b"\0" + sound[match.start() + 1 :])
        if len(batten.open(path).read(filters=[(("outer", "n"), "==", highest)])) == 0:
            [finding] = damage_in(path)
            causes.add(re.search("page index|statistics", finding.message)[0])
            assert pyarrow_reads(recover(path, overwrite=True)[1]).equals(table)
    assert causes == {"page index", "statistics"}


@pytest.mark.parametrize(
    "values",
    [
        pa.array(range(5, 305), pa.uint16()),
        pa.array([Decimal(n) / 4 for n in range(300)], pa.decimal128(22, 2)),
        pa.array([f"user {n}" for n in range(300)]).dictionary_encode(),
        pa.array([f"a long name, number {n}" for n in range(300)], pa.string_view()),
    ],
    ids=lambda values: str(values.type),
)
def test_a_bloom_filter_that_would_hide_rows_is_found(tmp_path, values):
    # The field is required, so the null record leaves a value there that the file does not hold.
    fields, is_null = [pa.field("v", values.type, nullable=False)], pa.array(np.arange(300) == 7)
    table = pa.table({"outer": pa.StructArray.from_arrays([values], fields=fields, mask=is_null)})
    batten.write(path := tmp_path / "log.parquet", table, bloom_filters=["outer.v"], sync=False)
    assert not batten.verify(path).findings
    where = "select bloom_filter_offset + bloom_filter_length from parquet_metadata(?)"
    [(end,)] = duckdb.execute(where, [str(path)]).fetchall()
    sound = path.read_bytes()
    path.write_bytes(sound[: end - 32] + bytes(32) + sound[end:])
    [finding] = damage_in(path)
    row = int(re.search(r"row (\d+) of batch 0 contradicts its Bloom filter", finding.message)[1])
    wanted = [(("outer", "v"), "==", values[row].as_py())]
    assert len(batten.open(path).read(filters=wanted)) == 0
    assert len(batten.open(recover(path)[1]).read(filters=wanted)) == 1


def test_recovers_pyarrows_parquet_without_its_footer(tmp_path):
    data, ends = pyarrow_log("parquet")
    path, sibling = tmp_path / "crashed.parquet", tmp_path / "sibling.parquet"
    path.write_bytes(data[: ends[2] + 1000])
    sibling.write_bytes(pyarrow_log("parquet", epochs=1)[0])
    assert "footer" in damage_in(path)[0].message
    with pytest.raises(ValueError, match=r"crashed\.parquet.*schema"):
        recover(path)
    schema = pa.schema({"epoch": pa.int64(), "weights": pa.list_(pa.float64())})
    for hint in ({"sibling": sibling}, {"schema": schema}):
        report, target = recover(path, "out.parquet", overwrite=True, **hint)
        assert epochs_in(target) == [0, 1, 2]
        assert findings(report, "damage")[-1].offset == ends[2]


@pytest.mark.parametrize("writer", ["batten", "pyarrow"])
def test_recovers_parquet_that_was_resumed_after_its_page_indexes(tmp_path, writer):
    path = tmp_path / "log.parquet"
    first = pa.table({"epoch": [0, 1], "weights": [weights(0), weights(1)]})
    if writer == "batten":
        batten.write(path, first, batch_rows=1)
    else:
        pq.write_table(first, path, row_group_size=1, write_page_index=True)
    with batten.writer(path, sync=False) as log:
        for epoch in (2, 3):
            log.append({"epoch": epoch, "weights": weights(epoch)})
    path.write_bytes(path.read_bytes()[:-3])
    assert epochs_in(recover(path, schema=first.schema)[1]) == [0, 1, 2, 3]


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_a_missing_part_and_a_swapped_one(make_log, format):
    path = make_log("log/", format=format)
    parts = sorted(path.glob("part-*"))
    parts[1].unlink()
    parts[3].write_text("not a part")
    lost = [(f.path, f.first_row, f.rows) for f in damage_in(path) if f.rows]
    assert lost == [(str(parts[1]), 1, 1), (str(parts[3]), 3, 1)]
    report, target = recover(path, "out/")
    assert epochs_in(target) == [0, 2, 4]
    assert (report.rows, report.source_rows, report.source_files) == (3, 5, 5)
    assert {part.suffix for part in target.glob("part-*")} == {f".{format}"}


def test_a_part_that_was_replaced_by_other_rows_is_not_kept(make_log):
    path = make_log("log/")
    parts = sorted(path.glob("part-*"))
    shutil.copy(parts[0], parts[2])
    assert {finding.path for finding in damage_in(path)} == {str(parts[2])}
    assert epochs_in(recover(path)[1]) == [0, 1, 3, 4]


@pytest.mark.parametrize("harm", ["line", "end", "empty", "gone"])
def test_a_folder_is_recovered_without_its_manifest(make_log, harm):
    path = make_log("log/")
    manifest = path / MANIFEST
    lines = manifest.read_bytes().splitlines(keepends=True)
    harmed = {"line": [*lines[:2], b"{oops\n", *lines[3:]], "end": lines[:2], "empty": []}
    if harm == "gone":
        manifest.unlink()
        assert "no manifest" in batten.verify(path).findings[0].message
    else:
        manifest.write_bytes(b"".join(harmed[harm]))
        assert [finding.path for finding in damage_in(path)] == [str(manifest)]
    assert epochs_in(recover(path)[1]) == list(range(5))


def test_what_a_dying_folder_commit_leaves_is_no_damage(make_log):
    path = make_log("log/")
    manifest, last = path / MANIFEST, sorted(path.glob("part-*"))[-1]
    manifest.write_bytes(manifest.read_bytes()[:-30])
    (path / "_1234.tmp").write_bytes(b"PAR1")
    report = batten.verify(path)
    left = {finding.path for finding in findings(report, "uncommitted")}
    assert left == {str(manifest), str(last), str(path / "_1234.tmp")}
    assert epochs_in(recover(path)[1]) == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore:.*union_by_name")
@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_folder_that_widened_is_recovered_under_one_schema(tmp_path, has_manifest):
    records = [{"rate": 1}, {"rate": 0.5}, {"rate": 0.25, "note": "late"}]
    with batten.writer(f"{tmp_path}/log/", sync=False, metadata={"run": "7"}) as log:
        for record in records:
            log.append(record)
    if not has_manifest:
        (tmp_path / "log" / MANIFEST).unlink()
    table = pyarrow_reads(recover(tmp_path / "log")[1])
    assert table.to_pylist() == [{"note": None} | record for record in records]
    assert table.schema.metadata[b"run"] == b"7"


def test_a_hand_made_folders_hashes_stand_in_for_checksums(tmp_path):
    path = tmp_path / "log"
    path.mkdir()
    with (path / "MANIFEST.jsonl").open("w") as manifest:
        for epoch in range(3):
            part, row = path / f"{epoch}.arrow", {"epoch": [epoch], "weights": [weights(epoch)]}
            pl.DataFrame(row).write_ipc(part)
            digest = hashlib.sha256(part.read_bytes()).hexdigest()
            print(json.dumps({"file": part.name, "rows": 1, "sha256": digest}), file=manifest)
    assert batten.verify(path).findings == ()
    flip(*find(path, 1))
    assert "SHA-256" in damage_in(path)[0].message
    assert epochs_in(recover(path)[1]) == [0, 2]


def test_partition_columns_are_recovered(tmp_path):
    path = tmp_path / "hive"
    table = pa.table({"n": range(6), "year": [2020, 2020, 2021, 2021, 2022, 2022]})
    pq.write_to_dataset(table, path, partition_cols=["year"])
    next(path.glob("year=2021/*")).write_bytes(b"PAR1")
    assert len(damage_in(path)) == 1
    assert pyarrow_reads(recover(path)[1]).to_pylist() == table.take([0, 1, 4, 5]).to_pylist()


@pytest.mark.parametrize("layout", FILES)
def test_nothing_to_recover_leaves_no_target(make_log, layout):
    path = make_log(layout)
    sound = path.read_bytes()
    for data in (b"", b"a,b\n1,2\n", sound[:20], sound[: find(path, 0)[1]]):
        path.write_bytes(data)
        with pytest.raises(
            batten.CorruptError, match=f"{layout}.*no row can be recovered"
        ) as caught:
            recover(path)
        assert "batten recover" not in str(caught.value)
        assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("call", [batten.recover, batten.convert])
@pytest.mark.parametrize("target", ["out.arrow", "out/"])
def test_a_target_is_replaced_only_on_request(make_log, tmp_path, call, target):
    source, existing = make_log("log.arrow"), make_log(target, epochs=1)
    with pytest.raises(FileExistsError):
        call(source, f"{tmp_path}/{target}")
    assert epochs_in(existing) == [0]
    call(source, f"{tmp_path}/{target}", overwrite=True)
    assert epochs_in(existing) == list(range(5))


@pytest.mark.parametrize("call", [batten.recover, batten.convert])
def test_the_source_is_never_the_target(make_log, tmp_path, call):
    file, folder = make_log("log.arrow"), make_log("log/")
    (tmp_path / "link.arrow").symlink_to(file)
    part = next(folder.glob("part-*"))
    before = contents(tmp_path)
    pairs = [(file, file), (file, tmp_path / "link.arrow"), (folder, part), (part, folder)]
    for source, target in [*pairs, (folder, f"{folder}/a/b/")]:
        with pytest.raises(ValueError, match="apart"):
            call(source, target, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("call", [batten.verify, batten.compact])
def test_a_missing_path_is_not_damage(tmp_path, call):
    with pytest.raises(FileNotFoundError, match=r"absent\.arrow"):
        call(tmp_path / "absent.arrow")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_compact_merges_and_keeps_every_row(make_log, layout):
    path, steps = make_log(layout, epochs=20), []
    view = batten.open(path)[7]["weights"]
    report = batten.compact(path, sync=False, progress=lambda *step: steps.append(step))
    assert (report.source_batches, report.batches, report.files, report.rows) == (20, 1, 1, 20)
    assert epochs_in(path) == list(range(20))
    assert steps[-1] == (20, 20)
    assert batten.verify(path).findings == ()
    assert np.array_equal(view, weights(7))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damage_is_never_given_a_fresh_checksum(make_log, tmp_path, layout):
    path = make_log(layout)
    flip(*find(path, 2))
    before = contents(path)
    with pytest.raises(batten.CorruptError):
        batten.compact(path)
    for target in ("out.arrow", "out/"):
        with pytest.raises(batten.CorruptError):
            batten.convert(path, f"{tmp_path}/{target}")
    assert contents(path) == before
    assert [file for file, data in contents(tmp_path).items() if data] == list(before)


def test_compact_refuses_a_file_that_has_a_writer(make_log):
    path = make_log("log.arrow")
    with batten.writer(path), pytest.raises(batten.LockedError):
        batten.compact(path)


@pytest.mark.parametrize(("layout", "other"), list(itertools.product(LAYOUTS, LAYOUTS)))
def test_convert_between_layouts(make_log, tmp_path, layout, other):
    source, steps = make_log(layout, metadata={"run": "7"}), []
    options = {"sync": False, "progress": lambda *step: steps.append(step)}
    report = batten.convert(source, f"{tmp_path}/new-{other}", **options)
    target = tmp_path / f"new-{other}"
    assert epochs_in(target) == list(range(5))
    assert pyarrow_reads(target).schema.metadata[b"run"] == b"7"
    assert (report.rows, report.source_batches, steps[-1]) == (5, 5, (5, 5))


def test_convert_takes_format_compression_and_batch_rows(make_log, tmp_path):
    source, target = make_log("log.arrow"), tmp_path / "out.bin"
    batten.convert(source, target, format="parquet", compression="gzip", batch_rows=2)
    stored = pq.read_metadata(target)
    assert (stored.num_row_groups, stored.row_group(0).column(1).compression) == (3, "GZIP")
    batten.convert(source, target, overwrite=True)
    assert pa.ipc.open_file(target).read_all().num_rows == 5


@pytest.mark.parametrize("action", [batten.convert, batten.recover])
@pytest.mark.parametrize("name", ["out.jsonl", "out.CSV", "out.npy"])
def test_a_target_named_as_another_format_needs_format(make_log, tmp_path, action, name):
    source, target = make_log("log.parquet"), tmp_path / name
    with pytest.raises(ValueError, match=f"{name}: the name is of another format"):
        action(source, target)
    assert not target.exists()
    action(source, target, format="parquet")
    assert pq.read_metadata(target).num_rows == 5


@given(tables(PARQUET, max_rows=60))
def test_a_chain_of_conversions_changes_nothing(tmp_path, table):
    path = tmp_path / "start.arrows"
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)
    for name in ("a.parquet", "b.arrow"):
        batten.convert(path, tmp_path / name, overwrite=True, sync=False)
        path = tmp_path / name
        assert batten.verify(path).rows == table.num_rows
    assert_same(pyarrow_reads(path), table)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_verify_and_convert_see_whole_commits_of_a_busy_writer(tmp_path, layout):
    path, stop = f"{tmp_path}/{layout}", threading.Event()

    def keep_writing():
        while len(log) < 600 and not stop.is_set():
            log.extend({"n": np.arange(len(log), len(log) + 3)})

    with batten.writer(path, sync=False, batch_rows=1) as log:
        log.extend({"n": np.arange(3)})
        thread = threading.Thread(target=keep_writing)
        thread.start()
        try:
            for _ in range(8):
                assert batten.verify(path).rows % 3 == 0
                batten.convert(path, tmp_path / "copy.arrow", overwrite=True, sync=False)
                numbers = pyarrow_reads(tmp_path / "copy.arrow")["n"].to_pylist()
                assert numbers == list(range(len(numbers))) and len(numbers) % 3 == 0
        finally:
            stop.set()
            thread.join()


def test_an_interrupt_leaves_no_target(make_log, tmp_path):
    def give_up(done, total):
        time.sleep(0.06)  # Interrupts are looked for every 50 ms.
        raise KeyboardInterrupt

    source = make_log("log.arrow")
    for call in (batten.convert, batten.recover):
        with pytest.raises(KeyboardInterrupt):
            call(source, tmp_path / "out.arrow", progress=give_up)
        assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("path", corpus_files("parquet/*.parquet", "arrow/*/*.arrow_file"))
def test_verify_raises_no_false_alarm(corpus, path):
    if "corrupt-checksum" in path.name:
        assert damage_in(path)
    elif not path.name.startswith("large_string_map"):  # It takes gigabytes to read.
        assert batten.verify(path).findings == ()


@given(tables(COMMON))
def test_other_writers_statistics_raise_no_false_alarm(tmp_path, table):
    paths = [tmp_path / f"{writer}.parquet" for writer in ("pyarrow", "polars", "duckdb")]
    pq.write_table(table, paths[0], write_page_index=True, data_page_size=64, write_batch_size=16)
    pl.read_parquet(paths[0]).write_parquet(paths[1], data_page_size=64)
    duckdb.read_parquet(str(paths[0])).write_parquet(str(paths[2]))
    assert [batten.verify(path).findings for path in paths] == [(), (), ()]
