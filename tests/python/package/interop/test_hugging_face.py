"""Hugging Face's datasets, both ways. Nothing here asks the Hub for anything."""

import json

import batten
import datasets
import numpy as np
import pyarrow as pa
import pytest
from datasets import Array2D, Array3D, ClassLabel, Dataset, Features, List, Value
from support.cli import run

LAYOUTS = ["a.parquet", "a.arrow", "a.arrows", "a/"]
GRIDS = np.arange(18, dtype="f4").reshape(3, 2, 3)
CLIPS = [np.ones((length, 2, 2), "i2") * length for length in (1, 0, 3)]
FEATURES = Features(
    grid=Array2D((2, 3), "float32"),
    clip=Array3D((None, 2, 2), "int16"),
    label=ClassLabel(names=["cat", "dog"]),
    boxes=List({"kind": ClassLabel(names=["a", "b"]), "area": Value("int64")}),
)


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


@pytest.fixture(params=LAYOUTS)
def path(request, tmp_path):
    return f"{tmp_path}/{request.param}"


def source():
    boxes = [[{"kind": 1, "area": 4}], [], []]
    columns = {"grid": GRIDS, "clip": CLIPS, "label": [0, 1, -1], "boxes": boxes}
    return Dataset.from_dict(columns, FEATURES)


def record(**changes):
    return {"grid": GRIDS[1], "clip": CLIPS[1], "label": 1, "boxes": []} | changes


def loaded(path):
    """As the library itself loads the file, where it can."""
    if str(path).endswith(".arrows"):
        return Dataset.from_file(str(path))
    if str(path).endswith(".parquet"):
        return Dataset.from_parquet(str(path))
    return batten.open(path).to_hugging_face()


def assert_tensors(values, wanted):
    for value, tensor in zip(values, wanted, strict=True):
        assert type(value) is np.ndarray
        np.testing.assert_array_equal(value, tensor, strict=True)


@pytest.mark.parametrize("how", ["to_parquet", "save_to_disk", "write"])
def test_an_array_nd_reads_as_tensors(tmp_path, how):
    path = tmp_path / ("saved" if how == "save_to_disk" else "a.parquet")
    batten.write(path, source()) if how == "write" else getattr(source(), how)(path)
    dataset = batten.open(path)
    assert_tensors(dataset["grid"], GRIDS)
    assert_tensors([row["clip"] for row in dataset], CLIPS)
    assert_tensors(
        [dataset["grid"][2, :, 1:], dataset["clip"][2, 0]], [GRIDS[2, :, 1:], CLIPS[2][0]]
    )
    assert_tensors([dataset["grid"].to_numpy()], [GRIDS])
    assert_tensors(dataset.to_pandas()["clip"], CLIPS)
    assert_tensors([next(iter(batten.Loader(dataset, 3, columns=["grid"])))["grid"]], [GRIDS])
    assert dataset.to_awkward().grid.to_list() == GRIDS.tolist()
    assert dataset.to_polars()["grid"].to_list() == GRIDS.tolist()
    assert dataset["clip"].to_ragged().counts.tolist() == [1, 0, 3]


def test_the_command_line_takes_an_array_nd(tmp_path):
    source().select_columns("grid").to_parquet(path := tmp_path / "a.parquet")
    run("append", path, stdin=run("cat", path).stdout)
    run("convert", path, tmp_path / "a.npz")
    assert_tensors([np.load(tmp_path / "a.npz")["grid"]], [np.concatenate([GRIDS, GRIDS])])


@pytest.mark.parametrize("options", [{}, {"flush_every": 0.01}], ids=str)
def test_features_survive_appends_and_edits(path, options):
    batten.write(path, source())
    tensors = pa.table({"grid": pa.FixedShapeTensorArray.from_numpy_ndarray(GRIDS)})
    extra = Features(mood=ClassLabel(names=["sad", "glad"]))
    with batten.writer(path, sync=False, **options) as log:
        log.append(record())
        log.extend(source())
        log.extend(tensors)
        log.truncate(7)
        log.add_columns(Dataset.from_dict({"mood": [1] * 7}, extra))
        log.delete("label == 0")
        log.drop_columns("boxes")
    batten.compact(path)
    back = loaded(path)
    assert back.features == Features({n: FEATURES[n] for n in ("grid", "clip", "label")} | extra)
    assert_tensors(back.with_format("numpy")["grid"], GRIDS[[1, 2, 1, 1, 2]])
    assert_tensors(batten.open(path)["clip"], [CLIPS[at] for at in (1, 2, 1, 1, 2)])


def test_features_follow_a_wider_type(path):
    batten.write(path, source())
    with batten.writer(path, sync=False) as log:
        log.append(record(grid=np.full((2, 3), 0.1), boxes=[{"kind": 0, "area": 0.5, "n": 1}]))
        log.extend(source())
    box = {"kind": ClassLabel(names=["a", "b"]), "area": Value("float64"), "n": Value("int64")}
    assert loaded(path).features == FEATURES | {
        "grid": Array2D((2, 3), "float64"),
        "boxes": List(box),
    }
    assert_tensors(batten.open(path)["grid"][2:4], [GRIDS[2].astype("f8"), np.full((2, 3), 0.1)])


@pytest.mark.parametrize("options", [{}, {"flush_every": 0.01}], ids=str)
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"grid": GRIDS[0].T},
            "'grid': is an Array2D whose axis 0 has length 2, and cannot take 3",
        ),
        ({"clip": [[[1, 2], [3]]]}, "'clip': is an Array3D whose axis 2"),
        ({"label": 2}, "'label': is a ClassLabel with 2 names, and cannot take 2"),
        ({"boxes": [{"kind": 7}]}, "kind': is a ClassLabel"),
    ],
)
def test_a_value_that_its_feature_rules_out_is_refused(tmp_path, options, changes, cause):
    source().to_parquet(path := tmp_path / "a.parquet")
    with batten.writer(path, sync=False, **options) as log:
        log.append(record())
        with pytest.raises(batten.SchemaError, match=cause):
            log.append(record(**changes))
        log.append(record())
    assert (len(loaded(path)), loaded(path).features) == (5, FEATURES)


def test_labels_with_other_names_are_never_mixed_quietly(tmp_path):
    other = Dataset.from_dict({"label": [0]}, Features(label=ClassLabel(names=["dog", "cat"])))
    source().select_columns("label").to_parquet(path := tmp_path / "a.parquet")
    with batten.writer(path) as log, pytest.raises(batten.SchemaError, match="other names"):
        log.extend(other)
    other.to_parquet(tmp_path / "b.parquet")
    with pytest.warns(UserWarning, match="is no ClassLabel"):
        both = batten.open(f"{tmp_path}/*.parquet")
    assert both.to_hugging_face().features == {"label": Value("int64")}


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.append(record()),
        lambda log: log.truncate(1),
        lambda log: log.keep_last(1),
        lambda log: log.delete("label == 1"),
    ],
    ids=["append", "truncate", "keep_last", "delete"],
)
def test_a_changed_file_loses_its_fingerprint(tmp_path, change):
    table = source().data.table
    note = json.loads(table.schema.metadata[b"huggingface"]) | {"fingerprint": "abc"}
    table = table.replace_schema_metadata({"huggingface": json.dumps(note)})
    with pa.ipc.new_stream(path := tmp_path / "a.arrows", table.schema) as stream:
        stream.write_table(table)
    assert loaded(path)._fingerprint == "abc"
    with batten.writer(path, sync=False) as log:
        change(log)
    assert loaded(path)._fingerprint != "abc"


def test_battens_tensors_load_with_their_shapes(path, monkeypatch):
    monkeypatch.setattr("batten._interop.datasets._LARGEST_CHUNK", 60)
    uneven = [np.ones((1, length), "f4") for length in (1, 2, 3)]
    records = zip(GRIDS, CLIPS, uneven, strict=True)
    batten.write(path, [{"grid": g, "clip": c, "in": {"uneven": u}} for g, c, u in records])
    back = batten.open(path).to_hugging_face()
    assert [back.features[name] for name in ("grid", "clip")] == [
        FEATURES["grid"],
        FEATURES["clip"],
    ]
    rows = list(back.with_format("numpy", dtype=None))
    assert_tensors([row["grid"] for row in rows], GRIDS)
    assert [row["clip"].shape for row in rows] == [clip.shape for clip in CLIPS]
    assert_tensors([row["in"]["uneven"] for row in rows], uneven)


def test_tensors_can_be_logged_as_an_array_nd(path):
    with batten.writer(path, schema=FEATURES.arrow_schema, sync=False) as log:
        log.append(record())
    assert loaded(path).features == FEATURES
    assert_tensors(loaded(path).with_format("numpy")["grid"], GRIDS[1:2])


def test_a_hugging_face_dataset_joins_a_column_of_tensors(path):
    with batten.writer(path, sync=False) as log:
        log.append({"grid": GRIDS[0, :1]})
        log.extend(source().select_columns("grid"))
    assert_tensors(batten.open(path)["grid"], [GRIDS[0, :1], *GRIDS])
