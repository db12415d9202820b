#!/usr/bin/env python3
"""Prints predicted beside published figures on parallelism, and fails if one is past its bound.

Usage: tests/accuracy/published.py RACKCAST
"""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SCENARIOS = ROOT / "scenarios" / "published"
SHARED = Path(os.environ.get("RACKCAST_SHARED", ROOT.parent / "shared"))
SKIPPED = 77
K = 1024
# Figures that miss their bound, with the error that they must not pass; see docs/accuracy.md.
KNOWN_MISSES = {"Llama 405B, 128K: speed-up of tp 16 x cp 1 over tp 8": 0.17}


@dataclass
class Figure:
    """`bound` is None for a figure that is only reported."""

    name: str
    published: float
    predicted: float
    bound: float | None

    @property
    def error(self) -> float:
        return self.predicted / self.published - 1

    @property
    def misses(self) -> bool:
        return self.bound is not None and abs(self.error) > self.bound


class Comparison:
    def __init__(self, rackcast: str, table: Path) -> None:
        self.rackcast = rackcast
        with table.open(newline="") as file:
            self.rows = list(csv.DictReader(file))

    def published(self, **cells: object) -> float:
        """The first row with these cells."""
        wanted = {name: str(value) for name, value in cells.items()}
        return float(next(r for r in self.rows if wanted.items() <= r.items())["value"])

    def run(self, scenario: str, *settings: str) -> Any:
        command = [self.rackcast, "run", str(SCENARIOS / f"{scenario}.yaml"), "--format", "json"]
        command += [word for setting in settings for word in ("--set", setting)]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    def ttft(self, scenario: str, *settings: str) -> float:
        return float(self.run(scenario, *settings)["ttft_ms"]["mean"])

    def ring(self) -> Iterator[Figure]:
        def both(length: int, tp: int, cp: int) -> tuple[float, float]:
            layout = (f"deployment.tp={tp}", f"deployment.cp={cp}")
            return (
                self.published(group="cp", metric="ttft", input_len=f"{length}K", tp=tp, cp=cp),
                self.ttft("ring-prefill", f"workload.input_tokens={length * K}", *layout),
            )

        cases = [(8, 8, 2), (32, 8, 2), (128, 8, 2), (128, 8, 4), (128, 16, 1), (128, 32, 1)]
        for length, tp, cp in cases:
            base, split = both(length, 8, 1), both(length, tp, cp)
            name = f"Llama 405B, {length}K: speed-up of tp {tp} x cp {cp} over tp 8"
            yield Figure(name, base[0] / split[0], base[1] / split[1], 0.15)
        published, predicted = both(128, 8, 1)
        yield Figure("Llama 405B, 128K, tp 8: TTFT, s", published / 1e3, predicted / 1e3, None)

    def ring_switch(self) -> Figure:
        """The smallest of the paper's cache-miss shares at which passing KV is no slower."""
        total = 128_000
        cached = [int(r["cached_len"]) for r in self.rows if r["notes"].startswith("Table 4")]
        shares = sorted({total - count for count in cached})

        def measured(fresh: int, kind: str) -> float:
            return self.published(cached_len=total - fresh, cp_kind=f"ring pass-{kind}")

        def simulated(fresh: int, kind: str) -> float:
            load = (f"workload.input_tokens={total}", f"workload.cached_tokens={total - fresh}")
            return self.ttft("ring-prefill", "deployment.cp=4", f"engine.ring_passes={kind}", *load)

        published = next(n for n in shares if measured(n, "KV") <= measured(n, "Q") * 1.005)
        predicted = next(n for n in shares if simulated(n, "kv") <= simulated(n, "queries") * 1.005)
        name = "Llama 405B, cp 4: cache-miss % from which passing KV is level or ahead"
        return Figure(name, 100 * published / total, 100 * predicted / total, 0.5)

    def pipeline(self) -> Iterator[Figure]:
        unsplit = ("deployment.pp=1", "engine.dynamic_chunking=0")
        larger = "cluster.gpu={preset: h20, memory: 141 GB}"
        for scenario, model, pp, base in [
            ("pipeline-qwen3", "Qwen3-235B-A22B-FP8", 8, unsplit),
            ("pipeline-deepseek", "DeepSeek-V3.1", 4, (*unsplit, larger)),
        ]:
            alone, split = (
                self.published(model=model, metric="ttft", input_len="128K", pp=n) for n in (1, pp)
            )
            predicted = self.ttft(scenario, *base)
            name = f"{model} on H20, 128K"
            gain = predicted / self.ttft(scenario)
            yield Figure(f"{name}: TTFT speed-up at pp {pp}", alone / split, gain, 0.15)
            yield Figure(f"{name}, pp 1: TTFT, s", alone, predicted / 1e3, None)
        short, long = (
            self.published(model="Qwen3-235B-A22B-FP8", metric="ttft", input_len=n, pp=8)
            for n in ("128K", "256K")
        )
        ratio = self.ttft("pipeline-qwen3", f"workload.input_tokens={256 * K}")
        ratio /= self.ttft("pipeline-qwen3")
        yield Figure("Qwen3-235B-A22B-FP8, pp 8: TTFT at 256K over 128K", long / short, ratio, 0.15)

    def wide_experts(self) -> Iterator[Figure]:
        for label, length in [("1K", K), ("2K", 2 * K), ("4096", 4 * K)]:
            # Each length gets 64 full steps, so that the start of the run does not count.
            requests = f"workload.requests={64 * 32 * 16 * K // length}"
            result = self.run("wide-ep-prefill", f"workload.input_tokens={length}", requests)
            yield Figure(
                f"DeepSeek-V3 prefill, ep 32, {length // K}K: tokens/s a node",
                self.published(group="wide_ep", ep=32, input_len=label),
                result["throughput"]["input_tokens_per_s"] / result["nodes"],
                0.2,
            )
        result = self.run("wide-ep-decode")
        yield Figure(
            "DeepSeek-V3 decode, ep 72: tokens/s a node",
            self.published(group="wide_ep", ep=72, metric="output_throughput"),
            result["throughput"]["output_tokens_per_s"] / result["nodes"],
            0.2,
        )


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def main() -> int:
    table = SHARED / "measurements" / "serving" / "published.csv"
    if not table.exists():
        print(f"skipped: {table} is absent")
        return SKIPPED
    compare = Comparison(sys.argv[1], table)
    figures = [*compare.ring(), compare.ring_switch(), *compare.pipeline(), *compare.wide_experts()]
    print("| Figure | Published | Predicted | Error | Bound |\n|---|--:|--:|--:|--:|")
    for f in figures:
        bound = "" if f.bound is None else f"{f.bound:.0%}{', missed' if f.misses else ''}"
        cells = [f.name, shown(f.published), shown(f.predicted), f"{f.error:+.0%}", bound]
        print(f"| {' | '.join(cells)} |")
    return int(any(f.misses and abs(f.error) > KNOWN_MISSES.get(f.name, 0) for f in figures))


if __name__ == "__main__":
    sys.exit(main())
