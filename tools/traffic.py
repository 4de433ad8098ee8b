"""A stock Java producer and push consumer, which run without a pause and keep a ledger."""

import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from typing import Literal, Self

from tools import peers
from tools.ledger import Ledger
from tools.process import DIE_WITH_PARENT, ServerError, wait_until
from tools.servers import Site

Event = Literal["acknowledged", "delivered"]


class Traffic:
    """The topic must exist. As a context manager, it is killed on leaving."""

    def __init__(
        self,
        site: Site,
        topic: str,
        *,
        route_interval_ms: int | None = 1000,
        senders: int = 2,
        pause_ms: int = 25,
    ) -> None:
        """With no route interval, the clients keep their default."""
        self.ledger = Ledger(topic)
        # By the status or the exception that the producer gave.
        self.failures: Counter[str] = Counter()
        # As time.time() has them.
        self._times: dict[str, list[float]] = {"acknowledged": [], "delivered": []}
        self._has_stopped = False

        home = site.folder / f"traffic-{topic}"
        home.mkdir(parents=True)
        properties = {
            "user.home": home,
            "java.io.tmpdir": home,
            "rocketmq.namesrv.addr": site.nameserver,
            "topic": topic,
            "senders": senders,
            "pause_ms": pause_ms,
            "route_interval_ms": route_interval_ms or "",
        }
        command = ["java", *peers.JAVA_QUICK_START, *peers.JAVA_OPENS]
        command += [f"-D{name}={value}" for name, value in properties.items()]
        command += ["-cp", peers.java_driver(peers.SERVER_VERSION), "Traffic"]
        self._log = home / "traffic.log"
        with self._log.open("wb") as log:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                [*DIE_WITH_PARENT, *command], stdin=pipe, stdout=pipe, stderr=log, text=True
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._reader.join()
        self._process.__exit__(None, None, None)

    def await_flow(self, messages: int = 50) -> None:
        """Waits until that many more have been acknowledged, and all those delivered."""
        goal = len(self._times["acknowledged"]) + messages

        def has_sent() -> bool:
            if self._process.poll() is not None:
                raise ServerError(f"the Java clients ended:\n{self._log.read_text()}")
            return len(self._times["acknowledged"]) >= goal

        try:
            wait_until(has_sent, "the producer's sends to succeed")
        except ServerError as error:
            so_far = f"{self.ledger.acknowledged} have, and these failed: {dict(self.failures)}"
            raise ServerError(f"{error}; {so_far}") from None
        owed = self.ledger.owed()
        wait_until(lambda: owed.isdisjoint(self.ledger.owed()), "the consumer to catch up", 0.05)

    def longest_gap(self, event: Event, since: float) -> float:
        """The most seconds that have passed without such an event."""
        times = sorted(each for each in self._times[event] if each > since)
        return max(after - before for before, after in pairwise([since, *times, time.time()]))

    def finish(self) -> None:
        """Stops the producer, and gives the consumer time for the rest, which an audit counts."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        wait_until(lambda: self._has_stopped, "the producer to stop")
        with suppress(ServerError):
            wait_until(lambda: not self.ledger.owed(), "the last deliveries")

    def _read(self) -> None:
        assert self._process.stdout is not None
        for line in self._process.stdout:
            match line.split():
                case ["acknowledged" | "delivered" as event, time_ms, label, queue, offset]:
                    ledger = self.ledger
                    is_delivery = event == "delivered"
                    note = ledger.note_delivery if is_delivery else ledger.note_acknowledgement
                    note(label, (int(queue), int(offset)))
                    self._times[event].append(int(time_ms) / 1000)
                case ["failed", _, cause]:
                    self.failures[cause] += 1
                case ["stopped", _]:
                    self._has_stopped = True
