#!/usr/bin/env python3
"""Scores rackcast on the public runs of coding agents, and fails where it misses its bounds.

Usage: tests/accuracy/agents.py RACKCAST [--held-out FOLDER]

No fit sees these runs, but the shipped timing has seen their models in other benchmarks. With
--held-out, each model is predicted by a fit without any of its runs, which takes ten minutes.
"""

import argparse
import csv
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Row = dict[str, str]

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("RACKCAST_SHARED", HERE.parents[2] / "shared"))
SERVING = SHARED / "measurements" / "serving"
RUNS = SERVING / "agent-runs.csv"
REQUESTS = SERVING / "agent-requests.csv.gz"
SKIPPED = 77
BOUNDS_PCT = {"ttft_ms": 30, "tpot_ms": 15}
# A run whose median TTFT is above this has thrashed.
THRASHED_MS = 5000


def ask(*command: str | Path) -> Any:
    done = subprocess.run([*command, "--format", "json"], check=True, capture_output=True)
    return json.loads(done.stdout)


def has_thrashed(run: Row) -> bool:
    return float(run["ttft_p50_ms"]) >= THRASHED_MS


def fit_without(rackcast: str, model: str, folder: Path) -> Path:
    profile = folder / f"without-{model}.yaml"
    if not profile.exists():
        tables = [SERVING / "inferencex.csv", SERVING / "other-harnesses.csv"]
        kept = ["--where", "source!=dstack", "--where", f"model!={model}"]
        ask(rackcast, "fit", *tables, *kept, "--from-priors", "-o", profile)
    return profile


def later_turn_errors(rackcast: str, runs: list[Row], scenario: Path) -> dict[str, list[float]]:
    """Of each run's median, in percent."""
    scored = {f"{REQUESTS.name}, run {run['run']}" for run in runs if not has_thrashed(run)}
    rows = ask(rackcast, "validate", RUNS, REQUESTS, "--scenario", scenario)["requests"]
    return {
        metric: [
            row["error_pct"]
            for row in rows
            if row["file"] in scored and row["metric"] == f"later turns' {metric} p50"
        ]
        for metric in BOUNDS_PCT
    }


def write_conversations(runs: list[Row], path: Path) -> None:
    """The main sessions of the runs that did not thrash, so that nothing comes from the others."""
    sound = {run["run"] for run in runs if not has_thrashed(run)}
    with gzip.open(REQUESTS, "rt") as source, path.open("w") as target:
        columns = ["arrival_s", "session", "input_tokens", "output_tokens", "e2e_ms"]
        writer = csv.DictWriter(target, columns, extrasaction="ignore")
        writer.writeheader()
        for row in csv.DictReader(source):
            if row["run"] in sound and row["agent_depth"] == "0":
                writer.writerow(row | {"session": f"{row['run']}-{row['session']}"})


def predicts_thrashing(rackcast: str, run: Row, base: dict[str, str], trace: Path) -> bool:
    limits = ("kv_capacity_tokens", "max_batch_size", "max_batch_tokens")
    scenario = base | {
        "model": run["model"],
        "precision": {"weights": run["precision"], "kv": run["kv_dtype"] or "bf16"},
        "cluster": run["cluster"],
        "engine": {"preset": run["engine"]} | {key: int(run[key]) for key in limits},
        "deployment": {"tp": int(run["tp"])},
        "workload": {"trace": str(trace), "concurrency": int(run["users"]), "duration": "30 min"},
    }
    path = trace.with_suffix(".json")
    path.write_text(json.dumps(scenario))
    return bool(ask(rackcast, "run", path)["ttft_ms"]["p50"] >= THRASHED_MS)


def thrash_steps(rackcast: str, runs: list[Row], base: dict[str, str], trace: Path) -> list[int]:
    """For each series without offload that thrashes, by how many steps the prediction is late."""
    series: dict[tuple[str, str], dict[int, Row]] = defaultdict(dict)
    for run in runs:
        if run["offload"] == "none":
            series[run["precision"], run["tp"]][int(run["users"])] = run
    offsets = []
    for (precision, tp), by_users in series.items():
        steps = [by_users[users] for users in sorted(by_users)]
        measured = [has_thrashed(run) for run in steps]
        if not any(measured):
            continue
        predicted = [predicts_thrashing(rackcast, run, base, trace) for run in steps] + [True]
        names = [run["users"] for run in steps] + ["more"]
        real, found = measured.index(True), predicted.index(True)
        print(f"  {precision} at tp {tp} thrashes at {names[real]} users; predicted {names[found]}")
        offsets.append(found - real)
    return offsets


def summary(errors: dict[str, list[float]]) -> dict[str, float]:
    return {name: statistics.median(map(abs, found)) for name, found in errors.items()}


def report(name: str, errors: dict[str, list[float]]) -> None:
    figures = [
        f"{metric} {median:.1f}% (worst {max(errors[metric], key=abs):+.0f}%)"
        for metric, median in summary(errors).items()
    ]
    print(f"{name}, {len(errors['ttft_ms'])} runs: {', '.join(figures)}")


def score(rackcast: str, held_out: Path | None, work: Path) -> bool:
    with RUNS.open() as file:
        runs = list(csv.DictReader(file))
    trace = work / "conversations.csv"
    write_conversations(runs, trace)
    errors: dict[str, list[float]] = defaultdict(list)
    offsets = []
    for model in dict.fromkeys(run["model"] for run in runs):
        base = {"profile": str(fit_without(rackcast, model, held_out))} if held_out else {}
        scenario = work / "base.json"
        scenario.write_text(json.dumps(base | {"seed": 1}))
        own = [run for run in runs if run["model"] == model]
        found = later_turn_errors(rackcast, own, scenario)
        report(model, found)
        for metric, values in found.items():
            errors[metric] += values
        offsets += thrash_steps(rackcast, own, base, trace)
    report("all", errors)
    is_near = all(median <= BOUNDS_PCT[metric] for metric, median in summary(errors).items())
    return is_near and max(map(abs, offsets)) <= 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rackcast")
    parser.add_argument("--held-out", type=Path, help="a folder for the fitted profiles")
    options = parser.parse_args()
    if not REQUESTS.is_file():
        print(f"skipped: {REQUESTS} is absent")
        return SKIPPED
    held_out = options.held_out.resolve() if options.held_out else None
    if held_out:
        held_out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        return int(not score(options.rackcast, held_out, Path(work)))


if __name__ == "__main__":
    sys.exit(main())
