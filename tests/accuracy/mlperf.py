#!/usr/bin/env python3
"""Sets `rackcast size` beside MLPerf Inference's Server and Interactive results.

Usage: tests/accuracy/mlperf.py RACKCAST

Each question is the load of four of the median submission's eight-GPU servers, under MLPerf's
limits. The ratio is the most tokens a second for each GPU that `size` finds, over that median.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict

from serving import SHARED

SERVING = SHARED / "measurements" / "serving"
GPUS_ASKED = 32
# The results give no set-up. These are the engines and formats of the vendors' own submissions.
SYSTEMS = {
    "NVIDIA H100-SXM-80GB": ("hgx-h100", "trtllm", "fp8"),
    "NVIDIA H200-SXM-141GB": ("hgx-h200", "trtllm", "fp8"),
    "NVIDIA B200-SXM-180GB": ("hgx-b200", "trtllm", "nvfp4"),
    "NVIDIA GB200": ("gb200-nvl72", "trtllm", "nvfp4"),
    "AMD Instinct MI300X 192GB HBM3": ("oam-mi300x", "vllm", "fp8"),
    "AMD Instinct MI325X 256GB HBM3e": ("oam-mi325x", "vllm", "fp8"),
}
# The model, its name among the SLO presets, and the file of its lengths.
BENCHMARKS = {
    "llama2-70b-99": (str(SERVING / "models/llama-2-70b.json"), "llama-2-70b", "llama2-70b-99"),
    "llama3.1-405b": ("llama-3.1-405b", "llama-3.1-405b", "llama3-1-405b"),
}


def rates_per_gpu() -> dict[tuple[str, str, str], list[float]]:
    rates = defaultdict(list)
    with (SERVING / "mlperf-server.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["accelerator"] in SYSTEMS and row["benchmark"] in BENCHMARKS:
                gpus = int(row["gpus_per_node"]) * int(row["nodes"])
                key = row["benchmark"], row["scenario"], row["accelerator"]
                rates[key].append(float(row["output_tokens_per_s"]) / gpus)
    return rates


def question(benchmark: str, scenario: str, accelerator: str, rate: float) -> dict[str, object]:
    model, slo, lengths = BENCHMARKS[benchmark]
    cluster, engine, weights = SYSTEMS[accelerator]
    trace = SERVING / f"mlperf-lengths-{lengths}.csv"
    with trace.open(newline="") as file:
        reply = statistics.mean(int(row["output_length"]) for row in csv.DictReader(file))
    return {
        "model": model,
        "precision": {"weights": weights, "kv": "fp8"},
        "engine": engine,
        "candidates": [cluster],
        "workload": {"trace": str(trace), "rate": GPUS_ASKED * rate / reply, "sampling": "greedy"},
        "slo": f"mlperf-{slo}-{scenario.lower()}",
        "sizing": {"pools": 1},
    }


def main() -> None:
    ratios = []
    for key, rates in sorted(rates_per_gpu().items()):
        measured = statistics.median(rates)
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(question(*key, measured), file)
            file.flush()
            command = [sys.argv[1], "size", file.name, "--format", "json"]
            answer = json.loads(subprocess.run(command, check=False, capture_output=True).stdout)
        sized = answer["candidates"][0]
        line = f"{' '.join(key):60}{len(rates):3} results, {measured:8.1f} a GPU"
        if "max_load" not in sized:
            print(f"{line}: {answer['summary']}")
            continue
        ratios.append(sized["max_load"]["output_tokens_per_s"] / sized["gpus"] / measured)
        print(f"{line}; ratio {ratios[-1]:.2f} on {sized['gpus']} GPUs", flush=True)
    print(f"median ratio {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
