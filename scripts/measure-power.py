#!/usr/bin/env python3
"""Prints a table of an NVIDIA GPU's draw while one kernel loops. Needs PyTorch and nvidia-ml-py.

Kernels run in a CUDA graph on operands that do not fit in L2, as in a server. Each loops for a
second before NVML's energy counter is read over two more.
"""

import time
from collections.abc import Callable
from functools import partial

import pynvml  # type: ignore[import-not-found]
import torch  # type: ignore[import-not-found]

OPERAND_BYTES = 1 << 29
HEADS, KV_HEADS, HEAD_DIM = 32, 8, 128

pynvml.nvmlInit()
GPU = pynvml.nvmlDeviceGetHandleByIndex(0)
LIMIT_W = pynvml.nvmlDeviceGetEnforcedPowerLimit(GPU) / 1000


def repeat(work: Callable[[], object], seconds: float) -> tuple[float, float]:
    """The mean watts, and the seconds that one call takes."""
    energy, start, calls = pynvml.nvmlDeviceGetTotalEnergyConsumption(GPU), time.monotonic(), 0
    while time.monotonic() - start < seconds:
        for _ in range(4):
            work()
        calls += 4
        torch.cuda.synchronize()
    elapsed = time.monotonic() - start
    joules = (pynvml.nvmlDeviceGetTotalEnergyConsumption(GPU) - energy) / 1000
    return joules / elapsed, elapsed / calls


def report(cells: str, kernels: list[Callable[[], object]]) -> None:
    kernels[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for kernel in kernels:
            kernel()
    repeat(graph.replay, 1)
    watts, seconds = repeat(graph.replay, 2)
    print(f"{cells},{LIMIT_W:.0f},{watts:.0f},{1e6 * seconds / len(kernels):.2f}", flush=True)


def random(*sizes: int) -> torch.Tensor:
    return torch.randn(*sizes, device="cuda", dtype=torch.bfloat16)


def gemm(dtype: str, m: int, n: int, k: int) -> None:
    kind = torch.float8_e4m3fn if dtype == "fp8" else torch.bfloat16
    rows, one = random(m, k).to(kind), torch.ones((), device="cuda")
    scaled = partial(torch._scaled_mm, scale_a=one, scale_b=one, out_dtype=torch.bfloat16)
    product = scaled if dtype == "fp8" else torch.mm
    weights = [random(n, k).to(kind).t() for _ in range(min(512, OPERAND_BYTES // (n * k)))]
    report(f"gemm,{dtype},{m},{n},{k},,,,,,", [partial(product, rows, w) for w in weights])


def decode(batch: int, length: int) -> None:
    attend = partial(torch.nn.functional.scaled_dot_product_attention, enable_gqa=True)
    queries, shape = random(batch, HEADS, 1, HEAD_DIM), (batch, KV_HEADS, length, HEAD_DIM)
    layers = max(4, OPERAND_BYTES // (4 * batch * KV_HEADS * length * HEAD_DIM))
    report(
        f"attention_decode,bf16,,,,bf16,{HEADS},{KV_HEADS},{HEAD_DIM},{batch},{length}",
        [partial(attend, queries, random(*shape), random(*shape)) for _ in range(layers)],
    )


def main() -> None:
    print(
        "op,dtype,m,n,k,kv_dtype,heads,kv_heads,head_dim,batch,length,"
        "power_limit_w,power_w,latency_us"
    )
    random(1)
    print(f"idle,,,,,,,,,,,{LIMIT_W:.0f},{repeat(partial(time.sleep, 0.05), 3)[0]:.0f},")
    for dtype in ("bf16", "fp8"):
        for n, k in ((512, 512), (1024, 4096), (14336, 8192)):
            for m in (1, 16, 64, 256, 4096):
                gemm(dtype, m, n, k)
    for batch, length in ((1, 1024), (8, 1024), (64, 1024), (8, 16384), (128, 4096)):
        decode(batch, length)


if __name__ == "__main__":
    main()
