#!/usr/bin/env python3
"""Fails if the shipped profiles predict the public serving runs worse than is recorded.

Usage: tests/accuracy/serving.py RACKCAST [--record]

The shipped engine timing has seen most of these runs, so their figures here only guard against
change; held_out.py has the cross-validated ones. No fit has seen dstack's, lab or open-loop runs.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RECORD = HERE / "recorded.json"
SCENARIOS = HERE.parents[1] / "scenarios" / "published"
SHARED = Path(os.environ.get("RACKCAST_SHARED", HERE.parents[2] / "shared"))
SKIPPED = 77
# In points of error. Another mathematics library can move a request into another batch.
SLACK = 0.3
TABLES = {
    "inferencex": ["inferencex.csv"],
    "other harnesses": ["other-harnesses.csv", "--where", "source!=dstack"],
    "dstack": ["other-harnesses.csv", "--where", "source=dstack"],
    "lab": ["closed-loop.csv", "--where", "source=lab"],
}


def validate(rackcast: str, file: Path, *options: str) -> Any:
    command = [rackcast, "validate", str(file), *options, "--format", "json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def errors(rackcast: str, serving: Path) -> Iterator[tuple[str, float]]:
    for name, (table, *options) in TABLES.items():
        for group in validate(rackcast, serving / table, *options)["serving"]:
            *source, by = group["by"].split()
            if by != "all":
                continue
            label = " ".join(source) or name
            yield f"{label}: rows without a prediction", group["rows"] - group["predicted"]
            for figure in ("tpot_mean", "tpot_median", "ttft_mean", "ttft_median"):
                if (error := group.get(f"{figure}_pct")) is not None:
                    yield f"{label}: {figure}", error
    for file in sorted((serving / "open-loop").iterdir()):
        summary = validate(rackcast, file, "--scenario", str(SCENARIOS / f"{file.stem}.yaml"))
        for row in summary.get("requests", []):
            yield f"{file.stem}: {row['metric']}", abs(row["error_pct"])
        for group in summary.get("serving", [])[:1]:
            yield f"{file.stem}: e2e_mean", group["e2e_mean_pct"]


def main() -> int:
    serving = SHARED / "measurements" / "serving"
    if not serving.is_dir():
        print(f"skipped: {serving} is absent")
        return SKIPPED
    found = dict(errors(sys.argv[1], serving))
    if "--record" in sys.argv:
        RECORD.write_text(json.dumps(found, indent=2) + "\n")
    worse = False
    for name, recorded in json.loads(RECORD.read_text()).items():
        failed = found[name] > recorded + SLACK
        print(f"{name:60}{found[name]:7}{f'  WORSE than {recorded}' if failed else ''}")
        worse = worse or failed
    return int(worse)


if __name__ == "__main__":
    sys.exit(main())
