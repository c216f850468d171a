"""Real models, optimizers and random generators as states; narrow floats to and from torch."""

import argparse
import dataclasses
import enum
import random
import subprocess
import sys
from pathlib import Path

import batten
import ml_dtypes
import numpy as np
import pytest
import torch
from support.layouts import LAYOUTS, place
from support.states import assert_exact, round_trip

NARROW = ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
NARROW += ["float8_e8m0fnu"] if hasattr(torch, "float8_e8m0fnu") else []  # The oldest lacks it.
PACKED = ["float4_e2m1fn_x2"] if hasattr(torch, "float4_e2m1fn_x2") else []


class Run:
    def __init__(self):
        first, last = torch.nn.Linear(4, 4), torch.nn.Linear(4, 4)
        last.weight = first.weight
        self.model = torch.nn.Sequential(first, torch.nn.BatchNorm1d(4), torch.nn.Dropout(), last)
        self.adam = torch.optim.Adam(self.model.parameters())
        self.schedule = torch.optim.lr_scheduler.MultiStepLR(self.adam, [1, 3])

    def step(self):
        self.adam.zero_grad()
        self.model(
            torch.randn(8, 4) * random.random() + np.random.randn()
        ).square().sum().backward()
        self.adam.step()
        self.schedule.step()

    def state(self):
        parts = {name: part.state_dict() for name, part in vars(self).items()}
        return {
            **parts,
            "random": (random.getstate(), np.random.get_state(), torch.get_rng_state()),
        }

    def load(self, state):
        for name, part in vars(self).items():
            part.load_state_dict(state[name])
        random.setstate(state["random"][0])
        np.random.set_state(state["random"][1])
        torch.set_rng_state(state["random"][2])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.filterwarnings("ignore:.*(wider|union_by_name)")
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, layout):
    run, path = Run(), place(tmp_path, layout)
    with batten.writer(path, sync=False) as saves:
        for _ in range(4):
            saves.append({"state": batten.state(run.state())})
            assert_exact(saves.last()["state"], run.state())
            run.step()
    expected = run.state()
    for done in (0, 2):
        resumed, state = Run(), batten.open(path)[done]["state"]
        assert state["model"]["0.weight"].data_ptr() == state["model"]["3.weight"].data_ptr()
        assert state["model"]._metadata == expected["model"]._metadata
        resumed.load(state)
        for _ in range(done, 4):
            resumed.step()
        assert_exact(resumed.state(), expected)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_every_dtype_and_rank(tmp_path):
    names = [*NARROW, "float16", "uint16", "uint64", "complex32", "complex128", *PACKED]
    noise = torch.randint(256, (3, 32), dtype=torch.uint8)
    matrices = [noise.clone().view(getattr(torch, name)) for name in names] + [noise > 99]
    tree = [(matrix.T, matrix[1, 1], matrix[:0]) for matrix in matrices]
    assert_exact(round_trip(tmp_path, tree), tree)


def test_plain_forms(tmp_path):
    @dataclasses.dataclass
    class Settings:
        size: torch.Size
        where: Path

    Mode = enum.Enum("Mode", {"FAST": "fast"})
    tree = argparse.Namespace(
        settings=Settings(torch.Size([2]), Path("a/b")),
        modes={Mode.FAST: Mode.FAST, np.int64(3): enum.IntEnum("N", "ONE").ONE},
        torch=[torch.bfloat16, torch.device("cpu"), torch.nn.Parameter(torch.ones(1))],
    )
    expected = {
        "settings": {"size": (2,), "where": "a/b"},
        "modes": {"fast": "fast", 3: 1},
        "torch": ["torch.bfloat16", "cpu", torch.ones(1)],
    }
    assert_exact(round_trip(tmp_path, tree), expected)
    with pytest.raises(batten.SchemaError, match=r"'state\.eye': a sparse"):
        round_trip(tmp_path, {"eye": torch.eye(2).to_sparse()})


def test_without_torch_and_ml_dtypes_tensors_are_ndarrays(tmp_path):
    halves = torch.tensor([1.5, -2])
    round_trip(tmp_path, [halves, halves.bfloat16(), halves.to(torch.float8_e4m3fn)])
    program = """
import sys
sys.modules["torch"] = sys.modules["ml_dtypes"] = None
import batten
for array in batten.open(sys.argv[1])[0]["state"]:
    array *= 2
    assert (array.dtype, array.tolist()) == ("float32", [3, -4])
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.parquet"], check=True)


@pytest.mark.parametrize("name", NARROW)
def test_narrow_floats_in_records_go_back_to_torch(tmp_path, name):
    noise = torch.randint(256, (50, 1_000), dtype=torch.uint8)
    record = {"w": noise.view(getattr(torch, name)), "n": 1}
    batten.write(tmp_path / "a.parquet", [record], sync=False)
    ds = batten.open(tmp_path / "a.parquet")
    assert ds[0]["w"].dtype == getattr(ml_dtypes, name)
    batten.to_torch(ds[0]["w"]).view(torch.uint8).zero_()
    assert_exact(batten.to_torch(ds[0]), record)


@pytest.mark.parametrize("label", ["torch qint8", "torch load", "torch float64"])
def test_a_stored_label_can_only_name_a_dtype_that_fits(tmp_path, label):
    tree = f'["label","{label}",["tensor","uint8",[2,1]]]'
    stored = {"batten:tree": tree, "uint8": np.ones(2, np.uint8)}
    batten.write(tmp_path / "a.arrow", [{"state": stored}], sync=False)
    with pytest.raises(batten.CorruptError, match="does not fit its label"):
        batten.open(tmp_path / "a.arrow")[0]
