"""The part of make.py for what 0.2.0 added: merges, edits, tables, states and loaders."""

import itertools
import json
import lzma
import multiprocessing
import pickle
import signal
import time
import warnings
from pathlib import Path

import batten
import contents
import fsspec
import pyarrow.compute as pc
from contents import HERE, URL


def keep_pickle(name, thing):
    Path(f"pickles/{name}.pickle").write_bytes(pickle.dumps(thing, 5))


def merged_log(path):
    """Also pickles a handle to its first rows, which all that follows then merges."""
    format = "arrow" if path.endswith("-arrow/") else None
    log = batten.writer(path, format=format, metadata=contents.METADATA, merge=True)
    for number in range(40):
        log.append(contents.step(number))
        if number == 4 and path.startswith("merged/closed"):
            early = batten.open(f"{HERE}/{path}")
            keep_pickle(f"early-{Path(path).name}", (early, early.pieces(["step"], "step > 2")))
    return log


def edited_log(path):
    log = merged_log(path)
    log.add_columns({"even": [number % 2 == 0 for number in range(40)]})
    log.drop_columns("loss")
    log.delete("step == 25")
    log.keep_last(29)
    log.truncate(26)
    log.update_metadata({"run": None, "stage": "edited"})
    log.append(contents.EDITED[-1])  # An edit leaves an Arrow file closed.
    return log


def log_and_wait(open_log, path, ready):
    with open_log(path):
        ready.set()
        time.sleep(600)


def make_logs():
    forking = multiprocessing.get_context("fork")
    for kind, open_log in [("merged", merged_log), ("edited", edited_log)]:
        Path(kind).mkdir()
        for ending in contents.ENDINGS:
            open_log(f"{kind}/closed{ending}").close()
            ready = forking.Event()
            arguments = open_log, f"{kind}/killed{ending}", ready
            writer = forking.Process(target=log_and_wait, args=arguments)
            writer.start()
            is_ready = ready.wait(300)
            writer.kill()
            writer.join()
            assert is_ready and writer.exitcode == -signal.SIGKILL


def make_task_folder(path, is_edited):
    with batten.writer(path, partition_by="site") as log:
        for number in range(4):
            if number == 3:
                batten.compact(path)
                store, root = fsspec.url_to_fs(path)
                for count in itertools.count():
                    if store.exists(f"{root}/_CHECKPOINT.jsonl"):
                        break
                    log.update_metadata({"count": str(count)})
            log.extend(contents.task(number), key=f"task é {number}")
        if is_edited:
            log.add_columns({"twice": [2 * row["n"] for row in contents.TASKS]})
            log.delete("n == 2")


def make_folders():
    for name in contents.TASK_FOLDERS:
        is_on_store = name.startswith("objects")
        make_task_folder(f"{URL}/{name}/" if is_on_store else f"{name}/", name.endswith("edited"))
        if is_on_store:
            fsspec.filesystem("memory").get(f"{URL}/{name}/", f"{name}/", recursive=True)


def make_values():
    Path("values").mkdir()
    for ending in (".parquet", ".arrow"):
        with batten.writer(f"values/states{ending}") as saves:
            for number in range(2):
                saves.append({"step": number, "state": batten.state(contents.checkpoint(number))})
        batten.write(f"values/new{ending}", [contents.NEW_VALUES, {}])
    batten.write("values/torch.parquet", [{"state": batten.state(contents.torch_checkpoint())}])
    for dtype in ("uint8", "int16"):
        path = Path(f"values/{dtype}.parquet")
        batten.write(path, [{"v": row} for row in contents.narrow_rows(dtype)], compression="none")
    path.with_suffix(".parquet.xz").write_bytes(lzma.compress(path.read_bytes()))
    path.unlink()


def make_orders():
    Path("orders").mkdir()
    batten.write("orders/take.parquet", contents.ORDERS, optimize_for="take")
    batten.write(
        "orders/bloom.parquet",
        contents.ORDERS,
        batch_rows=2500,
        bloom_filters=["key", "kind"],
        compression={"key": "zstd", "kind": "gzip"},
        compression_level={"key": 19},
    )


def make_loaders():
    """An epoch's order is promised too, so this is the one place that keeps Batten's output."""
    saved = {}
    for name, options in contents.LOADERS.items():
        loader = batten.Loader(f"{HERE}/orders/take.parquet", 4, columns=["key"], **options)
        loader.set_epoch(3)
        start = [batch["key"].tolist() for batch in itertools.islice(loader, 6)]
        list(itertools.islice(loader, 2))
        saved[name] = {"start": start, "state": loader.state_dict()}
        loader.load_state_dict(loader.state_dict())
        keep_pickle(f"loader-{name}", loader)
    Path("loaders.json").write_text(json.dumps(saved))
    keep_pickle("loader-padded", batten.Loader(batten.open(f"{HERE}/ragged.arrow")[:], 3, pad=-1))


def make_handles():
    def here(name, **options):
        return batten.open(f"{HERE}/{name}", **options)

    runs = [f"{HERE}/merged/closed{ending}" for ending in (".parquet", ".arrow")]
    sources = {
        "edited-file": here("edited/killed.parquet", mmap=False),
        "edited-folder": here("edited/closed-parquet"),
        "version": here("tasks", version=1),
        "objects": batten.open(f"{URL}/objects-edited"),
        "sources": batten.open(runs, source_column="run"),
    }
    for name, dataset in sources.items():
        keep_pickle(name, (dataset, dataset.pieces()))
    # Batten leaves this filter to pyarrow, so the pieces carry it.
    keep_pickle("expression", here("tasks").pieces(["site"], pc.field("n") * 2 > 11))
    keep_pickle("state", here("values/states.parquet")["state"])


def make_tables():
    Path("pickles").mkdir()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*the schema has widened")
        make_logs()
    make_folders()
    make_values()
    make_orders()
    batten.write("ragged.arrow", {"hits": contents.RAGGED})
    make_loaders()
    make_handles()
