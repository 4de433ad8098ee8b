"""The brokers that `./dev bench` compares, and how each is brought into a state fit to measure."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools.process import Server
from tools.servers import Flush, Implementation, Site

# Every load has this shape, unless its workload says otherwise.
COMMON_LOAD = {"size": "1KiB", "connections": 4, "window": 64, "queues": 16, "encoding": "json"}

# Seldom, because a look takes CPU from the broker.
MEMORY_SAMPLE_SECONDS = 0.25


class LoadError(Exception):
    pass


@dataclass
class Load:
    """One run of `ramjet bench load`."""

    report: dict[str, Any]
    peak_memory_bytes: int


@dataclass
class Session:
    """A running broker, and the generator to drive it with."""

    server: Server
    site: Site
    generator: Path
    filled_topics: set[str] = field(default_factory=set)

    def load(self, **flags: object) -> Load:
        """Each keyword is a flag of `ramjet bench load`."""
        target = {"broker": self.site.broker, "broker-pid": self.server.pid}
        arguments = [f"--{name}={value}" for name, value in (COMMON_LOAD | target | flags).items()]
        command = [str(self.generator), "bench", "load", "--json", *arguments]
        pipe = subprocess.PIPE
        peak_memory = 0
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as generator:
            while True:
                try:
                    output, errors = generator.communicate(timeout=MEMORY_SAMPLE_SECONDS)
                    break
                except subprocess.TimeoutExpired:
                    peak_memory = max(peak_memory, self.server.own_memory_bytes())
        if generator.returncode != 0:
            raise LoadError(f"{' '.join(command)} failed:\n{errors}")
        return Load(json.loads(output), max(peak_memory, self.server.own_memory_bytes()))


@dataclass(frozen=True)
class Contender:
    # The key in options and in JSON.
    name: str
    title: str
    implementation: Implementation
    # A JVM is slow until it has compiled its hot paths. Warming it is too dear to repeat, so such
    # a broker is kept for as long as its settings hold; any other starts afresh for every run.
    warmup_seconds: float = 0

    @contextmanager
    def session(self, flush: Flush, generator: Path, directory: Path) -> Iterator[Session]:
        """Starts the broker on an empty store, warms it, and leaves nothing behind."""
        os.sync()
        with tempfile.TemporaryDirectory(prefix=f"bench-{self.name}-", dir=directory) as folder:
            site = Site(Path(folder), flush)
            with self.implementation.serve(site) as server:
                session = Session(server, site, generator)
                if self.warmup_seconds > 0:
                    session.load(duration=milliseconds(self.warmup_seconds))
                yield session


def milliseconds(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms"
