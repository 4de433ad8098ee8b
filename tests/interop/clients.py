"""Producers, consumers and mqadmin, with one face for every client library."""

import itertools
import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeVar

from tests.interop.driver import Driver, Drivers, Library
from tests.interop.messages import USER_PROPERTY_NAMES, Delivery, Message, Receipt
from tools.security import User
from tools.servers import Site

T = TypeVar("T")
SendMode = Literal["sync", "async", "oneway", "batch"]
Verdict = Literal["COMMIT_MESSAGE", "ROLLBACK_MESSAGE", "UNKNOW"]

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
        self.name = unique(kind)
        self._call(kind, **fields)
        self._open = True

    def close(self) -> None:
        if self._open and self._driver.running:
            self._open = False
            self._call("close")

    def _call(self, operation: str, **fields: object) -> Any:
        return self._driver.call(operation, name=self.name, **fields)


@dataclass(frozen=True)
class Check:
    """The broker's question about a transaction."""

    half: Delivery
    at_ms: int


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

    def send_in_transaction(self, topic: str, message: Message, verdict: Verdict) -> Receipt:
        fields = [asdict(message)]
        (receipt,) = self._call("send_transaction", topic=topic, messages=fields, verdict=verdict)
        return Receipt(**receipt)

    def begin_transaction(self, topic: str, message: Message) -> None:
        """Its verdict is sent only at end_transaction(). A producer can do this once."""
        self._call("begin_transaction", topic=topic, message=asdict(message))

    def end_transaction(self, verdict: Verdict) -> None:
        self._call("end_transaction", verdict=verdict)

    def announce(self, topic: str) -> None:
        """Sends a heartbeat to the topic's broker, which can then call this producer."""
        self._call("announce", topic=topic)

    def queue_count(self, topic: str) -> int:
        """By the name server, and 0 if it has no route. Quicker than mqadmin."""
        return int(self._call("queue_count", topic=topic))

    def answer_next_check(self, verdict: Verdict) -> None:
        """Every other check gets UNKNOW."""
        self._call("answer_next_check", verdict=verdict)

    def checks(self) -> list[Check]:
        checks = self._call("checks")
        return [Check(Delivery.from_json(each["half"]), each["at_ms"]) for each in checks]

    def resume_checks(self, topic: str, offset_id: str) -> None:
        assert self._call("resume_checks", topic=topic, id=offset_id)

    def committed_offset(self, broker_name: str, topic: str, group: str) -> int:
        """Of queue 0. A pull consumer would join the group to ask, and might be dealt the queue."""
        fields = {"broker_name": broker_name, "topic": topic, "group": group}
        return int(self._call("committed_offset", **fields))

    def recall(self, topic: str, handle: str) -> str:
        return str(self._call("recall", topic=topic, handle=handle))

    def request(self, topic: str, message: Message) -> str:
        """Returns the body of the reply."""
        return str(self._call("request", topic=topic, messages=[asdict(message)]))

    def find_by_key(
        self, topic: str, key: str, *, most: int = 64, begin_ms: int = 0, end_ms: int = 2**63 - 1
    ) -> list[Delivery]:
        limits = {"most": most, "begin_ms": begin_ms, "end_ms": end_ms}
        return self._find("find_by_key", topic=topic, key=key, **limits)

    def find_by_unique_key(self, topic: str, key: str) -> list[Delivery]:
        return self._find("find_by_unique_key", topic=topic, id=key)

    def find_by_offset_id(self, topic: str, offset_id: str) -> list[Delivery]:
        return self._find("find_by_offset_id", topic=topic, id=offset_id)

    def _find(self, operation: str, **fields: object) -> list[Delivery]:
        return [Delivery.from_json(each) for each in self._call(operation, **fields)]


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

    def find(self, receipt: Receipt) -> Delivery:
        """Waits until queue 0 holds the message with that id."""
        found = eventually(lambda: [d for d in self.read(0) if d.receipt.id == receipt.id], bool)
        return found[0]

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


class Admin(Client):
    def call(self, method: str, *arguments: object) -> Any:
        """Calls that method of DefaultMQAdminExt, and returns its result as JSON."""
        return self._call(method, arguments=arguments)


C = TypeVar("C", bound=Client)


class Clients(ExitStack):
    """Starts clients of one site. As a context manager, it closes them on leaving."""

    def __init__(
        self,
        drivers: Drivers,
        site: Site,
        user: User | None = None,
        *,
        tls: bool = False,
    ) -> None:
        """Producers and push consumers heed `user` and `tls`; pull consumers and mqadmin `user`."""
        super().__init__()
        self._drivers = drivers
        self._user = asdict(user) if user else None
        self._tls = tls
        self.site = site

    def signing_as(self, user: User | None, *, tls: bool = False) -> "Clients":
        """Other clients of the same site, which close with these."""
        return self.enter_context(Clients(self._drivers, self.site, user, tls=tls))

    def producer(
        self,
        library: Library = Library.JAVA_5,
        group: str | None = None,
        *,
        vip: bool = False,
        trace: bool = False,
    ) -> Producer:
        group = group or unique("producers")
        return self._start(Producer, "producer", library, group=group, vip=vip, trace=trace)

    def push_consumer(
        self,
        library: Library,
        topic: str,
        group: str | None = None,
        *,
        tags: str = "*",
        broadcast: bool = False,
        orderly: bool = False,
        failures: int = 0,
        max_retries: int = -1,
        sql: str | None = None,
        replies: bool = False,
        trace: bool = False,
        pop: bool = False,
    ) -> PushConsumer:
        """The first `failures` deliveries are recorded but reported as failures.

        With `replies`, it answers each message with "re: " and its body. With `pop`, the broker
        deals the queues and picks the mode, and a failed message comes again after a second.
        """
        return self._start(
            PushConsumer,
            "push_consumer",
            library,
            topic=topic,
            group=group or unique("group"),
            tags=tags,
            broadcast=broadcast,
            orderly=orderly,
            failures=failures,
            max_retries=max_retries,
            sql=sql,
            replies=replies,
            pop=pop,
            trace=trace,
        )

    def pull_consumer(
        self, library: Library, topic: str, group: str | None = None, *, vip: bool = False
    ) -> PullConsumer:
        kind, group = "pull_consumer", group or unique("group")
        return self._start(PullConsumer, kind, library, topic=topic, group=group, vip=vip)

    def lite_pull_consumer(self, library: Library, topic: str, group: str) -> LitePullConsumer:
        kind = "lite_pull_consumer"
        return self._start(LitePullConsumer, kind, library, topic=topic, group=group)

    def admin(self, library: Library = Library.JAVA_5, *, vip: bool = False) -> Admin:
        return self._start(Admin, "admin", library, vip=vip)

    def mqadmin(self, command: str, library: Library = Library.JAVA_5, *, lines: int = 0) -> str:
        """Returns what the command prints, failures included. `lines` bounds an endless one."""
        arguments = [*command.split(), "-n", self.site.nameserver]
        fields = {"arguments": arguments, "lines": lines, "user": self._user}
        return str(self._drivers(library).call("mqadmin", **fields))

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

    def new_group(self, topic: str) -> str:
        """A group whose retry topic has a route, which a first member takes 30 s to notice."""
        group = unique("group")
        founder = self.push_consumer(Library.JAVA_5, topic, group)
        eventually(lambda: self.route(f"%RETRY%{group}"), bool)
        founder.close()
        return group

    def reader(self, topic: str) -> PullConsumer:
        """A pull consumer of a topic, which the broker may have yet to create."""
        eventually(lambda: self.route(topic), bool)
        return self.pull_consumer(Library.JAVA_5, topic)

    def _start(self, client_type: type[C], kind: str, library: Library, **fields: object) -> C:
        client = client_type(
            self._drivers(library),
            kind,
            nameserver=self.site.nameserver,
            broker_name=self.site.broker_name,
            property_names=USER_PROPERTY_NAMES,
            user=self._user,
            tls=self._tls,
            **fields,
        )
        self.callback(client.close)
        return client
