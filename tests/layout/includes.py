#!/usr/bin/env python3
"""Checks which folders of src/ include which. Usage: includes.py SOURCE_FOLDER"""

import graphlib
import re
import sys
from pathlib import Path

# A file under the first prefix may include nothing that matches the pattern.
FORBIDDEN = {
    "recipes/": r"^c/",
    "runtime/": r"^recipes/",
    "stores/": r"^(recipes|runtime)/",
    "http/": r"^(recipes|runtime|stores)/",
    "support/": r"^(recipes|runtime|stores|http)/",
    "cli/": r"^\.\./|^leasehold/.*detail/",
}


def faults_in(source: Path) -> list[str]:
    faults: list[str] = []
    uses: dict[Path, set[Path]] = {}
    for file in sorted(source.rglob("*.[ch]pp")):
        name = file.relative_to(source)
        for header in re.findall(r'^#include ["<](.*)[">]', file.read_text(), re.MULTILINE):
            if any(str(name).startswith(folder) and re.search(banned, header) for folder, banned in FORBIDDEN.items()):
                faults.append(f"{name} may not include {header}")
            for root in (source, source / "cli"):
                if (root / header).is_file() and (root / header).parent != file.parent:
                    uses.setdefault(name.parent, set()).add((root / header).parent.relative_to(source))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        faults.append("these folders include each other: " + ", ".join(map(str, cycle.args[1][1:])))
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(faults_in(Path(sys.argv[1]) / "src")) or None)
