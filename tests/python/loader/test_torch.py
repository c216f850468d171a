"""Batches of torch tensors, and a loader as the dataset of a DataLoader."""

import subprocess
import sys

import batten
import numpy as np
import pytest

torch = pytest.importorskip("torch")
DataLoader = torch.utils.data.DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")


@pytest.fixture
def path(tmp_path):
    rows = [{"id": i, "tokens": np.arange(i % 4)} for i in range(103)]
    batten.write(tmp_path / "a.parquet", rows, sync=False)
    return tmp_path / "a.parquet"


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


@pytest.mark.parametrize(
    "dtype", ["bfloat16", "float8_e5m2", "float16", "uint8", "uint16", "bool", "complex64"]
)
def test_tensors_are_writable_and_private(tmp_path, dtype):
    values = torch.arange(24).reshape(4, 2, 3).to(getattr(torch, dtype))
    batten.write(tmp_path / "a.arrow", [{"x": x} for x in values], sync=False)
    loader = batten.Loader(tmp_path / "a.arrow", 4, tensors="torch")
    for _ in range(2):
        (batch,) = loader
        assert (batch["x"].dtype, batch["x"].tolist()) == (values.dtype, values.tolist())
        batch["x"].zero_()


def test_nulls_are_refused_by_name(tmp_path):
    batten.write(tmp_path / "a.arrow", [{"x": 1}, {"x": None}], sync=False)
    with pytest.raises(batten.SchemaError, match="'x' has nulls"):
        batten.Loader(tmp_path / "a.arrow", 1, tensors="torch")
    (batch,) = batten.Loader(tmp_path / "a.arrow", 1, tensors="torch", filters="x is not null")
    assert batch["x"].tolist() == [1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 3, "persistent_workers": True},
        pytest.param(
            {"num_workers": 2, "persistent_workers": True, "multiprocessing_context": "spawn"},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_data_loader_gives_the_same_batches_and_resumes(path, options):
    def new():
        return batten.Loader(path, 8, shuffle=True, rank=1, world_size=2, pad=0, tensors="torch")

    plain, loader = new(), new()
    behind = DataLoader(loader, batch_size=None, **options)
    assert len(behind) == len(plain)
    for epoch in range(2):
        plain.set_epoch(epoch)
        loader.set_epoch(epoch)
        assert ids(behind) == ids(plain)

    whole = ids(plain)
    loader.load_state_dict(loader.state_dict(consumed=2))
    assert ids(behind) == whole[2:]
    assert loader.state_dict(consumed=1) == plain.state_dict(consumed=3)
    assert ids(behind) == whole
    assert loader.state_dict(consumed=1) == plain.state_dict(consumed=1)
    if options:
        with pytest.raises(ValueError, match="needs consumed="):
            loader.state_dict()


def test_ragged_batches_travel_from_workers(path):
    batches = DataLoader(batten.Loader(path, 50), batch_size=None, num_workers=2)
    got = [row for batch in batches for row in batch["tokens"].tolist()]
    assert got == [list(range(i % 4)) for i in range(103)]


@pytest.mark.slow
def test_torch_is_not_needed_and_may_be_imported_later(path):
    program = f"""
import sys, batten
loader = batten.Loader({str(path)!r}, 50)
assert len(list(loader)) == 3 and "torch" not in sys.modules
from torch.utils.data import DataLoader
assert [len(batch["id"]) for batch in DataLoader(loader, batch_size=None)] == [50, 50, 3]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
