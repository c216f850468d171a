"""Damage to a Parquet footer, or to its copy among the data, costs no rows."""

import batten
import numpy as np
import pyarrow.parquet as pq
import pytest


def flip(path, at, bits=1):
    content = bytearray(path.read_bytes())
    content[at] ^= bits
    path.write_bytes(content)


@pytest.mark.parametrize("tag", [b"BTNB", b"BTNE"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda log: log.drop_columns("secret"),
        lambda log: log.add_columns({"score": [5, 6, 7]}),
        lambda log: log.append({"id": 7, "new": 1}),
    ],
)
def test_recover_keeps_an_edit_whose_record_is_damaged(tmp_path, edit, tag):
    path, random = tmp_path / "a.parquet", np.random.default_rng(0)
    with batten.writer(path, sync=False) as log:
        large = [random.bytes(90_000) for _ in range(3)]  # So that close reclaims nothing.
        log.extend({"id": [0, 1, 2], "secret": ["a", "b", "c"], "large": large})
        edit(log)
        log.append({"id": 3})
    wanted = pq.read_table(path)
    flip(path, path.read_bytes().index(tag) + 9)
    batten.recover(path, tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet").to_pylist() == wanted.to_pylist()


def test_no_flipped_bit_of_a_footer_makes_compact_lose_rows_or_types(tmp_path):
    path = tmp_path / "a.parquet"
    batten.write(path, {"n": np.array([-1, 2, -3], np.int16)}, batch_rows=1, sync=False)
    sound, wanted = path.read_bytes(), pq.read_table(path)
    start = len(sound) - 8 - int.from_bytes(sound[-8:-4], "little")
    for at in range(start, start + 100):  # The schema, the totals, and the first row group.
        for bit in range(8):
            path.write_bytes(sound)
            flip(path, at, 1 << bit)
            try:
                batten.compact(path, sync=False)
            except batten.Error:
                continue
            assert pq.read_table(path) == wanted, (at - start, bit)


@pytest.mark.parametrize("word", ["BTNB", "BTNE"])
def test_a_value_is_not_taken_for_the_record_of_an_edit(tmp_path, word):
    path = tmp_path / "a.parquet"
    batten.write(path, {"number": np.array([-1, 2], np.int16), "word": ["A", word]}, sync=False)
    sound, wanted = path.read_bytes(), pq.read_table(path)
    flip(path, sound.index(b"number", len(sound) - 8 - int.from_bytes(sound[-8:-4], "little")))
    with pytest.raises(batten.CorruptError, match="footer's schema"):
        batten.compact(path)
    batten.recover(path, tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet") == wanted
