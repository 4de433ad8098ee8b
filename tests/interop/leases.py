"""POP on a plain socket, where a scenario picks every field and can forge a receipt."""

import base64
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from tests.interop.clients import eventually, unique
from tools import wire

POP, ACK, PEEK, CHANGE, NOTIFICATION, POLLING_INFO = range(200050, 200056)
BATCH_ACK = 200151
NOTHING_TO_POP = 210
ORDERED_REVIVE_QUEUE = 999
LONG_MS = 600_000
RETRIES_AT = 72


@dataclass(frozen=True)
class Record:
    queue: int
    offset: int
    retries: int
    body: str
    topic: str
    properties: dict[str, str]


def records(reply: wire.Reply) -> Iterator[Record]:
    rest = reply.required().body
    while rest:
        size = int.from_bytes(rest[:4])
        record, rest = rest[:size], rest[size:]
        queue, offset, _, body_bytes = wire.RECORD_HEAD.unpack_from(record)
        body_end = wire.RECORD_HEAD.size + body_bytes
        topic_end = body_end + 1 + record[body_end]
        pairs = [each.split("\1") for each in record[topic_end + 2 :].decode().split("\2") if each]
        yield Record(
            queue,
            offset,
            retries=int.from_bytes(record[RETRIES_AT : RETRIES_AT + 4]),
            body=record[wire.RECORD_HEAD.size : body_end].decode(),
            topic=record[body_end + 1 : topic_end].decode(),
            properties=dict(pairs),
        )


@dataclass(frozen=True)
class Lease:
    """A popped message, and the parts of its receipt."""

    body: str
    retries: int
    start: int
    pop_ms: int
    invisible_ms: int
    revive_queue: int
    retry_mark: int
    broker_name: str
    queue: int
    offset: int

    @property
    def receipt(self) -> str:
        times = f"{self.start} {self.pop_ms} {self.invisible_ms} {self.revive_queue}"
        return f"{times} {self.retry_mark} {self.broker_name} {self.queue} {self.offset}"

    @property
    def end_ms(self) -> int:
        return self.pop_ms + self.invisible_ms

    @classmethod
    def of(cls, record: Record, reply: wire.Reply, broker_name: str) -> Self:
        """As the Java client makes it. The broker gives the receipt of a retry itself."""
        if given := record.properties.get("POP_CK"):
            *numbers, broker_name, queue, offset = given.split()
            start, pop_ms, invisible_ms, revive_queue, mark = map(int, numbers)
            place = int(queue), int(offset)
        else:
            starts = _by_queue(reply.fields["startOffsetInfo"])
            offsets = _by_queue(reply.fields["msgOffsetInfo"])
            assert str(record.offset) in offsets[f"0 {record.queue}"].split(",")
            start, mark, place = int(starts[f"0 {record.queue}"]), 0, (record.queue, record.offset)
            pop_ms, invisible_ms, revive_queue = _times(reply)
        times = start, pop_ms, invisible_ms, revive_queue
        return cls(record.body, record.retries, *times, mark, broker_name, *place)


def _by_queue(info: str) -> dict[str, str]:
    return {key: value for key, _, value in (each.rpartition(" ") for each in info.split(";"))}


def _times(reply: wire.Reply) -> tuple[int, int, int]:
    fields = reply.required().fields
    return int(fields["popTime"]), int(fields["invisibleTime"]), int(fields["reviveQid"])


def bodies(leases: Iterable[Lease | Record]) -> list[str]:
    return [lease.body for lease in leases]


@dataclass(frozen=True)
class Popper:
    """A group on a topic. Each request has a connection of its own, so brokers may come and go."""

    port: int
    broker_name: str
    topic: str
    group: str

    @classmethod
    def create(cls, port: int, broker_name: str, queues: int = 1, **topic_fields: object) -> Self:
        popper = cls(port, broker_name, unique("topic"), unique("group"))
        popper.ask(wire.create_topic(popper.topic, queues, **topic_fields)).required()
        popper.ask(wire.create_group(popper.group)).required()
        return popper

    @property
    def retry_topic(self) -> str:
        return f"%RETRY%{self.group}_{self.topic}"

    def ask(self, request: wire.Request) -> wire.Reply:
        with wire.Peer(self.port) as broker:
            return broker.ask(request)

    def request(self, code: int, **fields: object) -> wire.Request:
        place = {"consumerGroup": self.group, "topic": self.topic, "queueId": -1}
        return wire.Request(code, place | fields)

    def send(self, *texts: str, queue: int = 0, **properties: object) -> None:
        """Returns once they can be read."""
        encoded = wire.pack_properties(properties)
        for text in texts:
            reply = self.ask(wire.send(self.topic, queue, text.encode(), properties=encoded))
            fields = reply.required().fields
        eventually(
            lambda: self.end(self.topic, int(fields["queueId"])),
            lambda end: end > int(fields["queueOffset"]),
        )

    def end(self, topic: str, queue: int = 0) -> int:
        return self.ask(wire.queue_end(topic, queue)).offset

    def pop_request(self, invisible_ms: int = LONG_MS, **fields: object) -> wire.Request:
        # The broker takes a bornTime of 0 for now.
        usual = {"maxMsgNums": 32, "pollTime": 0, "bornTime": 0, "initMode": 0}
        return self.request(POP, invisibleTime=invisible_ms, **usual | fields)

    def leases(self, reply: wire.Reply) -> list[Lease]:
        if reply.code == NOTHING_TO_POP:
            return []
        found = list(records(reply))
        assert {record.topic for record in found} == {self.topic}
        return [Lease.of(record, reply, self.broker_name) for record in found]

    def pop(self, invisible_ms: int = LONG_MS, **fields: object) -> list[Lease]:
        """Asks once."""
        return self.leases(self.ask(self.pop_request(invisible_ms, **fields)))

    def take(self, count: int, invisible_ms: int = LONG_MS, **fields: object) -> list[Lease]:
        """Pops until that many have come."""
        taken: list[Lease] = []

        def pop_more() -> list[Lease]:
            most = min(32, count - len(taken))
            taken.extend(self.pop(invisible_ms, pollTime=1000, maxMsgNums=most, **fields))
            return taken

        return eventually(pop_more, lambda so_far: len(so_far) >= count)

    def about(self, code: int, lease: Lease, **fields: object) -> wire.Reply:
        topic = self.retry_topic if lease.retry_mark else self.topic
        place = {"topic": topic, "queueId": lease.queue, "offset": lease.offset}
        return self.ask(self.request(code, **place | {"extraInfo": lease.receipt} | fields))

    def ack(self, *leases: Lease) -> None:
        for lease in leases:
            self.about(ACK, lease).required()

    def change(self, lease: Lease, invisible_ms: int, **fields: object) -> Lease:
        reply = self.about(CHANGE, lease, invisibleTime=invisible_ms, **fields)
        pop_ms, invisible_ms, revive_queue = _times(reply)
        renewed = replace(lease, start=lease.offset, revive_queue=revive_queue)
        return replace(renewed, pop_ms=pop_ms, invisible_ms=invisible_ms)

    def ack_batch(self, leases: list[Lease]) -> wire.Reply:
        """They must be of one pop and one queue."""
        acks = []
        for first in leases[:1]:
            bits = sum(1 << (lease.offset - first.start) for lease in leases)
            place = {"c": self.group, "t": self.topic, "r": str(first.retry_mark), "q": first.queue}
            times = {"rq": first.revive_queue, "pt": first.pop_ms, "it": first.invisible_ms}
            bitset = base64.b64encode(bits.to_bytes((bits.bit_length() + 7) // 8, "little"))
            acks.append({**place, **times, "so": first.start, "b": bitset.decode()})
        body = json.dumps({"brokerName": self.broker_name, "acks": acks})
        return self.ask(wire.Request(BATCH_ACK, body=body.encode()))
