"""The gRPC clients behind RocketMQ's proxy, with one face for both libraries.

No call waits for a message, so that scenarios can share a driver at the same time. Clients are not
closed, since that would wait for their long polls: they end with their driver.
"""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from tests.interop.clients import Client, eventually, unique
from tests.interop.driver import Driver
from tests.interop.messages import USER_PROPERTY_NAMES, Message
from tools import wire
from tools.servers import Site

TopicKind = Literal["NORMAL", "FIFO", "DELAY", "TRANSACTION"]
Verdict = Literal["COMMIT", "ROLLBACK"]
LONG_SECONDS = 600


@dataclass(frozen=True)
class Received:
    message: Message
    id: str
    topic: str
    message_group: str
    attempt: int
    at_ms: int

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        keys = " ".join(sorted(fields.pop("keys")))
        own = {k: v for k, v in fields.pop("properties").items() if k in USER_PROPERTY_NAMES}
        message = Message(fields.pop("body"), fields.pop("tag"), keys, own)
        return cls(message, **fields)


class Producer(Client):
    def send(
        self, message: Message, *, message_group: str | None = None, due_ms: int | None = None
    ) -> str:
        """Returns its id. Python's client takes only whole seconds for `due_ms`."""
        fields = asdict(message)
        return str(self._call("send", **fields, message_group=message_group, due_ms=due_ms))

    def send_in_transaction(self, message: Message, verdict: Verdict | None) -> str:
        return str(self._call("send_transaction", **asdict(message), verdict=verdict))

    def answer_checks(self, message_id: str, verdict: Verdict) -> None:
        """Until then, the producer says that it does not know."""
        self._call("answer_checks", id=message_id, verdict=verdict)

    def checks(self) -> list[Received]:
        return [Received.from_json(each) for each in self._call("checks")]


class SimpleConsumer(Client):
    def poll(self, most: int, seconds: int = LONG_SECONDS) -> list[Received]:
        """Starts a receive unless one is under way, and returns its messages once it is done."""
        return [Received.from_json(each) for each in self._call("poll", most=most, seconds=seconds)]

    def receive(self, count: int, seconds: int = LONG_SECONDS) -> list[Received]:
        """Waits for that many more, which stay invisible for `seconds`."""
        received: list[Received] = []

        def poll_once() -> list[Received]:
            received.extend(self.poll(count - len(received), seconds))
            return received

        return eventually(poll_once, lambda so_far: len(so_far) >= count)

    def ack(self, *received: Received) -> None:
        for each in received:
            self._call("ack", id=each.id)

    def change(self, received: Received, seconds: int) -> None:
        self._call("change", id=received.id, seconds=seconds)


class PushConsumer(Client):
    def receive(self, count: int) -> list[Received]:
        """Waits until at least `count` messages have come since the start, and returns all."""
        found = eventually(lambda: self._call("received"), lambda so_far: len(so_far) >= count)
        return [Received.from_json(each) for each in found]


@dataclass(frozen=True)
class Gateway:
    """One library's way to a site. Topics and groups are made at the broker itself."""

    site: Site
    endpoint: str
    driver: Driver

    def new_topic(self, kind: TopicKind, queues: int = 1) -> str:
        topic = unique("topic")
        creation = wire.create_topic(topic, queues, attributes=f"+message.type={kind}")
        self.site.ask(creation).required()
        with wire.Peer(self.site.nameserver_port) as nameserver:
            eventually(lambda: nameserver.ask(wire.route(topic)).is_success, bool)
        return topic

    def new_group(self, *, retries: int = 16, fifo: bool = False) -> str:
        """Its push consumers wait a second before each retry."""
        group = unique("group")
        policy = {"type": "CUSTOMIZED", "customizedRetryPolicy": {"next": [1000] * 18}}
        settings = {"retryMaxTimes": retries, "consumeMessageOrderly": fifo}
        self.site.ask(wire.create_group(group, groupRetryPolicy=policy, **settings)).required()
        return group

    def producer(self, topic: str) -> Producer:
        return Producer(self.driver, "producer", endpoint=self.endpoint, topic=topic)

    def simple_consumer(
        self, topic: str, group: str, *, tags: str = "*", sql: str | None = None
    ) -> SimpleConsumer:
        fields = {"endpoint": self.endpoint, "topic": topic, "group": group}
        return SimpleConsumer(self.driver, "simple_consumer", **fields, tags=tags, sql=sql)

    def push_consumer(
        self, topic: str, group: str, *, tags: str = "*", failures: int = 0
    ) -> PushConsumer:
        """The first `failures` deliveries are recorded but reported as failures."""
        fields = {"endpoint": self.endpoint, "topic": topic, "group": group, "tags": tags}
        return PushConsumer(self.driver, "push_consumer", **fields, sql=None, failures=failures)
