"""Damaged and dishonest files: an error or the right rows, soon, and in little memory."""

import io
import struct
from collections import Counter
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import handmade_parquet as made
from support import parquet_layout
from support.capped import outcomes
from support.handmade_parquet import I64, Chunk, build, data_page, int32s, leaf
from support.layouts import LAYOUTS, part_files, place


@pytest.mark.parametrize("copies", [12, pytest.param(400, marks=pytest.mark.slow)])
def test_damaged_copies_of_the_corpus_give_an_error_or_a_table(corpus, copies):
    paths = [
        path
        for path in sorted(corpus.rglob("*"))
        if path.suffix in (".parquet", ".arrow_file", ".stream")
        and path.is_file()
        and "large_string_map" not in path.name  # Undamaged, it takes over 4 GB.
    ]
    counts = Counter(outcomes("damage", copies, *paths).values())
    assert counts.total() == copies * len(paths)
    assert min(counts["ok"], counts["CorruptError"]) > counts.total() / 10, counts


def parquet_values(stored):
    """Where the bodies of a file's pages lie."""
    chunks = [chunk for group in parquet_layout.row_groups(stored) for chunk in group]
    return [range(page.body_offset, page.end) for chunk in chunks for page in chunk.pages]


def arrow_values(stored):
    """Where the bodies of a file's or a stream's messages lie."""
    source = pa.BufferReader(stored)
    source.seek(8 if stored.startswith(b"ARROW1") else 0)
    return [
        range(source.tell() - message.body.size, source.tell())
        for message in pa.ipc.MessageReader.open_stream(source)
    ]


def rows_from(first):
    return [
        {
            "n": n,
            "word": "repeated " * 9 if n % 3 else None,
            "flag": n % 2 == 0,
            "grid": np.full((2, 3), n, np.float32),
        }
        for n in range(first, first + 3)
    ]


def flips_that_pass(path, file):
    """Flips a bit in each byte of the values, and lists those that a whole read lets through."""
    stored = file.read_bytes()
    bodies = (parquet_values if file.suffix == ".parquet" else arrow_values)(stored)
    places = [at for body in bodies for at in body]
    assert len(places) > 100
    passed = []
    with file.open("r+b", buffering=0) as raw:
        for at in places:
            raw.seek(at)
            raw.write(bytes([stored[at] ^ 1 << (at + at // 8) % 8]))
            try:
                batten.open(path, checksums="always", threads=1).read()
                passed.append(at)
            except batten.CorruptError as error:
                assert file.name in str(error)
            raw.seek(at)
            raw.write(stored[at : at + 1])
    assert len(batten.open(path, checksums="always").read()) == 6
    return passed


CODECS = ["auto", "none", "zstd", "lz4", "snappy", "gzip", "brotli"]


@pytest.mark.parametrize(
    ("layout", "compression"),
    [(layout, codec) for layout in LAYOUTS for codec in CODECS[: 4 if "arrow" in layout else None]],
)
def test_a_flipped_bit_in_the_values_is_always_caught(tmp_path, layout, compression):
    path = place(tmp_path, layout)
    with batten.writer(path, compression=compression, sync=False) as log:
        log.extend(rows_from(0))
        log.extend(rows_from(3))
        file = part_files(path)[-1] if layout.endswith("/") else Path(path)
        assert flips_that_pass(path, file) == []
    assert flips_that_pass(path, file) == []


@pytest.mark.parametrize("layout", LAYOUTS[:3])
@pytest.mark.parametrize("compression", ["auto", "zstd"])
def test_a_flipped_bit_in_a_dictionary_or_a_long_row_is_caught(tmp_path, layout, compression):
    words = pa.array(["north", "south"] * 3).dictionary_encode()
    long_row = pa.array([list(range(300)), *[[]] * 5], pa.large_list(pa.float32()))
    path = tmp_path / layout
    batten.write(path, pa.table({"word": words, "row": long_row}), compression=compression)
    assert flips_that_pass(path, path) == []


MOST = 2**31 - 1
READS = ["batten.open(path).read()", "batten.open(path)[-1]"]


def assert_outcomes(folder, files, wanted):
    """`wanted` maps expressions to the outcome that each must have, for every file."""
    for name, content in files.items():
        (folder / name).write_bytes(content)
    assert outcomes("use", folder, *wanted) == {
        f"{name}: {use}": outcome for name in files for use, outcome in wanted.items()
    }


def one_page(field, values, encoding=made.PLAIN):
    return build([field], MOST, [data_page(values, MOST, encoding=encoding)])


def compressed_page(codec):
    header = made.thrift({1: 0, 2: MOST, 3: 9, 5: {1: 1, 2: 0, 3: 3, 4: 3}})
    return build([leaf("a")], 1, Chunk([(header + bytes(9), 1)], {4: codec}))


def stream_of(table, **options):
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def restated(content, number, claim):
    assert struct.pack("<q", number) in content
    return content.replace(struct.pack("<q", number), struct.pack("<q", claim))


NUMBERS = pa.table({"a": np.zeros(1234, np.int64)})
INDICES = b"\x01" + made.runs([0])
CLAIMS = {
    "plain numbers": one_page(leaf("a", physical=made.INT64), bytes(8)),
    "plain strings": one_page(leaf("a", physical=made.BYTE_ARRAY), int32s(1) + b"a"),
    "split floats": one_page(leaf("a", physical=made.DOUBLE), bytes(8), encoding=9),
    "deltas": one_page(leaf("a", physical=made.INT64), b"\x80\x01\x04\x01\x00", encoding=5),
    "levels": build([leaf("a", made.OPTIONAL)], MOST, [data_page(int32s(1), MOST, (), [1])]),
    "list levels": build([leaf("a", made.REPEATED)], 1, [data_page(int32s(1), MOST, [0], [1])]),
    "indices": build(
        [leaf("a")],
        MOST,
        [
            made.dictionary_page(int32s(5), 1),
            data_page(INDICES, MOST, encoding=made.RLE_DICTIONARY),
        ],
    ),
    "dictionary": build(
        [leaf("a", physical=made.BYTE_ARRAY)],
        1,
        [
            made.dictionary_page(int32s(0), MOST),
            data_page(INDICES, 1, encoding=made.RLE_DICTIONARY),
        ],
    ),
    "wide values": build(
        [leaf("a", physical=made.FIXED, extra={2: MOST})], 9, [data_page(bytes(9), 9)]
    ),
    "rows": build([leaf("a")], 2**40, [data_page(int32s(1), 1)]),
    "snappy page": compressed_page(1),
    "zstd page": compressed_page(6),
    "Parquet footer": b"PAR1" + bytes(9) + int32s(MOST) + b"PAR1",
    "Arrow footer": b"ARROW1\0\0" + bytes(8) + int32s(MOST) + b"ARROW1",
    "Arrow header": int32s(-1, MOST - 7) + bytes(64),
    "Arrow rows": restated(stream_of(NUMBERS), 1234, 2**40),
    "Arrow lz4 buffer": restated(stream_of(NUMBERS, compression="lz4"), 8 * 1234, 2**33),
}


def test_a_size_that_is_merely_claimed_is_not_allocated(tmp_path):
    assert_outcomes(tmp_path, CLAIMS, dict.fromkeys(READS, "CorruptError"))


def run_of(rows):
    return pa.RunEndEncodedArray.from_arrays(pa.array([rows], pa.int64()), [7])


ENDLESS = {
    "nulls": restated(stream_of(pa.table({"a": pa.nulls(1234)})), 1234, 2**62),
    "one run": restated(stream_of(pa.table({"a": run_of(1234)})), 1234, 2**62),
    "empty records": restated(stream_of(pa.table({"a": [{}] * 1234})), 1234, 2**62),
    "no columns": build([], 2**62),
}


def test_endless_rows_are_read_by_number_but_never_gone_through(tmp_path):
    quick = [*READS, "batten.open(path).take([5, 2**61])", "batten.verify(path)"]
    endless = [
        "[row for row in batten.open(path)]",
        "[rows for rows in batten.open(path).scan()]",
        "batten.open(path).pieces()",
        "batten.convert(path, target)",
        "batten.recover(path, target)",
        "batten.compact(path)",
        "batten.writer(path, sync=False).append({'b': 1})",
    ]
    wanted = dict.fromkeys(quick, "ok") | dict.fromkeys(endless, "LimitError")
    assert_outcomes(tmp_path, ENDLESS, wanted)


def test_endless_rows_are_not_filtered(tmp_path):
    wanted = {"batten.open(path).read(filters=[('a', '==', 1)])": "LimitError"}
    assert_outcomes(tmp_path, {"one run": ENDLESS["one run"]}, wanted)


def test_a_footer_cannot_ask_for_endless_pieces(tmp_path):
    content = build([leaf("a")], MOST, Chunk([data_page(int32s(1), 1)], {5: I64(2**60)}))
    assert_outcomes(tmp_path, {"values": content}, {"batten.open(path).pieces()": "LimitError"})


def repeated_text(text, count, spans=None):
    """Views of `text`, the first of which is a null that leads nowhere."""
    spans = spans or [(0, len(text))] * count
    views = [struct.pack("<i4sii", size, text[at : at + 4], 0, at) for at, size in spans]
    validity = b"\xfe" + b"\xff" * (count // 8)
    buffers = [validity, b"\x7f" * 16 + b"".join(views), text]
    return pa.Array.from_buffers(pa.string_view(), count + 1, [*map(pa.py_buffer, buffers)])


def repeated_lists(values, count):
    return pa.ListViewArray.from_arrays([0] * count, [len(values)] * count, values)


def repeated_choice(values, count):
    whole = pa.ListArray.from_arrays([0, len(values)], values)
    zeros = np.zeros(count, np.int32)
    return pa.UnionArray.from_dense(pa.array(zeros, pa.int8()), pa.array(zeros), [whole])


def test_values_that_rows_share_are_not_copied_for_each(tmp_path):
    numbers = pa.array(range(1000))
    columns = {
        "text": repeated_text("né".encode() * 2**20, 100_000),
        "lists": repeated_lists(repeated_lists(repeated_lists(numbers, 1000), 1000), 1000),
        "unions": repeated_choice(repeated_choice(numbers, 1000), 1000),
    }
    files = {name: stream_of(pa.table({"a": column})) for name, column in columns.items()}
    assert_outcomes(tmp_path, files, {"batten.open(path).to_arrow()": "ok"})


def test_shared_values_read_as_pyarrow_reads_them():
    inner = repeated_text("né".encode() * 9, 4, [(0, 27), (3, 13), (1, 26), (0, 27)])
    table = pa.table({"a": inner, "b": repeated_lists(inner, 5), "c": repeated_choice(inner, 5)})
    dataset = batten.open(stream_of(table))
    got = dataset.to_arrow()
    got.validate(full=True)
    assert got["a"].chunk(0).buffers()[1].to_pybytes()[:16] == bytes(16)
    assert got.to_pylist() == list(dataset) == dataset.to_awkward().to_list() == table.to_pylist()


@pytest.mark.parametrize("span", [(2, 13), (0, 14)])
def test_a_shared_string_is_not_cut_inside_a_character(span):
    column = repeated_text("né".encode() * 9, 3, [(0, 27), (0, 27), span])
    with pytest.raises(batten.CorruptError, match="string 3 is not UTF-8"):
        batten.open(stream_of(pa.table({"a": column}))).read()


def test_a_shared_string_is_checked_once_beside_bytes_that_are_no_text(tmp_path):
    text = "né".encode() * 2**21
    spans = [(3 * i, len(text) // 2) for i in range(200_000)]
    for outcome, last in [("ok", (0, len(text))), ("CorruptError", (0, len(text) + 1))]:
        column = repeated_text(text + b"\xff", len(spans) + 1, [*spans, last])
        files = {"views": stream_of(pa.table({"a": column}))}
        assert_outcomes(tmp_path, files, {"batten.open(path).read()": outcome})


@given(st.data())
def test_overlapping_strings_are_judged_as_python_judges_each(data):
    letters = st.sampled_from([b"a", *(letter.encode() for letter in "aaé€😀")])
    faults = st.sampled_from([b"\xff", b"\x80", b"\xe2\x82"])
    stretch = st.lists(letters, min_size=16, max_size=30).map(b"".join)
    first, fault, second = data.draw(st.tuples(stretch, faults, stretch))
    text = first + fault + second
    starts = st.integers(0, len(text) - 13)
    span = starts.flatmap(lambda at: st.tuples(st.just(at), st.integers(13, len(text) - at)))
    whole = [(0, len(first)), (len(text) - len(second), len(second))]
    spans = whole * 2 + data.draw(st.lists(span, max_size=2))
    dataset = batten.open(stream_of(pa.table({"a": repeated_text(text, len(spans), spans)})))
    try:
        wanted = [text[at : at + size].decode() for at, size in spans]
    except UnicodeDecodeError:
        with pytest.raises(batten.CorruptError, match="is not UTF-8"):
            dataset.read()
    else:
        assert [row["a"] for row in dataset.read()] == [None, *wanted]


def sharing_one_chunk(row_groups, empty_pages):
    pages = [data_page(b"", 0)] * empty_pages + [data_page(int32s(7), 1)]
    # Its stated size hides how far its pages go.
    metadata = {1: made.INT32, 2: [made.PLAIN], 3: ["a"], 4: 0, 5: I64(1), 6: I64(1), 7: I64(1)}
    row_group = {1: [{2: I64(4), 3: metadata | {9: I64(4)}}], 2: I64(1), 3: I64(1)}
    return build([leaf("a")], 1, pages, extra={3: I64(row_groups), 4: [row_group] * row_groups})


def test_row_groups_share_pages_only_so_often(tmp_path):
    assert list(batten.open(sharing_one_chunk(50, 1000)).read()) == [{"a": 7}] * 50
    files = {"shared": sharing_one_chunk(20_000, 100_000)}
    assert_outcomes(tmp_path, files, {"batten.open(path).read()": "LimitError"})


def test_a_manifest_may_replace_early_parts_again_and_again(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    batten.write(folder / "a.arrow", {"a": [1]})
    added = '{"file": "a.arrow", "rows": 1}\n'
    merged = '{"file": "a.arrow", "rows": 1, "keep": 1, "drop": 2}\n'
    (folder / "_MANIFEST.jsonl").write_text(added * 100_000 + merged * 50_000)
    assert list(outcomes("use", tmp_path, "batten.open(path)[49_999]").values()) == ["ok"]


@pytest.mark.parametrize(("count", "words"), [(2**20 + 1, "1048576 fields"), (2**22, "elements")])
def test_too_many_columns_are_refused(count, words):
    elements = made.thrift({4: "", 5: count}) + made.thrift({1: made.INT32, 4: ""}) * count
    footer = b"\x29\xfc" + made.varint(count + 1) + elements + b"\x29\x0c\0"
    with pytest.raises(batten.LimitError, match=words):
        batten.open(b"PAR1" + footer + int32s(len(footer)) + b"PAR1")
