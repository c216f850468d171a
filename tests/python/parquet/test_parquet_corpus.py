"""Files that other software wrote read as pyarrow reads them, by every route."""

import csv
import io

import batten
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import corpus_files
from support.arrow_strategies import assert_same
from support.parquet_reading import assert_parts_match

SPECIAL = ("corrupt-checksum", "incorrect_map_schema", "large_string_map", "int96_from_spark")
ORDINARY = [
    param
    for param in corpus_files(
        "parquet/**/*.parquet", "awkward/*.parquet", "impala-spark/**/*.parquet"
    )
    if param is None or not any(word in param.id for word in SPECIAL)
]


@pytest.mark.parametrize("path", ORDINARY)
def test_reads_as_pyarrow_does(corpus, path):
    wanted = pq.ParquetFile(path).read()
    dataset = batten.open(path.read_bytes(), checksums="always")
    got = dataset.to_arrow()
    assert got.schema == wanted.schema
    assert [field.metadata or {} for field in got.schema] == [
        field.metadata or {} for field in wanted.schema
    ]
    if not got.equals(wanted):  # NaN is not equal to itself.
        assert_same(got, wanted)
    assert_parts_match(dataset, wanted, most_rows=20)


@pytest.mark.parametrize("path", corpus_files("parquet/*_expect.csv"))
def test_deltas_match_their_published_values(corpus, path):
    stored = path.with_name(path.name.replace("_expect.csv", ".parquet"))
    columns = batten.open(stored).to_arrow().to_pydict().values()
    got = [
        ["" if value is None else str(value) for value in row] for row in zip(*columns, strict=True)
    ]
    assert got == list(csv.reader(io.StringIO(path.read_text())))[1:]


@pytest.mark.parametrize("path", corpus_files("impala-spark/*nation.impala.parquet"))
def test_impala_matches_its_source(corpus, path):
    lines = (corpus / "impala-spark/nation.csv").read_text().splitlines()
    got = [
        [value.decode() if isinstance(value, bytes) else str(value) for value in row.values()]
        for row in batten.open(path)
    ]
    assert got == [line.split("|")[:4] for line in lines]


@pytest.mark.parametrize("path", corpus_files("parquet/*corrupt-checksum*"))
def test_wrong_checksums_are_caught_unless_waived(corpus, path):
    with pytest.raises(batten.CorruptError, match=f"{path.name}.*column.*checksum"):
        batten.open(path, checksums="always").read()
    assert batten.open(path, checksums="never").to_arrow().equals(pq.read_table(path))


@pytest.mark.parametrize("path", corpus_files("parquet/*.encrypted"))
def test_encrypted_files_say_so(corpus, path):
    with pytest.raises(batten.UnsupportedError, match="is encrypted"):
        batten.open(path).read()


def test_map_with_optional_keys_reads_as_duckdb_does(corpus):
    path = corpus / "parquet/incorrect_map_schema.parquet"
    got = batten.open(path).to_arrow()
    got.validate(full=True)
    assert got.to_pylist() == pa.table(duckdb.read_parquet(str(path))).to_pylist()


def test_int96_beyond_nanoseconds_is_refused_and_fits_a_coarser_unit(corpus):
    path = corpus / "parquet/int96_from_spark.parquet"
    with pytest.raises(batten.LimitError, match=r"year .*int96_unit"):
        batten.open(path).read()
    got = batten.open(path, int96_unit="us").to_arrow().column(0)
    assert got.type == pa.timestamp("us")
    # What Spark was given, by parquet-testing's description of the file, in UTC.
    given = ["2024-01-01T20:34:56.123456", "2024-01-01T01", "9999-12-31T03", "2024-12-30T23"]
    wanted = np.array([*given, "NaT", "290000-12-30T23"], "datetime64[us]")
    np.testing.assert_array_equal(got.to_numpy(), wanted)


@pytest.mark.slow
def test_over_two_gibibytes_of_strings_read_in_chunks(corpus):
    table = batten.open(corpus / "parquet/large_string_map.brotli.parquet").to_arrow()
    table.validate(full=True)
    assert [len(chunk) for chunk in table.column(0).chunks] == [1, 1]
    for chunk in table.column(0).chunks:
        assert chunk.items.to_pylist() == [1]
        assert chunk.keys[0].as_buffer().equals(pa.py_buffer(b"a" * 2**30))
