"""Checks each #include against the dependencies that its directory's CMakeLists.txt declares."""

import re
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUFFIXES = (".h", ".cpp", ".cuh", ".cu")
LAYERS = {path.parent.name for path in ROOT.glob("src/*/CMakeLists.txt")}
# The first component of a third-party include path: the layer that a file must be allowed to use
THIRD_PARTY_LAYERS = {"ATen": "torch_utils", "c10": "torch_utils", "torch": "torch_utils"}


@cache
def get_allowed_layers(layer: str) -> frozenset[str]:
    """Returns `layer` and its transitive dependencies."""
    cmake_text = (ROOT / "src" / layer / "CMakeLists.txt").read_text()
    declaration = re.search(r"^osgar_add_library\(.* DEPENDS ([a-z_ ]+)", cmake_text, re.MULTILINE)
    dependencies = declaration[1].split() if declaration else []
    return frozenset({layer}).union(*map(get_allowed_layers, dependencies))


def is_allowed(header: str, layer: str, is_public_file: bool) -> bool:
    directory = header.removeprefix("osgar/").partition("/")[0]
    if directory == "opencv2":
        return layer == "vision" and not is_public_file
    if directory in THIRD_PARTY_LAYERS:
        return THIRD_PARTY_LAYERS[directory] in get_allowed_layers(layer)
    if directory not in LAYERS:
        return True
    is_installed = header.startswith("osgar/")
    return directory in get_allowed_layers(layer) and (is_installed or not is_public_file)


def find_violations(layer: str) -> list[str]:
    return [
        f"{file.relative_to(ROOT)}: may not include {header}"
        for source_root in ("include/osgar", "src")
        for file in (ROOT / source_root / layer).rglob("*")
        if file.suffix in SUFFIXES
        for header in re.findall(r'^#include ["<](.+/.+)[">]', file.read_text(), re.MULTILINE)
        if not is_allowed(header, layer, is_public_file=source_root != "src")
    ]


if __name__ == "__main__":
    sys.exit("\n".join(line for layer in sorted(LAYERS) for line in find_violations(layer)) or None)
