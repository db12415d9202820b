#!/usr/bin/env python3
"""Gives the commands of random sizings to vLLM's and SGLang's own parsers and checks.

Fails if one is turned down, or if a command that is known to be wrong is not. docs/launch.md says
what that proves.
"""

import argparse
import json
import os
import subprocess
import sys
import venv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import checkpoints
import sizings
from stand_ins import Question

HERE = Path(__file__).resolve().parent
PINNED = {
    "vllm": ["vllm==0.36.0", "vllm-router==0.1.17", "smg==1.13.0"],
    "sglang": ["sglang==1.0.1", "sglang-router==0.3.2", "smg==1.13.0"],
}
# SGLang's kernels and the readers of single models. No check needs them.
LEFT_OUT = """flashinfer-python sgl-deep-ep sgl-deep-gemm sgl-deepseek-recipe sgl-fa3 sgl-flash-mla
sglang-kernel tml-renderers"""
SGLANG = 'python3 -m sglang.launch_server --model-path "$MODEL"'
# Mistakes that the check must catch: in a flag, between flags, and against the model.
WRONG = {
    "vllm": [
        'vllm serve "$MODEL" --max-num-batched-tokens 512 --max-num-seqs 1024',
        'vllm serve "$MODEL" --tensor-parallel-size 8 --decode-context-parallel-size 2',
        'vllm serve "$MODEL" --prefill-context-parallel-size 2',
        'vllm serve "$MODEL" --max-model-len 200000',
        "vllm-router --policy least_load",
        "smg launch --policy cache_affinity",
    ],
    "sglang": [
        f"{SGLANG} --tp-size 8 --enable-dp-attention --dp-size 8",
        f"{SGLANG} --tp-size 8 --enable-prefill-cp --attn-cp-size 2",
        f"{SGLANG} --context-length 200000",
        "python3 -m sglang_router.launch_router --policy least_load",
    ],
}
ADDRESSES = {
    "HOST": "127.0.0.1",
    "KV_FOLDER": "kv",
    "HEAD": "127.0.0.1",
    "SERVERS": "127.0.0.1:8000 127.0.0.1:8100",
    "PREFILL_SERVERS": "127.0.0.1:8000 127.0.0.1:8100",
    "DECODE_SERVERS": "127.0.0.1:8200",
}
# Stands in for each program, so that a real shell expands the command.
RECORDER = """#!{python}
import json, os, sys
print(json.dumps([os.path.basename(sys.argv[0]), sys.argv[1:], dict(os.environ)]))
"""


def install(engine: str, work: Path) -> Path:
    """Returns the engine's Python. The two need different releases of PyTorch."""
    folder = work / engine
    stamp = folder / "pinned.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != PINNED[engine]:
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "uv"], check=True)
        left_out = folder / "left-out.txt"
        left_out.write_text("\n".join(LEFT_OUT.split() if engine == "sglang" else []))
        options = ["--python", str(folder), "--prerelease=allow", "--excludes", str(left_out)]
        uv = [str(folder / "bin/uv"), "pip", "install", *options]
        subprocess.run([*uv, *PINNED[engine]], check=True)
        stamp.write_text(json.dumps(PINNED[engine]))
    return folder / "bin/python"


def expand(
    name: str, command: str, cluster: str, variables: dict[str, str], work: Path
) -> Question:
    given = {"PATH": f"{work / 'bin'}:{os.defpath}", **ADDRESSES, **variables}
    said = subprocess.run(["sh", "-uc", command], env=given, check=True, capture_output=True)
    program, arguments, environment = json.loads(said.stdout)
    return {
        "name": name,
        "program": program,
        "arguments": arguments,
        "environment": {key: value for key, value in environment.items() if key not in given},
        "gpu": sizings.CLUSTERS[cluster]._asdict(),
    }


def winners(rackcast: str, engine: str, work: Path) -> Iterator[tuple[int, Any, dict[str, str]]]:
    """A question that has no answer gives no commands, and another is drawn."""
    for seed in range(list(PINNED).index(engine), 10**6, len(PINNED)):
        scenario, variables = sizings.question(seed, engine, work / "models")
        file = work / "sizings" / f"{seed}.json"
        file.write_text(json.dumps(scenario, indent=1))
        done = subprocess.run([rackcast, "size", file, "--format", "json"], capture_output=True)
        if done.returncode == 0:
            yield seed, json.loads(done.stdout)["candidates"][0], variables
        elif done.returncode != 3:
            sys.exit(f"{file}: {done.stderr.decode()}")


def questions(rackcast: str, engine: str, count: int, work: Path) -> Iterator[Question]:
    for _, (seed, won, variables) in zip(
        range(count), winners(rackcast, engine, work), strict=False
    ):
        for pool in won["launch"]:
            for rank in sorted({0, pool["nodes"] - 1}):
                name = f"sizings/{seed}.json, {pool['pool']} pool, node {rank}"
                ranked = {**variables, "NODE_RANK": str(rank)}
                yield expand(name, pool["command"], won["cluster"], ranked, work)
        if won["router"]:
            name = f"sizings/{seed}.json, router"
            yield expand(name, won["router"]["command"], won["cluster"], variables, work)


def ask(engine: str, asked: list[Question], work: Path) -> list[str]:
    files = [work / f"{engine}-{part}.json" for part in ("questions", "answers")]
    files[0].write_text(json.dumps(asked, indent=1))
    command = [install(engine, work), HERE / f"ask_{engine}.py", *files]
    with (work / f"{engine}.log").open("w") as log:
        subprocess.run(command, check=True, stdout=log, stderr=subprocess.STDOUT)
    answers: list[str] = json.loads(files[1].read_text())
    return answers


def check(rackcast: str, engine: str, count: int, work: Path) -> bool:
    llama = {"MODEL": str(checkpoints.checkpoint(work / "models", "llama-70b", "bf16"))}
    wrong = [expand(line, line, "hgx-h100", llama, work) for line in WRONG[engine]]
    right = list(questions(rackcast, engine, count, work))
    answers = ask(engine, right + wrong, work)
    refused = [(one, why) for one, why in zip(right, answers, strict=False) if why]
    missed = [one for one, why in zip(wrong, answers[len(right) :], strict=True) if not why]
    for one, why in refused:
        print(f"TURNED DOWN {one['name']}: {why}")
    for one in missed:
        print(f"NOT TURNED DOWN, though it is wrong: {one['name']}")
    flags = Counter(word for one in right for word in one["arguments"] if word.startswith("--"))
    print(
        f"{PINNED[engine][0]}: {len(refused)} of {len(right)} commands from {count} sizings were "
        f"turned down, and {len(wrong) - len(missed)} of {len(wrong)} wrong ones. Flags checked: "
        + ", ".join(f"{flag} {times}" for flag, times in sorted(flags.items()))
    )
    return not refused and not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rackcast")
    parser.add_argument("work", type=Path, help="the folder for the engines, sizings and logs")
    parser.add_argument("--sizings", type=int, default=100, help="for each engine")
    parser.add_argument("--engine", choices=PINNED, action="append")
    options = parser.parse_args()
    work = options.work.resolve()
    for folder in ("bin", "sizings"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    for program in ("vllm", "vllm-router", "smg", "python3"):
        (work / "bin" / program).write_text(RECORDER.format(python=sys.executable))
        (work / "bin" / program).chmod(0o755)
    passed = [
        check(options.rackcast, one, options.sizings, work) for one in options.engine or PINNED
    ]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
