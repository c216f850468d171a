"""Limits of docs/limits.md, each at its last allowed value and at the first one beyond."""

import json

import batten
import pytest


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a": ', "}")])
def test_a_json_record_nests_127_levels(tmp_path, opening, closing):
    def convert(levels):
        text = '{"a": ' + opening * (levels - 1) + "1" + closing * (levels - 1) + "}"
        (tmp_path / "deep.jsonl").write_text(text)
        batten.convert(tmp_path / "deep.jsonl", tmp_path / f"{levels}.arrow", sync=False)
        return json.loads(text)

    record = convert(127)
    found = batten.open(tmp_path / "127.arrow")[0]
    assert json.dumps(found, default=lambda array: array.tolist()) == json.dumps(record)
    with pytest.raises(batten.LimitError, match=r"deep\.jsonl.*127 deep"):
        convert(128)


def test_a_key_has_4096_bytes(tmp_path):
    with batten.writer(tmp_path, sync=False) as log:
        assert log.append({"n": 1}, key="é" * 2048)
        with pytest.raises(batten.LimitError, match="4096"):
            log.append({"n": 2}, key="é" * 2048 + "a")
    with batten.writer(tmp_path, sync=False) as log:
        assert not log.append({"n": 3}, key="é" * 2048)
        assert len(log) == 1


def test_a_folder_has_32_partition_keys(tmp_path):
    keys = [f"k{n}" for n in range(33)]
    record = dict.fromkeys([*keys, "n"], 1)
    with batten.writer(f"{tmp_path}/a/", partition_by=keys[:32], sync=False) as log:
        log.append(record)
    assert list(batten.open(tmp_path / "a")) == [record]
    with pytest.raises(batten.LimitError, match="32 partition keys"):
        batten.write(f"{tmp_path}/b/", [record], partition_by=keys, sync=False)


def test_a_filter_has_4096_alternatives(tmp_path):
    batten.write(tmp_path / "a.arrow", {"n": [4095, 4096]}, sync=False)
    dataset, terms = batten.open(tmp_path / "a.arrow"), [f"n == {n}" for n in range(4097)]
    assert len(dataset.read(filters=" or ".join(terms[:4096]))) == 1
    with pytest.raises(ValueError, match="too many alternatives"):
        dataset.read(filters=" or ".join(terms))


def test_a_file_of_a_delta_log_is_limited_as_a_footer_is(tmp_path):
    batten.write(tmp_path / "a.parquet", {"n": [1]}, sync=False)
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / f"{0:020}.json").write_text(
        '{"add": {"path": "a.parquet"}}'.ljust(5000)
    )
    assert len(batten.open(tmp_path, max_footer_bytes=5000)) == 1
    with pytest.raises(batten.LimitError, match=r"0\.json.*limit"):
        batten.open(tmp_path, max_footer_bytes=4999)


@pytest.mark.slow
def test_a_line_of_a_manifest_has_one_gibibyte(tmp_path):
    batten.write(f"{tmp_path}/", {"n": [1]}, sync=False)
    with open(tmp_path / "_MANIFEST.jsonl", "ab") as manifest:
        manifest.truncate(manifest.tell() + 2**30 + 1)
    with pytest.raises(batten.LimitError, match="1 GiB"):
        batten.open(tmp_path)
