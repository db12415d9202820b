#!/usr/bin/env python3
"""Times rackcast beside NVIDIA's AISimulate and AIConfigurator, whole process, on the same work.

RACKCAST_PEERS names a virtual environment, outside the checkout, that holds the peers:

    python3 -m venv ~/peers
    ~/peers/bin/pip install --only-binary aisimulate aisimulate aiconfigurator

Every program runs on one core, under `unshare -rn`, which leaves it no network. Ratios are the
peer's figure over rackcast's. They include start-up, which `--requests 1` shows alone.
"""

import argparse
import csv
import itertools
import json
import math
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("RACKCAST_SHARED", ROOT.parent / "shared"))
HASH_BLOCK_TOKENS = 512
CONTEXT_TOKENS = 131_072
RACKCAST_RUNS = 5
# AISimulate fetches any model that it does not ship, whatever HF_HUB_OFFLINE says.
WITHOUT_NETWORK = ["unshare", "-rn"]


class CannotRunError(Exception):
    pass


@dataclass
class Timing:
    cpu_s: float
    wall_s: float
    peak_mb: float
    output: str


@dataclass
class Case:
    title: str
    ours: list[str]
    peer: str
    peer_arguments: list[str]
    # What each program's output says was done, to show that both did the work.
    our_work: Callable[[str], str]
    peer_work: Callable[[str], str]


@dataclass
class Server:
    """Llama-3.1-70B in bf16 under vLLM's scheduler, at tp 4."""

    gpu: str
    replicas: int
    batch_tokens: int
    sequences: int
    prefix_caching: bool
    block_tokens: int


def measure(command: list[str], folder: Path) -> Timing:
    """GNU time reads the peak memory: a child of this process would inherit Python's."""
    peak = folder / "peak.txt"
    before = children_cpu_s()
    start = time.perf_counter()
    done = subprocess.run(
        [*WITHOUT_NETWORK, "time", "--format=%M", f"--output={peak}", *command],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    wall_s = time.perf_counter() - start
    if done.returncode != 0:
        last_words = (done.stderr.strip() or done.stdout.strip()).splitlines()[-1:]
        raise CannotRunError(f"it ended with status {done.returncode}: {' '.join(last_words)}")
    return Timing(
        children_cpu_s() - before, wall_s, int(peak.read_text()) * 1024 / 1e6, done.stdout
    )


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median_of(runs: int, command: list[str], folder: Path) -> Timing:
    timings = [measure(command, folder) for _ in range(runs)]
    return Timing(
        statistics.median(timing.cpu_s for timing in timings),
        statistics.median(timing.wall_s for timing in timings),
        max(timing.peak_mb for timing in timings),
        timings[0].output,
    )


def first_lines(source: Path, count: int | None, folder: Path) -> Path:
    if not source.is_file():
        raise CannotRunError(f"there is no {source}")
    with source.open() as lines:
        (folder / source.name).write_text("".join(itertools.islice(lines, count)))
    return folder / source.name


def azure_as_mooncake(trace: Path) -> Path:
    """The same requests in a layout that AISimulate reads, with no two sharing a block."""
    with trace.open() as lines:
        rows = list(csv.DictReader(lines))
    # Python before 3.11 reads at most six decimals of a second.
    times = [datetime.fromisoformat(row["TIMESTAMP"][:26]) for row in rows]
    blocks = itertools.count()
    converted = trace.with_suffix(".jsonl")
    with converted.open("w") as out:
        for row, arrival in zip(rows, times, strict=True):
            prompt = int(row["ContextTokens"])
            request = {
                "timestamp": (arrival - times[0]).total_seconds() * 1000,
                "input_length": prompt,
                "output_length": int(row["GeneratedTokens"]),
                "hash_ids": list(itertools.islice(blocks, math.ceil(prompt / HASH_BLOCK_TOKENS))),
            }
            print(json.dumps(request), file=out)
    return converted


def our_scenario(server: Server, trace: Path) -> dict[str, object]:
    return {
        "model": "llama-3.1-70b",
        "cluster": f"hgx-{server.gpu}",
        "engine": {
            "preset": "vllm",
            "max_batch_tokens": server.batch_tokens,
            "max_batch_size": server.sequences,
            "prefix_caching": server.prefix_caching,
            "block_tokens": server.block_tokens,
        },
        "deployment": {"replicas": server.replicas, "tp": 4, "router": "round_robin"},
        # The peer sends the requests of one time together.
        "workload": {"trace": str(trace), "time_tick": 0},
    }


def peer_scenario(server: Server, trace: Path) -> dict[str, object]:
    source = {"type": "trace", "format": "mooncake", "block_size": HASH_BLOCK_TOKENS}
    worker = {
        "parallelism": {"replicas": server.replicas, "tensor": 4},
        "scheduler": {"max_batched_tokens": server.batch_tokens, "max_sequences": server.sequences},
        "kv_cache": {"prefix_caching": server.prefix_caching, "block_size": server.block_tokens},
    }
    return {
        "traffic": {
            "source": source | {"paths": [str(trace)]},
            "load": {"type": "trace_timestamps"},
        },
        "engine": {
            "mode": "aggregated",
            "model": "meta-llama/Meta-Llama-3.1-70B",
            "hardware": f"{server.gpu}_sxm",
            "backend": "vllm",
            "context_length": CONTEXT_TOKENS,
            "workers": {"aggregated": worker},
        },
    }


def our_replay(output: str) -> str:
    result = json.loads(output)
    return f"{result['requests']['completed']:,} requests, TPOT {result['tpot_ms']['mean']:.1f} ms"


def peer_replay(output: str) -> str:
    result = json.loads(output.splitlines()[-1])
    return f"{result['completed_requests']:,} requests, TPOT {result['mean_tpot_ms']:.1f} ms"


def replay_case(title: str, server: Server, trace: Path, peer_trace: Path) -> Case:
    ours, theirs = trace.parent / "ours.json", trace.parent / "theirs.yaml"
    ours.write_text(json.dumps(our_scenario(server, trace)))
    theirs.write_text(json.dumps(peer_scenario(server, peer_trace)))
    predict = ["predict", "--config", str(theirs), "--overwrite", "--format", "json"]
    return Case(title, ["run", str(ours)], "aisimulate", predict, our_replay, peer_replay)


def azure_case(folder: Path, requests: int | None) -> Case:
    source = SHARED / "samples/traces/azure_2023_conv.csv"
    trace = first_lines(source, requests and requests + 1, folder)
    return replay_case(
        "Azure trace: Llama-3.1-70B bf16 on four A100, budget 512, 128 sequences\n"
        "(the peer reads it as JSON Lines, converted outside the timing)",
        Server("a100", 1, 512, 128, prefix_caching=False, block_tokens=16),
        trace,
        azure_as_mooncake(trace),
    )


def mooncake_case(folder: Path, requests: int | None) -> Case:
    trace = first_lines(SHARED / "samples/traces/mooncake_conversation.jsonl", requests, folder)
    return replay_case(
        "Mooncake trace: Llama-3.1-70B bf16, 8 replicas of four H200, prefix caching in "
        "512-token blocks",
        Server("h200", 8, 8192, 256, prefix_caching=True, block_tokens=HASH_BLOCK_TOKENS),
        trace,
        trace,
    )


def our_sizing(output: str) -> str:
    return f"{json.loads(output)['candidates'][0]['gpus']} GPUs for the load, by simulation"


def peer_sizing(output: str) -> str:
    best = [line.strip(" -") for line in output.splitlines() if "Best Experiment Chosen" in line]
    return best[0] if best else "no best configuration named"


def sizing_case(_folder: Path, _requests: int | None) -> Case:
    question = "--model-path Qwen/Qwen3-32B-FP8 --system h200_sxm --backend trtllm --total-gpus 32"
    limits = "--isl 4000 --osl 500 --ttft 600 --tpot 16.7"
    return Case(
        "Sizing Qwen3-32B fp8 on H200: 4,000 in, 500 out, TTFT 600 ms, TPOT 16.7 ms\n"
        "(the peer finds the best use of 32 GPUs, rackcast the fewest GPUs for a load)",
        ["size", str(ROOT / "scenarios/size-qwen3-32b.yaml")],
        "aiconfigurator",
        ["cli", "default", "--no-color", *question.split(), *limits.split()],
        our_sizing,
        peer_sizing,
    )


CASES = {"azure": azure_case, "mooncake": mooncake_case, "sizing": sizing_case}


def peer_program(name: str) -> Path:
    peers = os.environ.get("RACKCAST_PEERS")
    if not peers:
        raise CannotRunError("RACKCAST_PEERS names no virtual environment; see --help")
    program = Path(peers).resolve() / "bin" / name
    if not program.is_file():
        raise CannotRunError(f"there is no {program}")
    return program


def versions_beside(program: Path) -> str:
    """Of both peers, since each package can supply the other's command."""
    listing = subprocess.run(
        [program.parent / "python", "-m", "pip", "list", "--format=freeze"],
        capture_output=True,
        text=True,
        check=False,
    )
    peers = [line for line in listing.stdout.split() if line.startswith(("aisimulate", "aiconfig"))]
    return ", ".join(peers) or "unknown"


def print_row(name: str, timing: Timing, work: str) -> None:
    figures = f"{timing.cpu_s:9.3f} {timing.wall_s:9.3f} {timing.peak_mb:9.1f}"
    print(f"  {name:15}{figures}   {work}", flush=True)


def compare(case: Case, rackcast: Path, folder: Path, peer_runs: int) -> None:
    print(f"{case.title}\n  {'':15}{'CPU s':>9} {'wall s':>9} {'peak MB':>9}")
    ours = median_of(RACKCAST_RUNS, [str(rackcast), *case.ours, "--format", "json"], folder)
    print_row("rackcast", ours, case.our_work(ours.output))
    try:
        program = peer_program(case.peer)
        theirs = median_of(peer_runs, [str(program), *case.peer_arguments], folder)
    except CannotRunError as reason:
        print(f"  {case.peer} did not run: {reason}")
        return
    print_row(case.peer, theirs, case.peer_work(theirs.output))
    cpu, wall = theirs.cpu_s / ours.cpu_s, theirs.wall_s / ours.wall_s
    print(f"  {'ratio':15}{cpu:9.1f} {wall:9.1f} {theirs.peak_mb / ours.peak_mb:9.1f}")
    print(f"  Versions: {versions_beside(program)}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rackcast", type=Path, nargs="?", default=ROOT / "build/rackcast")
    parser.add_argument("--only", choices=CASES, action="append", help="repeatable")
    parser.add_argument("--requests", type=int, help="replay only so many of each trace")
    parser.add_argument("--peer-runs", type=int, default=1, help="take the median of so many")
    options = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is not installed")
    if subprocess.run([*WITHOUT_NETWORK, "true"], check=False).returncode != 0:
        parser.error("`unshare -rn` fails here, and the peers are not run with a network")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    status = 0
    for name in options.only or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                case = CASES[name](Path(scratch), options.requests)
            except CannotRunError as reason:
                print(f"{name}: skipped, as {reason}")
                continue
            try:
                compare(case, options.rackcast.resolve(), Path(scratch), options.peer_runs)
            except CannotRunError as reason:
                print(f"  rackcast failed: {reason}")
                status = 1
        print()
    return status


if __name__ == "__main__":
    sys.exit(main())
