#!/usr/bin/env python3
"""Holds the source tree to the rules of docs/architecture.md."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_FILES = 20
FOLDER_ROW = re.compile(r"^\| `([a-z/]+)/` \|", re.MULTILINE)
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def faults() -> Iterator[str]:
    folders = FOLDER_ROW.findall((ROOT / "docs/architecture.md").read_text())

    def rank(path: str) -> int:
        return next(i for i, folder in enumerate(folders) if path.startswith(folder + "/"))

    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]pp")]
    if not sources:
        yield "docs/architecture.md lists no folder of sources"
    for folder, count in Counter(path.parent for path in sources).items():
        if count > MOST_FILES:
            yield f"{folder.relative_to(ROOT)} holds {count} sources; split it"
    for path in sources:
        name = path.relative_to(ROOT).as_posix()
        for header in INCLUDE.findall(path.read_text()):
            if rank(header) > rank(name):
                yield f"{name} includes {header}, from a later folder"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
