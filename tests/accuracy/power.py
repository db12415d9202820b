#!/usr/bin/env python3
"""Sets a GPU's predicted mean draw beside ML.ENERGY's measurements, which no fit of power uses.

Usage: tests/accuracy/power.py RACKCAST

Fails if the median error is over 12%.
"""

import csv
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

SHARED = Path(os.environ.get("RACKCAST_SHARED", Path(__file__).resolve().parents[3] / "shared"))
SKIPPED = 77


def main() -> int:
    table = SHARED / "measurements" / "serving" / "other-harnesses.csv"
    if not table.exists():
        print(f"skipped: {table} is absent")
        return SKIPPED
    command = [sys.argv[1], "validate", str(table), "--where", "source=ml-energy"]
    text = subprocess.check_output([*command, "--format", "csv"], text=True)
    errors: dict[str, list[float]] = defaultdict(list)
    for row in csv.DictReader(text.splitlines()):
        error = float(row["predicted_gpu_power_w"]) / float(row["gpu_power_w"]) - 1
        for group in ("All", row["cluster"], f"{row['cluster']} {row['model']} {row['precision']}"):
            errors[group].append(error)
    print(f"{'':40}{'Rows':>6}{'Median':>8}{'Mean':>8}{'Bias':>8}")
    for group, signed in sorted(errors.items()):
        sizes = [abs(error) for error in signed]
        print(
            f"{group:40}{len(sizes):6}{median(sizes):8.1%}{fmean(sizes):8.1%}{median(signed):+8.1%}"
        )
    return int(median(abs(error) for error in errors["All"]) > 0.12)


if __name__ == "__main__":
    sys.exit(main())
