#!/usr/bin/env python3
"""Measures how well three of a deployment's own runs predict its others.

Usage: tests/accuracy/own_runs.py RACKCAST FOLDER

A series is the runs in inferencex.csv that differ only in their load, if it has five or more loads.
Each is fitted to its lightest, middle and heaviest run, and the TPOT of the others is predicted.
The fit starts from timing that has seen neither the series nor any other run of its model, layout
and engine on its GPU. FOLDER keeps that timing, which takes minutes to fit, and every prediction.
"""

import csv
import io
import json
import statistics
import subprocess
import sys
import zlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from held_out import SERVING, read

Row = dict[str, str]
DEPLOYMENT = ["model", "cluster", "engine", "tp", "dp", "ep"]
SERIES = [
    *DEPLOYMENT,
    *["source", "date", "precision", "kv_dtype", "engine_version", "replicas", "draft_tokens"],
    *["prefill_replicas", "prefill_tp", "prefill_dp", "prefill_ep"],
    *["input_tokens", "output_tokens"],
]
FOLDS = 2
LEAST_LOADS = 5


def rows_from(*command: str | Path) -> list[Row]:
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return list(csv.DictReader(io.StringIO(output)))


def write(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def fold_of(row: Row) -> int:
    return zlib.crc32(" ".join(row[key] for key in DEPLOYMENT).encode()) % FOLDS


def scenario_with(profile: Path) -> Path:
    path = profile.with_suffix(".scenario.json")
    path.write_text(json.dumps({"profile": profile.name}))
    return path


def fit_unseen_timing(rackcast: str, folder: Path) -> None:
    rows = read(SERVING / "inferencex.csv")
    for fold in range(FOLDS):
        profile = folder / f"without-{fold}.yaml"
        if not profile.exists():
            others = [row for row in rows if fold_of(row) != fold]
            table = write(profile.with_suffix(".csv"), others)
            rows_from(rackcast, "fit", table, "--from-priors", "-o", profile, "--format", "csv")
        scenario_with(profile)


def read_series() -> list[list[Row]]:
    found: dict[tuple[str, ...], dict[int, Row]] = defaultdict(dict)
    for row in read(SERVING / "inferencex.csv"):
        if row["tpot_ms"]:
            found[tuple(row[key] for key in SERIES)][int(row["concurrency"])] = row
    whole = [loads for loads in found.values() if len(loads) >= LEAST_LOADS]
    return [[loads[load] for load in sorted(loads)] for loads in whole]


def predict_others(rackcast: str, folder: Path, number: int, runs: list[Row]) -> list[Row] | None:
    """None for a series that cannot be simulated."""
    chosen = [runs[0], runs[len(runs) // 2], runs[-1]]
    profile = folder / f"{number}.yaml"
    start = folder / f"without-{fold_of(runs[0])}.scenario.json"
    table = write(folder / f"{number}.csv", chosen)
    fit: list[str | Path] = [rackcast, "fit", table, "--scenario", start, "-o", profile]
    if subprocess.run(fit, check=False, capture_output=True).returncode != 0:
        return None
    write(table, [run for run in runs if run not in chosen])
    scenario = scenario_with(profile)
    return rows_from(rackcast, "validate", table, "--scenario", scenario, "--format", "csv")


def report(name: str, rows: list[Row]) -> None:
    errors = [100 * abs(float(r["predicted_tpot_ms"]) / float(r["tpot_ms"]) - 1) for r in rows]
    print(
        f"{name:16}{len(errors):5} runs, mean {statistics.mean(errors):.2f}%, "
        f"median {statistics.median(errors):.2f}%, worst {max(errors):.0f}%"
    )


def main() -> None:
    rackcast, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    fit_unseen_timing(rackcast, folder)
    series = read_series()
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda s: predict_others(rackcast, folder, *s), enumerate(series)))
    others = [row for answer in answers for row in answer or []]
    rows = [row for row in others if row["status"] == "ok"]
    write(folder / "predictions.csv", rows)
    print(f"{len(series)} series, of which {answers.count(None)} cannot be simulated")
    print(f"{len(others) - len(rows)} runs of the others have no prediction")
    report("all", rows)
    for cluster in sorted({row["cluster"] for row in rows}):
        report(cluster, [row for row in rows if row["cluster"] == cluster])


if __name__ == "__main__":
    main()
