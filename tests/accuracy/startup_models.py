"""The models of the start-up logs, as scenario keys, by a part of their names.

A log's weights and its bytes a token check the dimensions, and startup.py prints both errors.
"""

from typing import Any

Keys = dict[str, Any]


def model(shape: str, **more: Any) -> Keys:
    """`shape` gives the six keys below in order."""
    names = ["layers", "hidden", "heads", "kv_heads", "ffn_hidden", "vocabulary"]
    sizes = dict(zip(names, map(int, shape.split()), strict=True))
    return {**{name: size for name, size in sizes.items() if size}, "max_context": 262144, **more}


def gemma(shape: str, head_dim: int, pattern: list[Keys], encoder: int = 0) -> Keys:
    more = {"tied_embeddings": True, "encoder_parameters": encoder}
    return model(shape, head_dim=head_dim, pattern=pattern, **more)


def hybrid(shape: str, value_heads: int, **more: Any) -> Keys:
    keys = model(shape, encoder_parameters=450_000_000, **more)
    delta = {"attention": "delta", "heads": value_heads, "kv_heads": 16, "conv_width": 4}
    full = {"heads": keys.pop("heads"), "kv_heads": keys.pop("kv_heads"), "output_gate": True}
    return {**keys, "pattern": [{"count": 3, "head_dim": 128, **delta}, {"head_dim": 256, **full}]}


def experts(count: int, width: int, top_k: int, shared: int = 0) -> Keys:
    return {"experts": count, "expert_hidden": width, "top_k": top_k, "shared_hidden": shared}


GEMMA_2: list[Keys] = [{"window": 4096}, {}]
GEMMA_3: list[Keys] = [{"count": 5, "window": 1024}, {}]
SIGLIP = 420_000_000
LATENT: Keys = {"kv_rank": 512, "rope_dim": 64, "nope_dim": 128, "value_dim": 128}
GRANITE_2B = "40 2048 32 8 8192 49155"

MODELS: dict[str, Keys] = {
    "codellama-7b": model("32 4096 32 32 11008 32016"),
    "deepseek-r1": {"preset": "deepseek-r1"},
    "deepseek-v2-lite": model(
        "27 2048 16 0 10944 102400", dense_layers=1, **LATENT, **experts(64, 1408, 6, 2816)
    ),
    "deepseek-v4-pro": {"preset": "deepseek-v4-pro"},
    "gemma-7b": gemma("28 3072 16 16 24576 256000", 256, [{}]),
    "gemma-2-2b": gemma("26 2304 8 4 9216 256000", 256, GEMMA_2),
    "gemma-2-9b": gemma("42 3584 16 8 14336 256000", 256, GEMMA_2),
    "gemma-2-27b": gemma("46 4608 32 16 36864 256000", 128, GEMMA_2),
    "gemma-3-4b": gemma("34 2560 8 4 10240 262208", 256, GEMMA_3, SIGLIP),
    "gemma-3-12b": gemma("48 3840 16 8 15360 262208", 256, GEMMA_3, SIGLIP),
    "gemma-3-27b": gemma("62 5376 32 16 21504 262208", 128, GEMMA_3, SIGLIP),
    "gemma-4-31b": {"preset": "gemma-4-31b"},
    "gpt-oss-20b": {"preset": "gpt-oss-120b", "layers": 24, "experts": 32},
    "gpt-oss-120b": {"preset": "gpt-oss-120b"},
    "granite-3.1-2b": model(GRANITE_2B, tied_embeddings=True),
    "granite-vision": model(GRANITE_2B, tied_embeddings=True, encoder_parameters=440_000_000),
    "granite-3.1-8b": model("40 4096 32 8 12800 49155", tied_embeddings=True),
    "granite-3.3-8b": model("40 4096 32 8 12800 49159", tied_embeddings=True),
    "llama-3.1-8b": {"preset": "llama-3.1-8b"},
    "llama-3.1-405b": {"preset": "llama-3.1-405b"},
    "minimax-m2.7": {"preset": "minimax-m2.5"},
    "mistral-small": model(
        "40 5120 32 8 32768 131072", head_dim=128, encoder_parameters=440_000_000
    ),
    "phi-2": model("32 2560 32 32 6827 51200"),  # A gated block as large as its ungated one.
    "phi-4": model("40 5120 40 10 17920 100352"),
    "qwen1.5-moe": model("24 2048 16 16 0 151936", **experts(60, 1408, 4, 5632)),
    "qwen2.5-7b": model("28 3584 28 4 18944 152064"),
    "qwen2.5-72b": model("80 8192 64 8 29568 152064"),
    "qwen3-8b": {"preset": "qwen3-8b"},
    "qwen3-coder-480b": model("62 6144 96 8 0 151936", head_dim=128, **experts(160, 2560, 8)),
    "qwen3.6-35b": hybrid("40 2048 16 2 0 248320", 32, **experts(256, 512, 8, 512)),
    "qwen3.8-27b": hybrid("64 5120 24 4 17408 248320", 48),
}

# The first whose key is in the model's name or the flags applies.
WEIGHTS: dict[str, Keys] = {
    "torch.float32": {"weights": "fp32"},
    # Meta quantises only the feed-forward blocks, and not the first or the last.
    "405b-instruct-fp8": {
        "weights": "fp8",
        "attention": "bf16",
        "by_layer": [
            {"part": part, "type": "bf16", "layers": [0, 125]} for part in ("dense", "dense_output")
        ],
    },
    "gemma-4-31b-it-nvfp4": {"weights": "nvfp4", "attention": "nvfp4"},  # So its log implies.
    "nvfp4": {"weights": "nvfp4", "attention": "bf16", "shared_experts": "bf16"},
    "w4a16": {"weights": "int4", "group": 128},
    "awq": {"weights": "int4", "group": 128, "attention": "bf16"},
    "w8a8": {"weights": "int8"},
    "quant fp8": {"weights": "fp8"},
    "fp8-dynamic": {"weights": "fp8"},
    "-fp8": {"weights": "fp8_block"},
}

CLUSTERS: dict[str, Keys] = {
    "H100": {"preset": "hgx-h100"},
    "H200": {"preset": "hgx-h200"},
    "H20 ": {"preset": "hgx-h20", "gpu": {"preset": "h20", "memory": "143771 MiB"}},
    "RTX 3090": {"preset": "pcie-a10g", "gpu": {"preset": "a10g", "memory": "24576 MiB"}},
    "RTX 5090": {"preset": "pcie-rtx-5090"},
    "DGX Spark": {"preset": "dgx-spark"},
    "not seen": {"preset": "hgx-h100"},  # That row has only weights.
}

# The releases of the rows that give a date or a name.
RELEASES = {
    "Jul 2024": "0.5",
    "Aug 2025 (Marlin)": "0.10",
    "gptoss image": "0.10",
    "Oct 2025": "0.11",
    "Aug 2026": "0.26",
    "RHAII 3.5.1": "0.24",
    "deepseek-v4-hopper": "1.0",
    "not seen": "0.5.10",
}
