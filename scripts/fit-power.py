#!/usr/bin/env python3
"""Fits each GPU's `draw` to tables of kernels' power, and prints it for the GPU's preset.

Usage: scripts/fit-power.py TABLE...   (CSV or CSV.gz, with `gpu`, `power_w` and `power_limit_w`)

The model is min(1, busy + memory x share of bandwidth + math x share of the peak rate). Large
kernels all reach much the same shares, so a joint fit cannot tell the terms apart. Each is therefore
taken from the rows that isolate it. `memory` is that of GEMMs alone: Blackwell's rows of decode
attention would give under 2 pJ a bit, which is less than HBM takes. It is their top decile, since
a board's meter lags behind a short loop: rows that move the same bytes a second read anywhere from
idle to 90% of the limit. Every other row is left out of a second fit, whose error on those is
printed.
"""

import csv
import gzip
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

RACKCAST = Path(__file__).resolve().parent.parent / "build" / "rackcast"
VALUE_BYTES = {"bf16": 2.0, "fp8": 1.0, "fp8_block": 1.0, "nvfp4": 0.5625}
PEAKS = {"bf16": "bf16", "fp8": "fp8", "fp8_block": "fp8", "nvfp4": "fp4"}


class Row(NamedTuple):
    op: str
    memory: float
    math: float
    draw: float
    is_cold: bool  # Its operands do not stay in L2, and nor do a server's.


class Chip:
    def __init__(self, name: str) -> None:
        shown = subprocess.check_output([RACKCAST, "show", "gpu", name, "--format", "json"])
        sheet = json.loads(shown)
        self.bandwidth = float(sheet["memory_bandwidth"].split()[0]) * 1e12
        self.peaks = {kind: float(rate.split()[0]) * 1e12 for kind, rate in sheet["peak"].items()}
        self.l2 = float(sheet["l2"].split()[0]) * 2**20


def row_of(cells: dict[str, str], chip: Chip) -> Row | None:
    if cells["op"] == "gemm":
        m, n, k = (float(cells[side]) for side in "mnk")
        moved = (n + m) * k * VALUE_BYTES[cells["dtype"]] + 2 * m * n
        math = 2 * m * n * k / chip.peaks[PEAKS[cells["dtype"]]]
    elif cells["op"] == "attention_decode":
        length = min(float(cells["length"]), float(cells.get("window") or 0) or float("inf"))
        values = 2 * float(cells["batch"]) * length * float(cells["head_dim"])
        moved = values * float(cells["kv_heads"]) * VALUE_BYTES[cells["kv_dtype"]]
        math = 2 * values * float(cells["heads"]) / chip.peaks["bf16"]
    else:
        return None
    seconds = float(cells["latency_us"]) * 1e-6
    draw = float(cells["power_w"]) / float(cells["power_limit_w"])
    is_cold = moved > chip.l2 or cells.get("cold_weights") == "true"
    return Row(cells["op"], moved / chip.bandwidth / seconds, math / seconds, draw, is_cold)


def predicted(fit: dict[str, float], row: Row) -> float:
    return min(1, fit["busy"] + fit["memory"] * row.memory + fit["math"] * row.math)


def fitted(rows: list[Row]) -> dict[str, float]:
    busy = statistics.median(row.draw for row in rows if row.memory < 0.05 and row.math < 0.02)
    fit = {"busy": busy, "memory": 0.0, "math": 0.0}
    products = [row for row in rows if row.is_cold and row.op == "gemm"]
    streaming = [row for row in products if row.memory > 0.6 and row.math < 0.1]
    computing = [row for row in products if row.math > 0.1]

    def loss(math: float) -> float:
        return sum(abs(predicted(fit | {"math": math}, row) - row.draw) for row in computing)

    for _ in range(3):
        each = [(row.draw - busy - fit["math"] * row.math) / row.memory for row in streaming]
        fit["memory"] = statistics.quantiles(each, n=10)[-1]
        fit["math"] = min((step / 100 for step in range(200)), key=loss)
    return fit


def main() -> None:
    tables: dict[str, list[dict[str, str]]] = defaultdict(list)
    for path in sys.argv[1:]:
        with gzip.open(path, "rt") if path.endswith(".gz") else open(path) as file:
            for cells in csv.DictReader(file):
                tables[cells["gpu"]].append(cells)
    for gpu, table in sorted(tables.items()):
        chip = Chip(gpu)
        idle = min(float(cells["power_w"]) / float(cells["power_limit_w"]) for cells in table)
        rows = [row for cells in table if (row := row_of(cells, chip))]
        terms = ", ".join(f"{key}: {value:.2f}" for key, value in fitted(rows).items())
        half = fitted(rows[::2])
        errors = [abs(predicted(half, row) / row.draw - 1) for row in rows[1::2] if row.is_cold]
        print(
            f"{gpu}: draw: {{idle: {idle:.2f}, {terms}}}  # On {len(errors)} unseen rows the "
            f"median error is {statistics.median(errors):.0%} and the mean "
            f"{statistics.fmean(errors):.0%}."
        )


if __name__ == "__main__":
    main()
