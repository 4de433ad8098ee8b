"""The few requests that the benchmarks and tests make themselves, on a plain socket."""

import base64
import hmac
import json
import socket
import ssl
import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

from tools.process import PATIENCE_SECONDS, ServerError
from tools.security import User

# So few that their requests fit the socket's buffer, which is written before anything is read.
PIPELINED_REQUESTS = 200
REPLY_FLAG = 1

# A record with IPv4 hosts, up to its body: queue id, queue offset, store time and body length.
RECORD_HEAD = struct.Struct(">12xi4xq28xq20xi")


@dataclass(frozen=True)
class Request:
    code: int
    fields: Mapping[str, object] = field(default_factory=dict)
    body: bytes = b""

    def signed_by(self, user: User) -> "Request":
        fields = {**self.fields, "AccessKey": user.name}
        content = "".join(str(fields[key]) for key in sorted(fields)).encode() + self.body
        signature = base64.b64encode(hmac.digest(user.secret.encode(), content, "sha1")).decode()
        return Request(self.code, fields | {"Signature": signature}, self.body)

    def frame(self, opaque: int) -> bytes:
        fields = {key: str(value) for key, value in self.fields.items()}
        header = json.dumps({"code": self.code, "opaque": opaque, "extFields": fields}).encode()
        lengths = struct.pack(">II", 4 + len(header) + len(self.body), len(header))
        return lengths + header + self.body


@dataclass(frozen=True)
class Reply:
    header: dict[str, Any]
    body: bytes

    @property
    def code(self) -> int:
        return int(self.header["code"])

    @property
    def is_success(self) -> bool:
        return self.code == 0

    def required(self) -> Self:
        if not self.is_success:
            raise ServerError(f"a request got {self.header}")
        return self

    @property
    def fields(self) -> dict[str, str]:
        return dict(self.header["extFields"])

    @property
    def offset(self) -> int:
        """Of a question about a queue's end or a group's progress."""
        return int(self.required().fields["offset"])

    def messages(self) -> Iterator[tuple[int, int, bytes]]:
        """Of a pull: each one's queue id, queue offset and body."""
        start = 0
        while start < len(self.required().body):
            queue, offset, _, size = RECORD_HEAD.unpack_from(self.body, start)
            body_start = start + RECORD_HEAD.size
            yield queue, offset, self.body[body_start : body_start + size]
            start += int.from_bytes(self.body[start : start + 4])

    def first_message(self) -> tuple[int, int, bytes]:
        return next(self.messages())


def store_time_ms(record: bytes) -> int:
    return int(RECORD_HEAD.unpack_from(record)[2])


def pack_properties(properties: Mapping[str, object]) -> str:
    """For the `properties` field of a send."""
    return "".join(f"{name}\x01{value}\x02" for name, value in properties.items())


def runtime_info() -> Request:
    return Request(28)


def replication_status() -> Request:
    return Request(27001)


def all_groups() -> Request:
    return Request(201)


def create_topic(topic: str, queues: int, **fields: object) -> Request:
    sizes = {"readQueueNums": queues, "writeQueueNums": queues}
    usual = {"perm": 6, "defaultTopic": "TBW102", "topicFilterType": "SINGLE_TAG"}
    return Request(17, {"topic": topic, **usual, **sizes, **fields})


def create_group(group: str, **settings: object) -> Request:
    return Request(200, body=json.dumps({"groupName": group, **settings}).encode())


def create_user(user: User) -> Request:
    body = {"username": user.name, "password": user.secret, "userType": "Normal"}
    return Request(3001, {"username": user.name}, json.dumps(body).encode())


def allow(user: User, actions: str, *resources: str) -> Request:
    """`actions` has spaces between them."""
    entries = [
        {"resource": each, "actions": actions.split(), "decision": "Allow"} for each in resources
    ]
    subject = {"subject": f"User:{user.name}"}
    return Request(
        3006, subject, json.dumps(subject | {"policies": [{"entries": entries}]}).encode()
    )


def join_group(client: str, group: str, topic: str, expression: str = "*") -> Request:
    """A heartbeat, which makes its connection a member."""
    subscription = {"topic": topic, "subString": expression, "subVersion": 0}
    manner = {"consumeType": "CONSUME_PASSIVELY", "messageModel": "CLUSTERING"}
    member = {"groupName": group, "subscriptionDataSet": [subscription], **manner}
    return Request(34, body=json.dumps({"clientID": client, "consumerDataSet": [member]}).encode())


def route(topic: str) -> Request:
    return Request(105, {"topic": topic, "acceptStandardJsonOnly": "true"})


def send(topic: str, queue: int, body: bytes, **fields: object) -> Request:
    """It creates no topic, unless `fields` has a defaultTopic."""
    # RocketMQ needs them all.
    usual = {"producerGroup": "ramjet-checks", "defaultTopic": topic, "defaultTopicQueueNums": 1}
    zeros = {"sysFlag": 0, "bornTimestamp": 0, "flag": 0}
    return Request(10, {"topic": topic, "queueId": queue, **usual, **zeros, **fields}, body)


def queue_end(topic: str, queue: int) -> Request:
    return Request(30, {"topic": topic, "queueId": queue})


def committed_offset(topic: str, queue: int, group: str) -> Request:
    place = {"topic": topic, "queueId": queue, "consumerGroup": group}
    return Request(14, place | {"setZeroIfNotFound": "false"})


def commit_offset(topic: str, queue: int, group: str, offset: int) -> Request:
    place = {"topic": topic, "queueId": queue, "consumerGroup": group}
    return Request(15, place | {"commitOffset": offset})


def pull_one(topic: str, queue: int, offset: int) -> Request:
    return pull(topic, queue, offset, 1)


def pull(
    topic: str, queue: int, offset: int, most: int, group: str = "ramjet-bench-checks"
) -> Request:
    place = {"topic": topic, "queueId": queue, "queueOffset": offset, "maxMsgNums": most}
    subscription = {"consumerGroup": group, "sysFlag": 4, "subscription": "*", "subVersion": 0}
    # RocketMQ wants these even when the flags leave them unused.
    unused = {"commitOffset": 0, "suspendTimeoutMillis": 0}
    return Request(11, place | subscription | unused)


class Peer:
    """A connection to a broker or a name server on this machine. Use it as a context manager."""

    def __init__(
        self,
        port: int,
        host: str = "127.0.0.1",
        timeout: float = PATIENCE_SECONDS,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._socket = socket.create_connection((host, port), timeout)
        if tls:
            self._socket = tls.wrap_socket(self._socket, server_hostname=host)
        self._input = self._socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._input.close()
        self._socket.close()

    def tell(self, request: Request) -> None:
        """Leaves the reply unread, so ask nothing afterwards."""
        self._socket.sendall(request.frame(0))

    def ask(self, request: Request) -> Reply:
        self.tell(request)
        return self._next_reply()

    def ask_all(self, requests: Iterable[Request]) -> Iterator[Reply]:
        """Yields the replies in the order of their requests."""
        rest = iter(requests)
        while some := list(islice(rest, PIPELINED_REQUESTS)):
            self._socket.sendall(b"".join(each.frame(index) for index, each in enumerate(some)))
            replies = [self._next_reply() for _ in some]
            yield from sorted(replies, key=lambda reply: reply.header["opaque"])

    def queue_ends(self, topic: str, queues: int) -> list[int]:
        replies = self.ask_all(queue_end(topic, queue) for queue in range(queues))
        return [reply.offset for reply in replies]

    def _next_reply(self) -> Reply:
        """Passes over the requests that a broker sends to a group's members."""
        while not (frame := self._next_frame()).header["flag"] & REPLY_FLAG:
            pass
        return frame

    def _next_frame(self) -> Reply:
        frame_bytes, kind_and_header_bytes = struct.unpack(">II", self._read(8))
        header_bytes = kind_and_header_bytes & 0xFFFFFF
        header, body = self._read(header_bytes), self._read(frame_bytes - 4 - header_bytes)
        if kind_and_header_bytes >> 24 == 0:
            return Reply(json.loads(header), body)
        # RocketMQ can be set to answer with binary headers, whose fields nothing here needs.
        code, opaque, flag = struct.unpack_from(">h3xii", header)
        return Reply({"code": code, "opaque": opaque, "flag": flag}, body)

    def _read(self, size: int) -> bytes:
        data = self._input.read(size)
        if len(data) < size:
            raise ServerError("a server closed its connection")
        return data
