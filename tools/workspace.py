"""Where things are in a checkout, and how to keep what is slow to make."""

import argparse
import fcntl
import hashlib
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache"


@contextmanager
def alone(name: str) -> Iterator[None]:
    """Waits until no other process of this checkout is at the work of that name."""
    CACHE.mkdir(exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, inputs: Iterable[Path], make: Callable[[Path], object]) -> Path:
    """Returns the folder .cache/NAME, which `make` fills anew whenever an input has changed."""
    folder = CACHE / name
    stamp = folder / "inputs.sha256"
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(inputs))).hexdigest()
    with alone(name):
        if not stamp.exists() or stamp.read_text() != digest:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            stamp.write_text(digest)
    return folder


def build_release() -> Path:
    """Brings the release build up to date and returns the program."""
    with alone("release"):
        subprocess.run([ROOT / "dev", "build"], check=True)
    return ROOT / "build/release/ramjet"


def add_place_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dir", type=Path, default=CACHE, help="where the stores go while they last (.cache)")
    add("--program", type=Path, metavar="FILE", help="a ramjet to use instead of building one")


def resolve_places(options: argparse.Namespace) -> None:
    # The servers run in folders of their own.
    options.dir = options.dir.resolve()
    options.dir.mkdir(parents=True, exist_ok=True)
    options.program = (options.program or build_release()).resolve()
