"""Cuts the power under Batten on real filesystems, and fills their disks. It needs root."""

import argparse
import collections
import itertools
import random
import shutil
import signal
import sys
import warnings
from pathlib import Path

import batten

from power_cuts import check, disk_log
from power_cuts.life import BALLAST, SCENARIOS, Life, Timeline, free_disk
from power_cuts.machine import FILESYSTEMS, Workshop

IMAGES_PER_LIFE = 150
RESUME_ONE_IN = 4


class Run:
    def __init__(self, workshop, arguments):
        self.workshop, self.arguments = workshop, arguments
        self.totals = {name: collections.Counter() for name in arguments.filesystems}
        self.images_by_step = collections.Counter()
        for name in arguments.filesystems:
            workshop.format(name, FILESYSTEMS[name])

    def total(self, what):
        return sum(counts[what] for counts in self.totals.values())

    def live(self, name, scenario, seed):
        """Records one life and checks its crash images. With an even seed, the disk fills up."""
        workshop, log = self.workshop, self.workshop.file("log")
        timeline = Timeline(lambda: log.stat().st_size)
        workshop.copy(name, "image")
        with (
            workshop.recording_loop("image", "log") as loop,
            workshop.mount(loop, FILESYSTEMS[name]) as folder,
        ):
            random_seed, sync = f"{name} {scenario.name} {seed}", not self.arguments.drop_syncs
            life = Life(folder, scenario, random_seed, timeline, sync)
            life.run(fills_disk=seed % 2 == 0)
            end = timeline.now()
        self.totals[name].update({"lives": 1, "full disks": life.refusals})
        epochs = list(disk_log.epochs_of(log.read_bytes()[:end]))
        self.check_images(name, scenario, seed, timeline, epochs)

    def check_images(self, name, scenario, seed, timeline, epochs):
        workshop, rng = self.workshop, random.Random(seed)
        cuts = [(i, kept) for i, e in enumerate(epochs) for kept in disk_log.survivors(e, rng)]
        cuts = sorted(rng.sample(cuts, min(len(cuts), IMAGES_PER_LIFE)))
        workshop.copy(name, "durable")
        applied = 0
        with workshop.loop("image") as loop:
            for number, (index, kept) in enumerate(cuts):
                for epoch in epochs[applied:index]:
                    workshop.patch("durable", epoch.blocks)
                applied, epoch = index, epochs[index]
                workshop.copy("durable", "image")
                workshop.patch("image", (epoch.blocks[i] for i in kept))
                step = timeline.step_at(epoch.end)
                with workshop.mount(loop, FILESYSTEMS[name]) as folder:
                    fault = fault_in(folder, scenario, timeline.allowed_at(epoch.end), number)
                    if fault:
                        self.report(f"{name}-{scenario.name}-{seed}-{number}", step, fault, folder)
                self.totals[name].update({"images": 1, "failures": bool(fault)})
                self.images_by_step[step] += 1
                if fault:
                    return

    def report(self, label, step, fault, folder):
        print(f"{label}, during {step}: {fault}", flush=True)
        if self.arguments.keep:
            ignore = shutil.ignore_patterns(BALLAST, "lost+found")
            shutil.copytree(folder, self.arguments.keep / label, ignore=ignore, dirs_exist_ok=True)

    def print_totals(self):
        columns = ["lives", "images", "full disks", "failures"]
        print(f"{'':16}" + "".join(f"{column:>12}" for column in columns))
        for name, counts in [*self.totals.items(), ("all", {c: self.total(c) for c in columns})]:
            print(f"{name:16}" + "".join(f"{counts[column]:12,}" for column in columns))
        steps = (f"{step} {count:,}" for step, count in self.images_by_step.most_common())
        print("Images by the step that was cut:", ", ".join(steps))


def fault_in(folder, scenario, allowed, number):
    """What is wrong with a mounted image, as text, since an exception would keep files open."""
    path = f"{folder}/{scenario.path}"
    try:
        state = check.read(path, allowed)
        if number % RESUME_ONE_IN == 0:
            free_disk(folder)
            check.resume(path, scenario.options, state)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def parse_arguments():
    parser = argparse.ArgumentParser("scripts/power-cuts", description=__doc__)
    add = parser.add_argument
    add("--images", type=int, default=20_000, help="stop after the life that reaches this count")
    add("--filesystems", nargs="+", choices=FILESYSTEMS, default=list(FILESYSTEMS))
    add("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    add("--seed", type=int, default=1, help="of the first round of lives")
    add("--drop-syncs", action="store_true", help="write with sync=False, which must fail")
    add("--keep", type=Path, help="a directory for the files of the images that fail")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    missing = [n for n in arguments.filesystems if not shutil.which(FILESYSTEMS[n].mkfs[0])]
    if missing:
        sys.exit(f"{FILESYSTEMS[missing[0]].mkfs[0]} is missing; run scripts/setup --tests")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    warnings.simplefilter("ignore")
    batten.configure(cache_bytes=0)  # Every image has other files under the same names.
    lives = (
        (name, SCENARIOS[scenario], seed)
        for seed in itertools.count(arguments.seed)
        for scenario in arguments.scenarios
        for name in arguments.filesystems
    )
    with Workshop.in_private_namespace() as workshop:
        run = Run(workshop, arguments)
        try:
            while run.total("images") < arguments.images:
                name, scenario, seed = next(lives)
                print(f"{run.total('images'):7,} {name} {scenario.name} {seed}", flush=True)
                run.live(name, scenario, seed)
        finally:
            run.print_totals()
    sys.exit(run.total("failures") > 0)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
