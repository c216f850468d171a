"""The metadata of an Arrow file's footer and batches is kept by a rewrite, or reported as lost."""

import batten
import pyarrow as pa
import pytest


def write(path, values):
    """Three batches of two rows, each with its number as metadata."""
    batch = pa.record_batch({"x": values})
    if path.suffix == ".arrow":
        writer = pa.ipc.new_file(path, batch.schema, metadata={"origin": "probe"})
    else:
        writer = pa.ipc.new_stream(path, batch.schema)
    with writer:
        for number in range(3):
            writer.write_batch(batch, custom_metadata={"n": str(number)})
    return path


def numbers(path):
    if path.suffix == ".arrow":
        file = pa.ipc.open_file(path)
        assert file.metadata == {b"origin": b"probe"}
        found = map(file.get_batch_with_custom_metadata, range(file.num_record_batches))
    else:
        found = pa.ipc.open_stream(path).iter_batches_with_custom_metadata()
    return [metadata.get(b"n") for _, metadata in found]


@pytest.fixture(params=["a.arrow", "a.arrows"])
def path(tmp_path, request):
    return tmp_path / request.param


@pytest.mark.parametrize("values", [pa.array(["a", "b"]), pa.array(["a", "b"]).dictionary_encode()])
def test_whole_batches_keep_theirs(path, values):
    with batten.writer(write(path, values), sync=False) as log:
        log.append({"x": "c"})
        log.append({"x": "d", "late": 1})
        assert numbers(path) == [b"0", b"1", b"2", None, None]
        log.truncate(4)
    assert numbers(path) == [b"0", b"1"]
    batten.verify(path)


def test_a_batch_that_is_cut_loses_its_own_with_a_warning(path):
    log = batten.writer(write(path, [1, 2]), sync=False)
    with pytest.warns(match="custom metadata"), log:
        log.truncate(3)
    assert numbers(path) == [b"0", None]


@pytest.mark.parametrize("values", [pa.array([1, 2]), pa.array(["a", "b"]).dictionary_encode()])
def test_compaction_keeps_the_footers_and_reports_the_rest(path, values):
    report = batten.compact(write(path, values))
    assert numbers(path) == [None]
    assert ["custom metadata" in finding.message for finding in report.findings] == [True]


@pytest.mark.parametrize("call", [batten.convert, batten.recover])
def test_a_copy_reports_what_it_leaves_out(path, call):
    report = call(write(path, [1, 2]), path.with_name("b.parquet"))
    notes = " ".join(finding.message for finding in report.findings)
    assert "metadata of 3 of its batches" in notes
    assert ("metadata of its footer" in notes) == (path.suffix == ".arrow")
