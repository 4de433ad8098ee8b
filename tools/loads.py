"""Loads that several benchmarks run, and the checks that nothing of them was lost."""

from tools import wire
from tools.session import Load, LoadError, Session, milliseconds
from tools.wire import Peer

LEAD_IN_SECONDS = 1
GB = 10**9
BODY_BYTES = 1024
TOPIC = "RamjetScale"
QUEUES_PER_TOPIC = 8
FEW_QUEUES = 16


def require(condition: bool, failure: str) -> None:
    if not condition:
        raise LoadError(failure)


def timed_load(session: Session, seconds: float, **flags: object) -> Load:
    times = {"warmup": milliseconds(LEAD_IN_SECONDS), "duration": milliseconds(seconds)}
    return session.load(**(times | flags))


def acknowledged(load: Load) -> int:
    sent = load.report["sent"]
    require(sent["errors"] == 0, f"{sent['errors']:,} sends failed: {sent['first_error']}")
    return int(sent["messages"])


def fill(session: Session, size: int, **flags: object) -> int:
    return acknowledged(session.load(messages=size // BODY_BYTES, **flags))


def check_all_read(load: Load, messages: int) -> None:
    received = load.report["received"]
    require(received["errors"] == 0, f"pulls failed: {received['first_error']}")
    require(received["messages"] == messages, f"read {received['messages']:,} of {messages:,}")


def check_queue_ends(session: Session, queues: int, messages: int) -> None:
    """Reading all would take too long. The queues must add up, and serve their last messages."""
    with Peer(session.site.broker_port) as broker:
        ends = broker.queue_ends(TOPIC, queues)
        require(sum(ends) >= messages, f"the queues hold {sum(ends):,} of {messages:,} messages")
        places = [(queue, end - 1) for queue, end in enumerate(ends)]
        pulls = broker.ask_all(wire.pull_one(TOPIC, *place) for place in places)
        served = [reply.first_message()[:2] for reply in pulls]
        require(served == places, "a queue's last message belongs elsewhere")
