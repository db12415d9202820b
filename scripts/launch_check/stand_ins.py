"""What lets an engine check a command without a GPU: made-up devices, and no network.

Runs in an engine's own environment. The engine is imported once, and each command is then checked
in a forked copy, since the checks leave their results in globals.
"""

import contextlib
import functools
import gc
import importlib
import importlib.abc
import importlib.machinery
import json
import os
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

Question = dict[str, Any]

# The device of the command in hand.
GPU = SimpleNamespace(name="NVIDIA H100", major=9, minor=0, memory=80 << 30, gpus=8)


def stay_offline() -> None:
    for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK"):
        os.environ[name] = "1"

    def refuse(*_: Any, **__: Any) -> Any:
        raise OSError("the launch check uses no network")

    for method in ("connect", "connect_ex", "sendto"):
        setattr(socket.socket, method, refuse)
    for function in ("getaddrinfo", "gethostbyname"):
        setattr(socket, function, refuse)


class Kernels(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Stands in for compiled packages, which load only beside a GPU's driver."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> Any:
        if any(fullname == name or fullname.startswith(name + ".") for name in self.names):
            return importlib.machinery.ModuleSpec(fullname, self, is_package=True)
        return None

    def create_module(self, spec: Any) -> Any:
        return mock.MagicMock(name=spec.name, __path__=[], __spec__=spec, __version__="99.0.0")

    def exec_module(self, module: Any) -> None:
        pass


def properties(*_: Any) -> Any:
    return SimpleNamespace(
        name=GPU.name,
        major=GPU.major,
        minor=GPU.minor,
        total_memory=GPU.memory,
        multi_processor_count=132,
        is_integrated=False,
        shared_memory_per_block_optin=227 << 10,
    )


def pretend_torch_has_gpus() -> None:
    torch: Any = importlib.import_module("torch")
    # Some back ends take their workspace while they are imported.
    empty = torch.empty
    torch.empty = lambda *sizes, device=None, **more: empty(
        *sizes, device="meta" if device == "cuda" else device, **more
    )
    cuda = torch.cuda
    cuda.is_available = lambda: True
    cuda.device_count = lambda: GPU.gpus
    cuda.current_device = lambda: 0
    cuda.get_device_properties = properties
    cuda.get_device_name = lambda *_: GPU.name
    cuda.get_device_capability = lambda *_, **__: (GPU.major, GPU.minor)
    cuda.mem_get_info = lambda *_: (GPU.memory, GPU.memory)
    cuda.is_bf16_supported = lambda *_, **__: True


def require_kept(given: dict[str, Any], resolved: Callable[[str], Any]) -> None:
    """An engine that replaces a setting would start, but not as it was simulated."""
    changed = [
        f"{name} from {value} to {resolved(name)}"
        for name, value in given.items()
        if value != resolved(name)
    ]
    if changed:
        raise ValueError("it changes " + ", ".join(changed))


def stated(words: list[str], parsed: Any) -> dict[str, Any]:
    """The parsed value of each flag that has an attribute of its own name."""
    flags = (word.removeprefix("--no-").removeprefix("--") for word in words if word[:2] == "--")
    names = (flag.replace("-", "_") for flag in flags)
    return {name: getattr(parsed, name) for name in names if hasattr(parsed, name)}


def check_gateway(question: Question) -> None:
    """The router that follows the caches, which is the same for every engine."""
    router = importlib.import_module("smg.launch_router")
    router.Router.from_args(router.parse_router_args(question["arguments"][1:]))


def answer(question: Question, check: Callable[[Question], None], caches: list[Any]) -> str:
    """Why the command is turned down; empty where it is not."""
    vars(GPU).update(question["gpu"])
    os.environ.update(question["environment"])
    for cache in caches:
        cache.cache_clear()
    try:
        check(question)
    except SystemExit:
        return "its parser stopped"
    except Exception as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return ""


def remembered(package: str) -> list[Any]:
    """The engine's caches, which may hold the device that it saw while it was imported."""
    cached = type(functools.cache(len))
    gc.unfreeze()
    found = [one for one in gc.get_objects() if type(one) is cached]
    gc.freeze()  # A forked copy then shares its pages.
    return [one for one in found if str(getattr(one, "__module__", "")).startswith(package)]


def serve(package: str, check: Callable[[Question], None]) -> None:
    """Reads the questions from the first argument's file, and writes the answers to the second."""
    caches = remembered(package)
    answers = []
    for question in json.loads(Path(sys.argv[1]).read_text()):
        print(f"\n=== {question['name']}: {question['arguments']}", flush=True)
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            before = set(sys.modules)
            why = answer(question, check_gateway if question["program"] == "smg" else check, caches)
            with os.fdopen(writer, "w") as pipe:
                json.dump([why, [name for name in sys.modules if name not in before]], pipe)
            sys.stdout.flush()
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            why, imported = json.loads(pipe.read() or '["its check crashed", []]')
        os.waitpid(child, 0)
        answers.append(why)
        # Importing is most of a check's time, so the next ones are spared it.
        for name in imported:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        if imported:
            caches = remembered(package)
    Path(sys.argv[2]).write_text(json.dumps(answers))
