"""Kills training_log.py in mid-run, reads what it left with pyarrow, and resumes it."""

import subprocess
import sys
import tempfile
from pathlib import Path

import batten
import pyarrow as pa


def main(path: Path) -> None:
    command = [sys.executable, str(Path(__file__).with_name("training_log.py")), str(path)]

    print(f"Training, and logging each epoch to {path.name}")
    with subprocess.Popen(
        [*command, "--epochs", "100000"], stdout=subprocess.PIPE, text=True
    ) as job:
        for line in job.stdout:
            if line.startswith("epoch 30:"):
                break
        job.kill()
    print(f"  killed with SIGKILL just after {line.strip()}")

    table = pa.ipc.open_file(path).read_all()
    print(f"pyarrow reads the file as it lies: {table.num_rows} epochs of {table.column_names}")

    lines = subprocess.check_output(
        [*command, "--epochs", str(table.num_rows + 69)], text=True
    ).splitlines()
    print(f"Resumed at {lines[0]}\n  and finished with {lines[-1]}")

    run = batten.open(path)
    record = run[47]
    fc1 = record["weights"]["fc1"]
    print(f"Epoch {record['epoch']} of {len(run)}, read alone: loss {record['loss']:.4f}")
    print(f"  fc1 is a {fc1.dtype} view of the file, of shape {fc1.shape}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "run.arrow"))
