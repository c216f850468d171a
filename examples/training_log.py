"""Trains a small network with NumPy, and logs its weights after every epoch.

    python training_log.py run.arrow

Kill it at any instant and run it again: it goes on from the last epoch that it logged.
"""

import argparse

import batten
import numpy as np

Weights = dict[str, np.ndarray]


def spirals(count: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    """Points on two interleaved spirals, with a constant third feature, and their labels."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, (count, 1))
    radius = rng.uniform(0.1, 1, (count, 1))
    angle = 5 * radius + np.pi * labels
    points = np.hstack([radius * np.cos(angle), radius * np.sin(angle), np.ones_like(angle)])
    return points.astype(np.float32), labels.astype(np.float32)


def first_weights() -> Weights:
    rng = np.random.default_rng(1)
    return {
        "fc1": 3 * rng.standard_normal((3, 64), np.float32),
        "fc2": 0.1 * rng.standard_normal((64, 1), np.float32),
    }


def train_one_epoch(weights: Weights, points: np.ndarray, labels: np.ndarray) -> float:
    """Updates the weights by gradient descent, and returns the mean loss."""
    losses = []
    for start in range(0, len(points), 20):
        x, y = points[start : start + 20], labels[start : start + 20]
        hidden = np.tanh(x @ weights["fc1"])
        logits = hidden @ weights["fc2"]
        losses.append(np.mean(np.logaddexp(0, logits) - y * logits))
        error = (0.5 + 0.5 * np.tanh(logits / 2) - y) / len(x)
        weights["fc1"] -= 0.1 * x.T @ (error @ weights["fc2"].T * (1 - hidden**2))
        weights["fc2"] -= 0.1 * hidden.T @ error
    return float(np.mean(losses))


def train(path: str, epochs: int) -> None:
    points, labels = spirals()
    with batten.writer(path) as log:
        weights = first_weights()
        if len(log) > 0:
            weights = {name: view.copy() for name, view in batten.open(path)[-1]["weights"].items()}
        for epoch in range(len(log), epochs):
            loss = train_one_epoch(weights, points, labels)
            log.append({"epoch": epoch, "loss": loss, "weights": weights})
            print(f"epoch {epoch}: loss {loss:.4f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--epochs", type=int, default=100)
    arguments = parser.parse_args()
    train(arguments.path, arguments.epochs)
