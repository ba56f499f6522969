"""How many planted faults the checks catch, how often they warn of a healthy model, and what they cost.

python benchmarks/checks.py [--quick] [--publish] [--first-seed N]
"""

import argparse
import logging
import os
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from common import markdown, publish

# isort: split
import numpy as np

import direct
from fitserve.discovery import discover
from fitserve.learning import results
from planted import FAULTS, HEALTHY, classes, curved

REPORTED_SEED = 1000
"""Thresholds were chosen on the seeds below 100."""
FAULT_SEEDS, HEALTHY_SEEDS = 4, 4
PAGE = "checks.md"


def checks_of(make, seed, folder):
    table, spec = make(np.random.default_rng(seed))
    return direct.train(direct.stored(table, folder), target="y", seed=seed, **spec).evaluation.checks


def rates(first_seed, quick, folder):
    rows, caught_in_all, planted_in_all = [], 0, 0
    for code, makers in FAULTS.items():
        caught = planted = 0
        for name, make in makers.items():
            for seed in range(first_seed, first_seed + (1 if quick else FAULT_SEEDS)):
                found = code in [check.code for check in checks_of(make, seed, folder)]
                caught, planted = caught + found, planted + 1
                if not found:
                    print(f"missed {code}: {name}, seed {seed}", flush=True)
        rows.append([f"`{code}`", "; ".join(makers), f"{caught} of {planted}"])
        caught_in_all, planted_in_all = caught_in_all + caught, planted_in_all + planted
        print(rows[-1][0], rows[-1][-1], flush=True)
    warned, false_alarms = [], Counter()
    for name, make in HEALTHY.items():
        for seed in range(first_seed, first_seed + (1 if quick else HEALTHY_SEEDS)):
            warnings = [check for check in checks_of(make, seed, folder) if check.severity == "warning"]
            warned.append(bool(warnings))
            false_alarms.update(f"`{check.code}`" for check in warnings)
            for check in warnings:
                print(f"false warning for {name}, seed {seed}: {check.message}", flush=True)
    which = f" ({', '.join(f'{code} {count}' for code, count in false_alarms.items())})" if false_alarms else ""
    summary = (
        f"**Caught: {caught_in_all} of {planted_in_all} planted faults ({caught_in_all / planted_in_all:.1%}). "
        f"Warned of: {sum(warned)} of {len(warned)} healthy models ({np.mean(warned):.1%}){which}.** "
        f"The seeds start at {first_seed}."
    )
    return f"{markdown(['Check', 'Faults planted', 'Caught'], rows)}\n\n{summary}"


def timed(function, spent):
    def measured(*arguments):
        started = time.process_time()
        result = function(*arguments)
        spent.append(time.process_time() - started)
        return result

    return measured


def cost(table, spec, repeats, folder):
    """The medians of the CPU seconds of a whole job, of its checks, and of its other findings."""
    stored, runs = direct.stored(table, folder), []
    for _ in range(repeats):
        spent = {"check": [], "add": []}
        results.discover = lambda package, name, spent=spent: [timed(f, spent[name]) for f in discover(package, name)]
        started = time.process_time()
        direct.package(direct.train(stored, target="y", **spec), folder)
        runs.append([time.process_time() - started, sum(spent["check"]), sum(spent["add"])])
    results.discover = discover
    return np.median(runs, axis=0)


def costs(quick, folder):
    random = np.random.default_rng(REPORTED_SEED)
    jobs = [
        ("ridge", curved, 400, 9),
        ("logistic", classes, 400, 9),
        ("random_forest", classes, 400, 3),
        ("ridge", curved, 20_000, 5),
        ("logistic", classes, 20_000, 5),
        ("lightgbm", classes, 20_000, 3),
        ("ridge", curved, 500_000, 1),
        ("logistic", classes, 500_000, 1),
    ]
    rows = []
    for estimator, make, count, repeats in jobs[:2] if quick else jobs:
        job, checks, findings = cost(make(random, count), {"estimator": estimator}, repeats, folder)
        shares = (f"{1000 * part:,.1f} ({part / job:.1%})" for part in (checks, findings))
        rows.append([f"`{estimator}`", f"{count:,}", f"{1000 * job:,.0f}", *shares])
        print(*rows[-1], flush=True)
    return markdown(
        ["Estimator", "Rows", "Job, CPU ms", "Checks, ms", "Intervals, coefficients and the like, ms"], rows
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--publish", action="store_true")
    parser.add_argument("--first-seed", type=int, default=REPORTED_SEED)
    options = parser.parse_args()
    logging.basicConfig()
    with TemporaryDirectory() as folder:
        publish(PAGE, "rates", rates(options.first_seed, options.quick, Path(folder)))
        publish(PAGE, "cost", costs(options.quick, Path(folder)))


if __name__ == "__main__":
    main()
