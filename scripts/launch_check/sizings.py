"""Random questions for `rackcast size`, narrowed so that many kinds of layout win."""

import random
from pathlib import Path
from typing import Any, NamedTuple

import checkpoints


class Gpu(NamedTuple):
    """What the driver would report on a node of the cluster."""

    name: str
    major: int
    minor: int
    memory: int
    gpus: int = 8


CLUSTERS = {
    "hgx-a100": Gpu("NVIDIA A100-SXM4-80GB", 8, 0, 81920 << 20),
    "pcie-l40s": Gpu("NVIDIA L40S", 8, 9, 46068 << 20),
    "hgx-h100": Gpu("NVIDIA H100 80GB HBM3", 9, 0, 81559 << 20),
    "hgx-h200": Gpu("NVIDIA H200", 9, 0, 143771 << 20),
    "hgx-b200": Gpu("NVIDIA B200", 10, 0, 183359 << 20),
    "gb200-nvl72": Gpu("NVIDIA GB200", 10, 0, 189471 << 20, 4),
    "hgx-b300": Gpu("NVIDIA B300 SXM6 AC", 10, 3, 275040 << 20),
    "pcie-rtx-pro-6000": Gpu("NVIDIA RTX PRO 6000 Blackwell Server Edition", 12, 0, 97887 << 20),
}

# Each is drawn by itself, so they also meet in every combination.
ENGINE_KEYS: list[dict[str, Any]] = [
    {"prefix_caching": False},
    {"chunked_prefill": False},
    {"overlap_scheduling": False},
    {"kv_offload": "40 GB"},
    {"kv_offload": "200 GB", "kv_tiers": [{"name": "nvme", "size": "2 TB", "bandwidth": "5 GB/s"}]},
    {"max_batch_size": 48},
    {"max_batch_tokens": 1024},
    {"max_context": 40000},
    {"memory_fraction": 0.85},
    {"stream_interval": 10},
    {"cuda_graph_tokens": 0},
    {"dp_balancing": True},
    {"two_batch_overlap": True},
]


def degrees(draw: random.Random, model: str) -> dict[str, Any]:
    choices: list[dict[str, Any]] = [{}, {"pp": [2]}, {"tp": [8, 16]}, {"dcp": [2, 8]}]
    if checkpoints.has_experts(model):
        choices += [{"dp": [2, 4]}, {"dp": [8], "tp": [1]}, {"dp": [16, 32]}, {"cp": [2, 4]}]
    return draw.choice(choices)


def question(seed: int, engine: str, root: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """A scenario, and the variables that its commands need."""
    draw = random.Random(seed)
    model = draw.choice(list(checkpoints.MODELS))
    folder = checkpoints.checkpoint(root, model, draw.choice(checkpoints.formats_of(model)))
    variables = {"MODEL": str(folder)}
    settings: dict[str, Any] = {"preset": engine}
    for keys in ENGINE_KEYS:
        if draw.random() < 0.08:
            settings.update(keys)
    if draw.random() < 0.25:
        settings["speculation"] = {"draft_tokens": draw.randint(1, 3), "acceptance": 0.7}
        if draw.random() < 0.25:
            variables["DRAFT_MODEL"] = str(checkpoints.draft_model(root, model))
            settings["speculation"]["draft_model"] = variables["DRAFT_MODEL"]
        else:
            variables["DRAFT_MODEL"] = str(checkpoints.draft_head(root, model))
    prompt = draw.choice([300, 2000, 8000])
    scenario = {
        "model": str(folder),
        "precision": {"kv": draw.choice(["bf16", "fp8"])},
        "engine": settings,
        "workload": {
            "rate": draw.choice([0.5, 3, 12]),
            "input_tokens": draw.choice([prompt, {"median": prompt, "p99": 3 * prompt}]),
            "output_tokens": draw.choice([30, 120]),
        },
        "slo": {"ttft": {"p90": "5 s"}, draw.choice(["tpot", "itl"]): {"p90": "80 ms"}},
        "candidates": [draw.choice(list(CLUSTERS))],
        "sizing": {
            "pools": [draw.choice([1, 1, 2])],
            "router": draw.choice(["least_load", "round_robin", "cache_affinity"]),
            "seeds": 1,
            "max_requests": 300,
            "max_gpus": 128,
            **degrees(draw, model),
        },
    }
    return scenario, variables
