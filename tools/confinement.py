"""Runs a program under the limits that a container would set."""

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CONTROL_GROUPS = Path("/sys/fs/cgroup")


@contextmanager
def _launcher(program: Path, directory: Path, first: str) -> Iterator[Path]:
    """Yields a script that runs the shell command `first`, and then becomes the program."""
    with tempfile.TemporaryDirectory(prefix="bench-launcher-", dir=directory) as folder:
        script = Path(folder) / program.name
        script.write_text(f'#!/bin/sh -e\n{first}\nexec {shlex.quote(str(program))} "$@"\n')
        script.chmod(0o755)
        yield script


@contextmanager
def with_descriptors(program: Path, directory: Path, limit: int) -> Iterator[Path]:
    """Yields a program to run in its place. The hard limit is lowered too."""
    with _launcher(program, directory, f"ulimit -n {limit}") as script:
        yield script


@contextmanager
def with_memory(program: Path, directory: Path, limit: int) -> Iterator[Path]:
    """Yields a program that runs in a new control group, without swap. It must end first."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own_groups = dict(line.split(":", 2)[1:] for line in lines)
    if "memory" in own_groups:
        parent = CONTROL_GROUPS / "memory" / own_groups["memory"].lstrip("/")
        settings = {"memory.limit_in_bytes": limit, "memory.swappiness": 0}
    else:
        # In version 2, a group that has processes cannot limit its children.
        parent = CONTROL_GROUPS / Path(own_groups[""]).parent.relative_to("/")
        settings = {"memory.max": limit, "memory.swap.max": 0}

    group = parent / f"ramjet-bench-{os.getpid()}"
    group.mkdir()
    try:
        for name, value in settings.items():
            (group / name).write_text(str(value))
        join = f"echo $$ > {shlex.quote(str(group / 'cgroup.procs'))}"
        with _launcher(program, directory, join) as script:
            yield script
    finally:
        group.rmdir()
