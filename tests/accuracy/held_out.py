#!/usr/bin/env python3
"""Prints the cross-validated errors of docs/accuracy.md.

Usage: tests/accuracy/held_out.py RACKCAST PREDICTIONS [PEER]

PREDICTIONS is a CSV file, which is written if it is absent. PEER holds another simulator's answers:
the columns file, row (counted from 1), peer_tpot_ms and peer_ttft_ms.
"""

import csv
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path

from serving import SHARED

Row = dict[str, str]
SERVING = SHARED / "measurements" / "serving"
TABLES = ["inferencex.csv", "other-harnesses.csv"]
MEANS = ("tpot_ms", "ttft_ms")
TAILS = ("tpot_p99_ms", "ttft_p99_ms")
# What tells one run of the tables from another.
RUN = ["source", "date", "cluster", "engine", "concurrency", *MEANS]


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def cross_validate(rackcast: str, path: Path) -> None:
    command = [rackcast, "validate", *(str(SERVING / table) for table in TABLES), "--format", "csv"]
    command += ["--where", "source!=dstack", "--holdout", "deployment,model,gpu,source"]
    path.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def errors(rows: list[Row], metric: str, by: str = "predicted_") -> list[float]:
    return [100 * abs(float(r[by + metric]) / float(r[metric]) - 1) for r in rows if r[metric]]


def in_band(row: Row, metric: str) -> bool:
    low, high = (float(row[f"predicted_{metric}_{end}"]) for end in ("low", "high"))
    return low <= float(row[metric]) <= high


def report(name: str, rows: list[Row], metrics: tuple[str, str] = MEANS) -> None:
    rows = [row for row in rows if any(row[metric] for metric in metrics)]
    line = f"{name:34}{len(rows):6}"
    for metric in metrics:
        found = errors(rows, metric)
        if not found:
            line += " " * 21
            continue
        held = statistics.mean(in_band(row, metric) for row in rows if row[metric])
        line += f"{statistics.mean(found):7.1f}{statistics.median(found):7.1f}{100 * held:7.0f}"
    print(line)


def report_by(rows: list[Row], name_of: Callable[[Row], str]) -> None:
    for name in sorted({name_of(row) for row in rows}):
        report(name, [row for row in rows if name_of(row) == name])
    print()


def kind_of(row: Row) -> str:
    if row["draft_tokens"]:
        return "with drafts"
    return "AMD" if row["cluster"].startswith("oam") else "NVIDIA"


def compare(ours: list[Row], peer: list[Row], table: str) -> None:
    by_run = {tuple(row[key] for key in RUN): row for row in ours}
    stated = read(SERVING / table)
    both = []
    for answer in (row for row in peer if row["file"] == table and row["peer_tpot_ms"]):
        run = stated[int(answer["row"]) - 1]
        if own := by_run.get(tuple(run[key] for key in RUN)):
            both.append(own | answer)
    print(f"{table}: mean and median errors, ours and then the peer's, of TPOT and then of TTFT")
    for engine in ["all", *sorted({row["engine"] for row in both})]:
        rows = [row for row in both if engine in ("all", row["engine"])]
        lists = [errors(rows, metric, by) for metric in MEANS for by in ("predicted_", "peer_")]
        figures = [f"{statistics.mean(e):8.1f}{statistics.median(e):6.1f}" for e in lists if e]
        print(f"  {engine:10}{len(rows):6}{''.join(figures)}")


def main() -> None:
    path = Path(sys.argv[2])
    if not path.exists():
        cross_validate(sys.argv[1], path)
    everything = read(path)
    refused = [r["model"] for r in everything if r["held_out"] == "model" and r["status"] != "ok"]
    print(f"runs without a prediction, by model: {dict(Counter(refused))}")
    rows = [row for row in everything if row["status"] == "ok"]
    main_rows = [row for row in rows if not row["dataset"]]
    by_deployment = [row for row in main_rows if row["held_out"] == "deployment"]
    others = [row for row in rows if row["dataset"] and row["held_out"] == "source"]
    print(f"{'':34}  runs   TPOT mean, median, % in band; the same of TTFT")
    report_by(main_rows, lambda row: f"{row['held_out']} left out: {kind_of(row)}")
    report("p99s", by_deployment, TAILS)
    report("other harnesses", others)
    report_by(others, itemgetter("source"))
    report_by(by_deployment, lambda row: "two pools" if row["prefill_tp"] else "one pool")
    for column in ("engine", "model", "cluster"):
        report_by(by_deployment, itemgetter(column))
    by_model = [row for row in main_rows if row["held_out"] == "model"]
    report_by(by_model, lambda row: f"{row['model']} left out")
    if len(sys.argv) > 3:
        peer = read(Path(sys.argv[3]))
        compare(by_deployment, peer, TABLES[0])
        compare(others, peer, TABLES[1])


if __name__ == "__main__":
    main()
