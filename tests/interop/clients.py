"""Producers, consumers and mqadmin, with one face for every client library."""

import itertools
import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeVar

from tests.interop.driver import Driver, Library
from tests.interop.messages import USER_PROPERTY_NAMES, Delivery, Message, Receipt
from tools.servers import Site

T = TypeVar("T")
SendMode = Literal["sync", "async", "oneway", "batch", "transaction"]

_serial_numbers = itertools.count()


def unique(prefix: str) -> str:
    return f"{prefix}-{next(_serial_numbers)}"


def eventually(observe: Callable[[], T], accept: Callable[[T], object], seconds: float = 90) -> T:
    """Returns the first observation that is accepted."""
    deadline = time.monotonic() + seconds
    while not accept(observed := observe()):
        assert time.monotonic() < deadline, f"after {seconds} s, still {observed!r:.2000}"
        time.sleep(0.05)
    return observed


class Client:
    def __init__(self, driver: Driver, kind: str, **fields: object) -> None:
        self._driver = driver
        self._name = unique(kind)
        self._call(kind, **fields)
        self._open = True

    def close(self) -> None:
        if self._open and self._driver.running:
            self._open = False
            self._call("close")

    def _call(self, operation: str, **fields: object) -> Any:
        return self._driver.call(operation, name=self._name, **fields)


class Producer(Client):
    def send(
        self,
        topic: str,
        messages: Sequence[Message],
        mode: SendMode = "sync",
        queue: int | None = None,
    ) -> list[Receipt]:
        """A batch has one receipt and one-way sends have none. Only sync sends take a queue."""
        fields = [asdict(message) for message in messages]
        receipts = self._call(f"send_{mode}", topic=topic, messages=fields, queue=queue)
        return [Receipt(**receipt) for receipt in receipts]


class PushConsumer(Client):
    def received(self) -> list[Delivery]:
        return [Delivery.from_json(fields) for fields in self._call("received")]

    def receive(self, count: int) -> list[Delivery]:
        """Waits until at least `count` messages have come since the start, and returns all."""
        return eventually(self.received, lambda deliveries: len(deliveries) >= count)

    def queues(self) -> set[int]:
        return set(self._call("queues"))


@dataclass(frozen=True)
class Pulled:
    status: str
    next_offset: int
    min_offset: int
    max_offset: int
    deliveries: list[Delivery]


def _pulled(fields: dict[str, Any]) -> Pulled:
    deliveries = [Delivery.from_json(each) for each in fields.pop("deliveries")]
    return Pulled(**fields, deliveries=deliveries)


class PullConsumer(Client):
    def pull(self, offset: int, tags: str = "*", queue: int = 0) -> Pulled:
        return _pulled(self._call("pull", queue=queue, offset=offset, tags=tags))

    def read(self, count: int, queue: int = 0) -> list[Delivery]:
        """Waits until the queue holds at least `count` messages, and returns all."""
        end = eventually(lambda: self.max_offset(queue), lambda offset: offset >= count)
        deliveries: list[Delivery] = []
        while len(deliveries) < end:
            pulled = self.pull(len(deliveries), queue=queue)
            assert pulled.deliveries, pulled
            deliveries += pulled.deliveries
        return deliveries

    def pull_all(self) -> list[Delivery]:
        """Pulls queue 0 to its end. The Go and C++ drivers do this and nothing else."""
        return [Delivery.from_json(fields) for fields in self._call("pull_all")]

    def start_long_poll(self, offset: int, tags: str = "*") -> None:
        self._call("start_long_poll", offset=offset, tags=tags)

    def long_poll_result(self) -> Pulled | None:
        fields = self._call("long_poll_result")
        return _pulled(fields) if fields else None

    def min_offset(self) -> int:
        return int(self._call("min_offset"))

    def max_offset(self, queue: int = 0) -> int:
        return int(self._call("max_offset", queue=queue))

    def offset_at(self, time_ms: int) -> int:
        return int(self._call("offset_at", time_ms=time_ms))

    def commit(self, offset: int, queue: int = 0) -> None:
        self._call("commit", queue=queue, offset=offset)

    def committed_offset(self, queue: int = 0) -> int:
        return int(self._call("committed_offset", queue=queue))

    def lock(self, queue: int) -> bool:
        return bool(self._call("lock", queue=queue))

    def unlock(self, queue: int) -> None:
        self._call("unlock", queue=queue)


class LitePullConsumer(Client):
    def poll(self, count: int) -> list[Delivery]:
        """Polls until at least `count` more messages have come."""
        deliveries: list[Delivery] = []

        def poll_once() -> list[Delivery]:
            deliveries.extend(map(Delivery.from_json, self._call("poll")))
            return deliveries

        return eventually(poll_once, lambda so_far: len(so_far) >= count)

    def seek(self, offset: int) -> None:
        self._call("seek", offset=offset)

    def commit(self) -> None:
        self._call("commit")


C = TypeVar("C", bound=Client)


class Clients(ExitStack):
    """Starts clients of one site. As a context manager, it closes them on leaving."""

    def __init__(self, drivers: Callable[[Library], Driver], site: Site) -> None:
        super().__init__()
        self._drivers = drivers
        self.site = site

    def producer(self, library: Library = Library.JAVA_5, *, vip: bool = False) -> Producer:
        return self._start(Producer, "producer", library, vip=vip)

    def push_consumer(
        self,
        library: Library,
        topic: str,
        group: str | None = None,
        *,
        tags: str = "*",
        broadcast: bool = False,
        orderly: bool = False,
        fail_first: bool = False,
        sql: str | None = None,
    ) -> PushConsumer:
        """With `fail_first`, the first delivery is recorded but reported as a failure."""
        return self._start(
            PushConsumer,
            "push_consumer",
            library,
            topic=topic,
            group=group or unique("group"),
            tags=tags,
            broadcast=broadcast,
            orderly=orderly,
            fail_first=fail_first,
            sql=sql,
        )

    def pull_consumer(
        self, library: Library, topic: str, group: str | None = None, *, vip: bool = False
    ) -> PullConsumer:
        kind, group = "pull_consumer", group or unique("group")
        return self._start(PullConsumer, kind, library, topic=topic, group=group, vip=vip)

    def lite_pull_consumer(self, library: Library, topic: str, group: str) -> LitePullConsumer:
        kind = "lite_pull_consumer"
        return self._start(LitePullConsumer, kind, library, topic=topic, group=group)

    def mqadmin(self, command: str, library: Library = Library.JAVA_5) -> str:
        """Returns what the command prints, failures included."""
        arguments = [*command.split(), "-n", self.site.nameserver]
        return str(self._drivers(library).call("mqadmin", arguments=arguments))

    def route(self, topic: str, library: Library = Library.JAVA_5) -> dict[str, Any] | None:
        """The topic's entry for the site's broker at the name server, if it has one."""
        output = self.mqadmin(f"topicRoute -t {topic}", library)
        if "CODE: 17 " in output:
            return None
        # As a whole the output is not JSON: it has bare numbers as keys.
        _, found, rest = output.partition('"queueDatas":')
        assert found, output
        (queues,), _ = json.JSONDecoder().raw_decode(rest.lstrip())
        assert queues["brokerName"] == self.site.broker_name
        assert self.site.broker in output
        return dict(queues)

    def new_topic(self, queues: int) -> str:
        topic = unique("topic")
        sizes = f"-r {queues} -w {queues}"
        output = self.mqadmin(f"updateTopic -b {self.site.broker} -t {topic} {sizes}")
        assert "success" in output, output
        eventually(lambda: self.route(topic), bool)
        return topic

    def _start(self, client_type: type[C], kind: str, library: Library, **fields: object) -> C:
        client = client_type(
            self._drivers(library),
            kind,
            nameserver=self.site.nameserver,
            broker_name=self.site.broker_name,
            property_names=USER_PROPERTY_NAMES,
            **fields,
        )
        self.callback(client.close)
        return client
