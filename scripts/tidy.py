"""Runs clang-tidy on C++ files, several to a translation unit.

Nearly all of clang-tidy's time would go to the system's headers, again for each file. Files that
share a folder and their flags are therefore parsed together, and tidy_scope.cpp keeps the checks to
our own code. Headers are checked through the files that include them.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Clang 14 cannot parse the headers of later releases of libstdc++.
STANDARD_LIBRARY = (
    "-nostdinc++",
    "-isystem/usr/include/c++/12",
    f"-isystem/usr/include/{sysconfig.get_config_var('MULTIARCH')}/c++/12",
)

PLUGIN_SOURCE = ROOT / "scripts/tidy_scope.cpp"
PLUGIN_FLAGS = ("-std=c++17", "-DNDEBUG", "-isystem/usr/lib/llvm-14/include")

# Only other builds compile these. The flags of a test's file suit them all.
BUILT_ELSEWHERE = ("src/device/no_cuda.cpp", "tests/consumers/*.cpp", "tests/fuzz/drivers/*.cpp")
TYPICAL_TEST = ROOT / "tests/fuzz/jpeg.cpp"

# A program, or a file that Highway includes once for each instruction set.
NEEDS_OWN_UNIT = re.compile(r"\bint main\(|foreach_target\.h")
COMPILE_ERROR = re.compile(r"^(.+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)

Flags = tuple[str, ...]


@dataclass
class Unit:
    files: list[Path]
    flags: Flags


def read_flags(build: Path) -> dict[Path, Flags]:
    """The flags that decide how each file of the build is parsed."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags[Path(entry["file"]).resolve()] = tuple(
            word for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))
        )
    return flags


def find_sources(files: list[Path], flags: dict[Path, Flags]) -> set[Path]:
    """The given sources, and for each given header that none includes, one that does."""
    sources = {file for file in files if file.suffix == ".cpp"}
    for header in (file for file in files if file.suffix == ".h"):
        users = [file for file in flags if f'{header.name}"' in file.read_text()]
        if sources.isdisjoint(users):
            sources.update(users[:1])
    return sources


def plan_units(sources: set[Path], flags: dict[Path, Flags]) -> list[Unit]:
    groups: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for file in sorted(sources):
        if file not in flags:
            print(f"{file.relative_to(ROOT)} is not in this build, so clang-tidy skips it")
            continue
        place = file if NEEDS_OWN_UNIT.search(file.read_text()) else file.parent
        groups[place, flags[file]].append(file)
    units = [Unit(files, shared) for (_, shared), files in groups.items()]
    return sorted(units, key=lambda unit: len(unit.files), reverse=True)


def build_plugin(folder: Path) -> Path:
    plugin = folder / "tidy_scope.so"
    flags = (*PLUGIN_FLAGS, *STANDARD_LIBRARY, "-shared", "-fPIC")
    subprocess.run(["clang++-14", *flags, PLUGIN_SOURCE, "-o", plugin], check=True)
    return plugin


def check(plugin: Path, unit: Unit) -> str:
    """What clang-tidy has against the unit; nothing if it passes."""
    *others, last = unit.files
    command = ["clang-tidy-14", "--quiet", f"--header-filter=^{re.escape(str(ROOT))}/", str(last)]
    command += [f"--load={plugin}", "--checks=feedline-scope"]
    command += ["--", *unit.flags, *STANDARD_LIBRARY, *(f"-include{file}" for file in others)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    errors = {Path(file) for file in COMPILE_ERROR.findall(result.stdout)}
    if not errors or not others:
        return result.stdout or f"clang-tidy failed on {last}:\n{result.stderr}"
    # Two files may give the same name to private things. Part them.
    clashing = [file for file in unit.files[1:] if file in errors]
    clashing = clashing or unit.files[len(unit.files) // 2 :]
    rest = [file for file in unit.files if file not in clashing]
    return check(plugin, Unit(rest, unit.flags)) + check(plugin, Unit(clashing, unit.flags))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    flags = read_flags(arguments.build)
    flags = {file: each for file, each in flags.items() if file.suffix == ".cpp" and file.exists()}
    flags[PLUGIN_SOURCE] = PLUGIN_FLAGS
    for file in (file for pattern in BUILT_ELSEWHERE for file in ROOT.glob(pattern)):
        flags.setdefault(file, flags[TYPICAL_TEST])
    sources = find_sources([file.resolve() for file in arguments.files], flags)
    failed = False
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        plugin = build_plugin(Path(scratch))
        for findings in pool.map(partial(check, plugin), plan_units(sources, flags)):
            print(findings, end="", flush=True)
            failed = failed or bool(findings)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
