"""Reading what mqadmin prints, and a small backlog whose every figure is known."""

import re
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import JAVA, Library
from tests.interop.messages import Delivery, samples
from tools import wire

both_releases = pytest.mark.parametrize("library", JAVA)
since_5 = pytest.mark.parametrize("library", [Library.JAVA_5])
# Both releases, for a command whose 4.9 form RocketMQ 5.5.0 no longer serves.
rocketmq_fails_4 = pytest.mark.parametrize(
    "library",
    [
        Library.JAVA_5,
        pytest.param(
            Library.JAVA_4,
            marks=pytest.mark.xfail(
                "config.getoption('against') == 'rocketmq'",
                reason="RocketMQ 5.5.0 has dropped a key that 4.9 uses",
                raises=AssertionError,
                strict=True,
            ),
        ),
    ],
)

VERSION_NAMES = {Library.JAVA_5: "V5_5_0", Library.JAVA_4: "V4_9_8"}


@dataclass(frozen=True)
class Mqadmin:
    """mqadmin's exit status is always 0, so only its output tells how a command went."""

    clients: Clients
    library: Library

    @property
    def is_5(self) -> bool:
        return self.library is Library.JAVA_5

    def __call__(self, command: str) -> str:
        output = self.attempt(command)
        assert not re.search(r"\.\w*Exception", output), output
        return output

    def attempt(self, command: str, *, lines: int = 0) -> str:
        return self.clients.mqadmin(command, self.library, lines=lines)

    def succeed(self, command: str) -> None:
        output = self(command)
        assert "success" in output, output

    def rows(self, command: str, first: str | None = None) -> list[list[str]]:
        """The words of each line but the headings, or of those that start with `first`."""
        rows = [line.split() for line in self(command).splitlines()]
        return [row for row in rows if row and row[0][0] != "#" and first in (None, row[0])]

    def fields(self, command: str, separator: str = ":") -> dict[str, str]:
        return fields_in(self(command), separator)


def fields_in(output: str, separator: str = ":") -> dict[str, str]:
    parts = (line.partition(separator) for line in output.splitlines())
    return {key.strip(): value.strip() for key, found, value in parts if found}


def printed_time(time_ms: int) -> list[str]:
    """The two words that mqadmin makes of a time, to the second."""
    return str(datetime.fromtimestamp(time_ms // 1000)).split()


def disk_used_ratio(folder: Path) -> float:
    """As `df` has it."""
    disk = shutil.disk_usage(folder)
    return disk.used / (disk.used + disk.free)


def skip_if_disk_is_empty(folder: Path) -> None:
    if disk_used_ratio(folder) < 0.02:
        pytest.skip("a limit of 1% is too high for this disk")


def by_queue(table: dict[str, Any]) -> dict[int, Any]:
    """Of a table whose keys were Java's MessageQueues."""
    return {int(re.findall(r"queueId=(\d+)", key)[0]): value for key, value in table.items()}


class Backlog:
    """A topic, and a group that has no member unless `is_online`.

    Queue 0 has five messages: the group has pulled four, and committed two.
    Queue 1 has three, tagged "blue": the group has committed all, and pulled none.
    """

    def __init__(
        self, clients: Clients, topic: str = "", group: str = "", *, is_online: bool = False
    ) -> None:
        self._clients = clients
        self.topic, self.group = topic or unique("topic"), group or unique("group")
        # mqadmin finds a group's brokers by the route of its retry topic.
        retry_topic = f"%RETRY%{self.group}"
        self.ask(wire.create_topic(self.topic, 2))
        self.ask(wire.create_group(self.group))
        self.ask(wire.create_topic(retry_topic, 1))
        with wire.Peer(clients.site.nameserver_port) as nameserver:
            routes = [wire.route(self.topic), wire.route(retry_topic)]
            eventually(lambda: all(each.is_success for each in [*nameserver.ask_all(routes)]), bool)

        self.producer_group = unique("producers")
        self.producer = clients.producer(group=self.producer_group)
        self.messages = [samples(5, "first"), samples(3, "second", tag="blue")]
        self.receipts = [
            self.producer.send(self.topic, messages, queue=queue)
            for queue, messages in enumerate(self.messages)
        ]
        eventually(self.ends, lambda ends: ends == [5, 3])
        puller = clients.enter_context(wire.Peer(clients.site.broker_port))
        if is_online:
            puller.ask(wire.join_group("puller", self.group, self.topic)).required()
        pulled = puller.ask(wire.pull(self.topic, 0, 0, 4, self.group)).required()
        self.pulled_bytes = len(pulled.body)
        self.commit([2, 3])

    def ask(self, request: wire.Request) -> wire.Reply:
        return self._clients.site.ask(request).required()

    def commit(self, offsets: list[int], group: str = "") -> None:
        for queue, offset in enumerate(offsets):
            self.ask(wire.commit_offset(self.topic, queue, group or self.group, offset))

    def ends(self) -> list[int]:
        return [self.ask(wire.queue_end(self.topic, queue)).offset for queue in (0, 1)]

    def offsets(self, group: str = "") -> list[int | None]:
        site = self._clients.site
        return [site.committed_offset(self.topic, queue, group or self.group) for queue in (0, 1)]

    def stored(self, queue: int, offset: int) -> Delivery:
        """Is looked up by its id, so that no group pulls it."""
        offset_id = self.receipts[queue][offset].offset_id
        return self.producer.find_by_offset_id(self.topic, offset_id)[0]

    def stored_bytes(self) -> int:
        places = [(0, offset) for offset in range(5)] + [(1, offset) for offset in range(3)]
        return sum(self.stored(*place).stored_bytes for place in places)
