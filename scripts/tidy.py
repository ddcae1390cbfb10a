"""Runs clang-tidy on every C++ file of build/, or on the arguments. scripts/lint.sh calls it.

For speed, Torch's headers are precompiled for clang, the files of a unity build are checked
together, and a file that passed is skipped until it, a project header that it includes, or the
configuration changes. Unused using-declarations are not reported within a unity build.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOL_DIRECTORY = Path(sys.executable).parent
STAMP_DIRECTORY = TOOL_DIRECTORY.parent / "tidy-passed"
PCH_PATH = ROOT / "build/tidy.pch"


def get_clang_flags(command: str) -> list[str]:
    """Returns the clang flags for the g++ `command`, using that compiler's standard library."""
    compiler, *arguments = shlex.split(command)
    prefix = Path(compiler).parent.parent
    sysroot = next(prefix.glob("*/sysroot"))
    flags = [f"--gcc-toolchain={prefix}", f"--target={sysroot.parent.name}", f"--sysroot={sysroot}"]
    flags += [f"-isystem{prefix}/include", f"-I{ROOT}/src"]
    for argument, next_argument in zip(arguments, [*arguments[1:], ""]):
        if argument == "-isystem":
            flags.append(argument + next_argument)
        elif (
            argument.startswith(("-D", "-I", "-idirafter", "-W", "-std"))
            and argument != "-Winvalid-pch"
        ):
            flags.append(argument)
    return [*flags, "-fopenmp-simd"]


def read_includes(file: Path) -> list[str]:
    return re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)


@cache
def get_transitive_includes(file: Path) -> frozenset[Path]:
    include_names = read_includes(file)
    include_directories = [file.parent, ROOT / "include", ROOT / "src", ROOT / "tests"]
    headers = [
        include_directory / name
        for name in include_names
        for include_directory in include_directories
        if (include_directory / name).exists()
    ]
    return frozenset({file}).union(*map(get_transitive_includes, headers))


def get_stamp_path(file: Path, flags: list[str]) -> Path:
    input_paths = [
        *sorted(get_transitive_includes(file)),
        ROOT / ".clang-tidy",
        ROOT / "cmake/Targets.cmake",
    ]
    text = "\0".join([*flags, *map(Path.read_text, input_paths)]).replace(str(ROOT), "")
    return STAMP_DIRECTORY / hashlib.sha256(text.encode()).hexdigest()


def run_clang_tidy(entry: dict[str, str]) -> bool:
    file, flags = Path(entry["file"]), get_clang_flags(entry["command"])
    stamp_path = get_stamp_path(file, flags)
    if "cmake_pch" in entry["command"]:
        flags += ["-include-pch", str(PCH_PATH)]
    command = [str(TOOL_DIRECTORY / "clang-tidy"), "--quiet", str(file), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        stamp_path.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def is_checked(file: Path) -> bool:
    """Excludes generated non-unity files, and CUDA kernels, which the emulator includes."""
    if file.is_relative_to(ROOT / "build"):
        return file.parent.name == "Unity"
    return file.suffix == ".cpp"


def main() -> None:
    STAMP_DIRECTORY.mkdir(exist_ok=True)
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    requested_files = [Path(name).resolve() for name in sys.argv[1:]]
    # Each clang-tidy process loads Torch's headers, so a unity file is checked as one unit.
    # A file without its own compile command reuses that of a file with the same flags.
    for unity_entry in [entry for entry in entries if "/Unity/" in entry["file"]]:
        source_paths = read_includes(Path(unity_entry["file"]))
        entries += [
            unity_entry | {"file": name} for name in source_paths if Path(name) in requested_files
        ]
    test_entry = next(entry for entry in entries if entry["file"].endswith("support/files.cpp"))
    entries.append(test_entry | {"file": str(ROOT / "tests/fuzz/main.cpp")})
    vision_entry = next(
        entry for entry in entries if entry["file"].endswith("estimator_config.cpp")
    )
    entries += [vision_entry | {"file": str(file)} for file in ROOT.glob("src/vision/stubs/*.cpp")]
    stale_entries = [
        entry
        for entry in entries
        if is_checked(file := Path(entry["file"]))
        and (file in requested_files or not requested_files)
        and not get_stamp_path(file, get_clang_flags(entry["command"])).exists()
    ]
    if any("cmake_pch" in entry["command"] for entry in stale_entries):
        pch_entry = next(entry for entry in entries if entry["file"].endswith("cmake_pch.hxx.cxx"))
        header_path = pch_entry["file"].removesuffix(".cxx")
        flags = [
            *get_clang_flags(pch_entry["command"]),
            "-fpch-instantiate-templates",
            "-xc++-header",
        ]
        flags += ["-Wno-pragma-system-header-outside-header"]
        subprocess.run(
            [TOOL_DIRECTORY / "clang", *flags, "-c", header_path, "-o", PCH_PATH], check=True
        )
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        pass_flags = list(pool.map(run_clang_tidy, stale_entries))
    print(
        f"clang-tidy: {pass_flags.count(False)} of {len(stale_entries)} changed files have findings"
    )
    sys.exit(not all(pass_flags))


if __name__ == "__main__":
    main()
