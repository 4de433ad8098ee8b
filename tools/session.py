"""A running broker, and the runs of `ramjet bench load` that drive it."""

import json
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools import wire
from tools.process import Server, wait_until
from tools.security import User
from tools.servers import Servable, Site

QUEUES = 16
# Every load has this shape, unless its workload says otherwise.
COMMON_LOAD = {"size": "1KiB", "connections": 4, "window": 64, "queues": QUEUES, "encoding": "json"}

SECURE_TOPIC = "RamjetSecure"
SENDER = User("sender", "secret-of-the-sender")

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
class RunningLoad:
    generator: subprocess.Popen[str]
    server: Server

    def finish(self) -> Load:
        peak_memory = 0
        while True:
            try:
                output, errors = self.generator.communicate(timeout=MEMORY_SAMPLE_SECONDS)
                break
            except subprocess.TimeoutExpired:
                peak_memory = max(peak_memory, self.server.own_memory_bytes())
        if self.generator.returncode != 0:
            raise LoadError(f"{self.generator.args!r} failed:\n{errors}")
        return Load(json.loads(output), max(peak_memory, self.server.own_memory_bytes()))

    def interrupt(self) -> Load:
        self.generator.send_signal(signal.SIGINT)
        return self.finish()


@dataclass
class Session:
    """A broker, and the generator to drive it with."""

    implementation: Servable
    site: Site
    generator: Path
    # Ends the servers.
    cleanup: ExitStack
    server: Server = field(init=False)
    filled_topics: set[str] = field(default_factory=set)
    own_flags: dict[str, object] = field(default_factory=dict)
    """Of every load on this broker."""

    def start_server(self) -> None:
        """Kills the one before it, if that still runs, and takes over its store."""
        self.cleanup.close()
        self.server = self.cleanup.enter_context(self.implementation.serve(self.site))

    def admit_sender(self, authority: Path) -> None:
        """From now on, loads come over TLS from a normal user with rights on one topic."""
        self.site.administer(
            wire.create_topic(SECURE_TOPIC, QUEUES),
            wire.create_user(SENDER),
            # The generator starts by asking how many queues the topic has.
            wire.allow(SENDER, "Pub Get", f"Topic:{SECURE_TOPIC}"),
        )
        self.own_flags = {
            "topic": SECURE_TOPIC,
            "user": SENDER.name,
            "secret_file": SENDER.save_secret(self.site.folder),
            "tls_authority": authority,
        }

    @contextmanager
    def loading(self, **flags: object) -> Iterator[RunningLoad]:
        """Each keyword is a flag of `ramjet bench load`; True makes it a switch."""
        target = {"broker": self.site.broker, "broker_pid": self.server.pid}
        command = [str(self.generator), "bench", "load", "--json"]
        for name, value in (COMMON_LOAD | target | self.own_flags | flags).items():
            command.append(f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}")
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as generator:
            try:
                yield RunningLoad(generator, self.server)
            finally:
                generator.kill()

    def load(self, **flags: object) -> Load:
        with self.loading(**flags) as running:
            return running.finish()

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Leaves the broker paused, since even an idle JVM would take CPU from its rival.

        Only for a broker that is kept between runs. The floor could not say if it has caught up.
        """
        self.server.resume()
        yield
        self.catch_up()
        self.server.pause()

    def catch_up(self) -> None:
        wait_until(self.has_caught_up, "the broker's queues", 0.1)

    def has_caught_up(self) -> bool:
        """RocketMQ's queues may fall far behind its log, which the next run must not pay for."""
        return int(self.site.runtime_info()["dispatchBehindBytes"]) <= 0

    def timers_not_indexed(self) -> int:
        """RocketMQ enters timers into its wheel some time after it has acknowledged them."""
        return int(self.site.runtime_info().get("timerOffsetBehind", 0))


def milliseconds(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms"
