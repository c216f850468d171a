"""PyTorch's tensors as input, and datasets in its DataLoader."""

import subprocess
import sys

import batten
import ml_dtypes
import numpy as np
import pytest
import torch
from conftest import ROOT
from support.records import assert_same, read_with_pyarrow
from torch.utils.data import DataLoader


class OnlyDLPack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


def test_tensors_of_every_sort(tmp_path):
    layer = torch.nn.Linear(3, 2)
    halves = torch.tensor([[1.5, -2], [3, 2**100]], dtype=torch.bfloat16)
    record = {
        "state": layer.state_dict(),
        "parameter": layer.weight,
        "loss": (layer.weight * 0).sum() + 0.5,
        "halves": halves.T.requires_grad_(),
        "half": halves[0, 0],
        "dlpack": OnlyDLPack(halves),
        "conjugate": torch.tensor([1 + 2j]).conj(),
        "list": [torch.tensor(1), torch.tensor(2)],
    }
    batten.write(tmp_path / "a.parquet", [record])
    weight, as_numpy = (
        layer.weight.detach().numpy(),
        halves.float().numpy().astype(ml_dtypes.bfloat16),
    )
    expected = {
        "state": {"weight": weight, "bias": layer.bias.detach().numpy()},
        "parameter": weight,
        "loss": 0.5,
        "halves": as_numpy.T,
        "half": 1.5,
        "dlpack": as_numpy,
        "conjugate": np.array([1 - 2j], np.complex64),
        "list": np.array([1, 2]),
    }
    assert_same(batten.open(tmp_path / "a.parquet")[0], expected)
    theirs = read_with_pyarrow(tmp_path / "a.parquet").to_pylist()[0]
    assert theirs["dlpack"]["data"] == halves.view(torch.uint16).flatten().tolist()


def test_a_sparse_tensor_is_refused_by_field(tmp_path):
    with pytest.raises(batten.SchemaError, match="'eye'"):
        batten.write(tmp_path / "a.arrow", [{"eye": torch.eye(2).to_sparse()}])


def test_a_generator_may_update_a_tensor_in_place(tmp_path):
    for dtype in (torch.float32, torch.bfloat16):
        weights = torch.zeros(2, dtype=dtype)
        batten.write(tmp_path / "a.arrow", ({"w": weights.add_(1)} for _ in range(3)))
        assert batten.open(tmp_path / "a.arrow")["w"].to_numpy()[:, 0].tolist() == [1, 2, 3]


@pytest.mark.filterwarnings("ignore:.*(not writable|fork|worker processes)")
@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_data_loader(tmp_path, start):
    images = np.arange(64 * 4096, dtype=np.float32).reshape(64, 64, 64)
    columns = {"n": np.arange(64), "image": images}
    batten.write(tmp_path / "a.parquet", columns, batch_rows=8, compression="zstd")
    ds = batten.open(tmp_path / "a.parquet", threads=2)
    ds.read()  # The parent's threads are running when it forks.
    workers = {"num_workers": 1, "multiprocessing_context": start} if start else {}
    batches = list(DataLoader(ds, batch_size=10, shuffle=True, **workers))
    order = torch.cat([batch["n"] for batch in batches]).numpy()
    assert sorted(order) == list(range(64))
    assert_same(torch.cat([batch["image"] for batch in batches]).numpy(), images[order])


def test_a_column_loads_too(tmp_path):
    batten.write(tmp_path / "a.arrow", {"n": np.arange(5)})
    loader = DataLoader(batten.open(tmp_path / "a.arrow")["n"], batch_size=3)
    assert [batch.tolist() for batch in loader] == [[0, 1, 2], [3, 4]]


@pytest.mark.slow
def test_the_audio_example():
    example = ROOT / "examples" / "audio_batches.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True)
    assert "64 clips" in done.stdout and done.stderr == ""
