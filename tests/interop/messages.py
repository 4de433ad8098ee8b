"""What scenarios send and receive."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

USER_PROPERTY_NAMES = ("number", "quoted", "città")


@dataclass(frozen=True)
class Message:
    body: str
    tag: str = "plain"
    keys: str = "key"
    properties: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Receipt:
    id: str
    offset: int
    # Only the Java driver gives these.
    offset_id: str = field(default="", compare=False)
    recall_handle: str = field(default="", compare=False)


@dataclass(frozen=True)
class Delivery:
    message: Message
    receipt: Receipt
    queue: int
    stored_at_ms: int
    stored_bytes: int
    retries: int
    all_properties: dict[str, str] = field(compare=False)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        properties = {k: v for k, v in fields["properties"].items() if k in USER_PROPERTY_NAMES}
        return cls(
            Message(fields["body"], fields["tag"], fields["keys"], properties),
            Receipt(fields["id"], fields["offset"], fields.get("offset_id", "")),
            fields["queue"],
            fields["stored_at_ms"],
            fields["stored_bytes"],
            fields["retries"],
            fields["properties"],
        )


def samples(count: int, label: str = "message", tag: str = "plain") -> list[Message]:
    """Distinct messages, sorted by body, with text that a careless codec would damage."""
    return [
        Message(
            body=f"{label} {number:04} héllo 消息 🚀",
            tag=tag,
            keys=f"order-{number} 键-{number}",
            properties={"number": str(number), "quoted": '"a\\b"\t{c}', "città": "东京 🗼"},
        )
        for number in range(count)
    ]


def asking(message: Message, **properties: object) -> Message:
    """The message with properties that are meant for the broker, such as DELAY."""
    added = {name: str(value) for name, value in properties.items()}
    return replace(message, properties=message.properties | added)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def in_order(deliveries: Iterable[Delivery]) -> list[Message]:
    return [delivery.message for delivery in deliveries]


def by_body(deliveries: Iterable[Delivery]) -> list[Message]:
    return sorted(in_order(deliveries), key=lambda message: message.body)
