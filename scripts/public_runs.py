#!/usr/bin/env python3
"""Adds to a table of the public serving runs the settings that it has no column for.

Usage: scripts/public_runs.py RACKCAST TABLE > stated.csv

rackcast assumes nothing of a row beyond the engine's defaults. These runs were tuned, so what is
assumed of them is written here, and goes into the table as columns before it is fitted or scored.
"""

import csv
import io
import subprocess
import sys
import tempfile
from pathlib import Path

Row = dict[str, str]

# The release of a run with neither a version nor a date.
UNDATED = {"vllm": "0.19", "sglang": "0.5.10", "trtllm": "1.2"}
# What a run had whose model does not fit in the usual share of memory.
HIGHEST_MEMORY_FRACTION = "0.97"


def assumed(row: Row) -> Row:
    """From the benchmarks' launch scripts and notes, but for the KV type, which fits them best."""
    engine = row["engine"]
    settings = {"prefix_caching": "false"}  # The prompts are random, and a cache takes state slots.
    if not row["date"] and not row["engine_version"].lstrip("v")[:1].isdigit():
        settings["engine_version"] = UNDATED.get(engine, "")
    if engine == "vllm":
        settings["overlap_scheduling"] = "true"
    if engine == "sglang":
        settings["memory_fraction"] = "0.88"
    if not row["prefill_tp"]:
        return settings | ({"dp_balancing": "true"} if engine == "trtllm" else {})

    settings["decode_cuda_graph_tokens"] = "2048"
    if not row["precision"].endswith("16"):
        settings["kv_dtype"] = "fp8"
    if engine == "trtllm":  # Behind Dynamo's default router.
        settings["router"] = "round_robin"
        if not row["max_batch_tokens"]:
            settings["prefill_max_batch_tokens"] = "16384"
    return settings


def stated(row: Row) -> Row:
    row = row | {key: value for key, value in assumed(row).items() if not row.get(key)}
    # SGLang's all-to-all back ends spread the experts over all ranks, whatever the flags say.
    if row["engine"] == "sglang" and row["prefill_tp"] and row["ep"] == "1" and int(row["dp"]) > 8:
        row["ep"] = row["dp"]
    return row


def as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    columns = list({column: None for row in rows for column in row})
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def statuses(rackcast: str, rows: list[Row]) -> list[str]:
    """One request of each run is enough to learn whether its model fits."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "runs.csv"
        path.write_text(as_csv([row | {"concurrency": "1", "requests": "1"} for row in rows]))
        command = [rackcast, "validate", str(path), "--format", "csv"]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [row["status"] for row in csv.DictReader(io.StringIO(output))]


def main() -> None:
    rackcast, table = sys.argv[1:]
    with open(table, newline="") as file:
        rows = [stated(row) for row in csv.DictReader(file)]
    for row, status in zip(rows, statuses(rackcast, rows), strict=True):
        if "does not fit" in status:
            row["memory_fraction"] = HIGHEST_MEMORY_FRACTION
    sys.stdout.write(as_csv(rows))


if __name__ == "__main__":
    main()
