"""Recovering a file that was edited in place and then lost its footer."""

import batten
import pyarrow.parquet as pq
import pytest


def recovered(tmp_path, content):
    (tmp_path / "broken.parquet").write_bytes(content)
    batten.recover(
        tmp_path / "broken.parquet", tmp_path / "out.parquet", overwrite=True, sync=False
    )
    return pq.read_table(tmp_path / "out.parquet").to_pylist()


def without_trailer(path):
    return path.read_bytes()[:-4096] + b"lost"


def test_each_edit_is_replayed(tmp_path):
    path = tmp_path / "run.parquet"
    edits = [
        lambda: [log.append({"n": n, "text": f"row {n}"}) for n in range(40)],
        lambda: log.truncate(35),
        lambda: log.append({"n": 0.5, "late": True}),
        lambda: log.delete([("n", "in", [20, 33])]),
        lambda: log.update_metadata({"stage": "clean"}),
        lambda: log.add_columns({"rank": range(len(log))}),
        lambda: log.drop_columns("text"),
        lambda: log.keep_last(7),
        lambda: [log.append({"n": n}) for n in range(20)],
    ]
    with batten.writer(path, merge=True, sync=False) as log:
        for edit in edits:
            edit()
            assert recovered(tmp_path, without_trailer(path)) == list(batten.open(path))
    assert batten.open(tmp_path / "out.parquet").metadata == {"stage": "clean"}
    assert recovered(tmp_path, path.read_bytes()[:-20]) == list(batten.open(path))


@pytest.mark.parametrize("damaged_row", [1, 7])
def test_damage_before_an_edit_brings_back_no_removed_row(tmp_path, damaged_row):
    path = tmp_path / "run.parquet"
    with batten.writer(path, sync=False) as log:
        for n in range(10):
            log.append({"n": n})
        start = pq.read_metadata(path).row_group(damaged_row).column(0).data_page_offset
        log.truncate(4)
        log.append({"n": 100})
        content = bytearray(without_trailer(path))
    content[start : start + 8] = b"\xff" * 8
    expected = [0] if damaged_row == 1 else [0, 1, 2, 3, 100]
    assert [row["n"] for row in recovered(tmp_path, content)] == expected


def test_an_edit_that_was_rolled_back_is_not_replayed(tmp_path):
    path = tmp_path / "run.parquet"
    with batten.writer(path, sync=False) as log:
        log.extend({"n": range(1000)})
        with pytest.raises(batten.SchemaError):
            log.add_columns({"extra": [n / 7 for n in range(1001)]})
        log.append({"n": -1})
        assert recovered(tmp_path, without_trailer(path)) == list(batten.open(path))


def test_an_edited_file_that_is_stored_as_a_value_is_only_a_value(tmp_path):
    with batten.writer(tmp_path / "inner.parquet", sync=False) as log:
        log.extend({"n": [1, 2, 3]})
        log.keep_last(1)
        inner = (tmp_path / "inner.parquet").read_bytes()
    batten.write(tmp_path / "outer.parquet", [{"file": inner}], compression="none", sync=False)
    assert recovered(tmp_path, (tmp_path / "outer.parquet").read_bytes()[:-20]) == [{"file": inner}]
