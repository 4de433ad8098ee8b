"""Runs clang-tidy, except on what has passed before with the same inputs."""

import functools
import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.workspace import CACHE, ROOT

BUILD = ROOT / "build/lint"
DATABASE = BUILD / "compile_commands.json"
PASSED = CACHE / "clang-tidy"
CLANG_TIDY = Path("/usr/bin/clang-tidy-19")


@functools.cache
def content_hash(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


@dataclass(frozen=True)
class Unit:
    source: Path
    command: str
    reads: frozenset[Path]

    @property
    def stamp(self) -> Path:
        """Exists if the unit has passed as it is now."""
        inputs = [CLANG_TIDY, ROOT / ".clang-tidy", *sorted(self.reads)]
        key = b"".join([self.command.encode(), *map(content_hash, inputs)])
        return PASSED / hashlib.sha256(key).hexdigest()


def all_units() -> list[Unit]:
    configure = ["cmake", "--preset", "lint", "--log-level=WARNING"]
    subprocess.run(configure, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    commands = {entry["file"]: entry["command"] for entry in json.loads(DATABASE.read_text())}
    scan = ["clang-scan-deps-19", "-format=experimental-full", f"-compilation-database={DATABASE}"]
    graph = json.loads(subprocess.check_output(scan))
    return [
        Unit(Path(job["input-file"]), commands[job["input-file"]], paths(job["file-deps"]))
        for unit in graph["translation-units"]
        for job in unit["commands"]
    ]


def paths(names: list[str]) -> frozenset[Path]:
    return frozenset(map(Path, names))


def tidy(unit: Unit) -> str:
    """Returns the complaints, if any."""
    stamp = unit.stamp
    if stamp.exists():
        return ""
    run = subprocess.run(
        [CLANG_TIDY, "--quiet", "-p", BUILD, unit.source], capture_output=True, text=True
    )
    if run.returncode != 0:
        return run.stdout or f"{unit.source}: clang-tidy ended with {run.returncode}\n{run.stderr}"
    stamp.touch()
    return ""


def check(files: list[Path]) -> bool:
    """Each file is checked as part of a unit that includes it; see cmake/unity.cmake."""
    units = all_units()
    chosen: list[Unit] = []
    passed = True
    # Sources first: their units take in most of the headers.
    for file in sorted((ROOT / file for file in files), key=lambda file: file.suffix):
        if any(file in unit.reads for unit in chosen):
            continue
        if readers := [unit for unit in units if file in unit.reads]:
            chosen.append(min(readers, key=lambda unit: len(unit.reads)))
        else:
            print(f"{file.relative_to(ROOT)}: is no part of the build")
            passed = False

    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for complaints in filter(None, pool.map(tidy, chosen)):
            print(complaints, end="")
            passed = False
    return passed
