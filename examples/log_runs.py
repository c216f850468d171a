"""Logs three small training runs, for `batten plot` to compare.

    python examples/log_runs.py
    batten plot runs/*.parquet -c loss,val_accuracy -x step -o curves.svg

Each run trains a small classifier by stochastic gradient descent, at its own learning rate.
"""

from pathlib import Path

import batten
import numpy as np

STEPS, MINIBATCH, FEATURES, CLASSES = 10_000, 64, 50, 10
TEACHER = np.random.default_rng(0).normal(size=(FEATURES, CLASSES))


def examples(rng, count):
    inputs = rng.normal(size=(count, FEATURES))
    return inputs, (inputs @ TEACHER).argmax(axis=1)


def train(path, rate):
    rng = np.random.default_rng(1)
    val_inputs, val_labels = examples(rng, 2000)
    weights = rng.normal(scale=0.1, size=(FEATURES, CLASSES))
    path.unlink(missing_ok=True)
    with batten.writer(path, flush_every=1.0) as log:
        for step in range(STEPS):
            inputs, labels = examples(rng, MINIBATCH)
            odds = np.exp(inputs @ weights)
            chances = odds / odds.sum(axis=1, keepdims=True)
            record = {"step": step, "loss": -np.log(chances[range(MINIBATCH), labels]).mean()}
            if step % 100 == 0:  # The other rows have a null here.
                record["val_accuracy"] = np.mean((val_inputs @ weights).argmax(1) == val_labels)
            log.append(record)
            chances[range(MINIBATCH), labels] -= 1
            weights -= rate * inputs.T @ chances / MINIBATCH


if __name__ == "__main__":
    Path("runs").mkdir(exist_ok=True)
    for rate in (0.001, 0.004, 0.02):
        train(Path(f"runs/lr-{rate}.parquet"), rate)
