"""What clients were told about one topic, to hold against what its brokers have in the end."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from tools import wire

QUEUES = 4

# A queue and an offset in it.
Place = tuple[int, int]


@dataclass(frozen=True)
class Audit:
    """Each is a count of messages or of places, and 0 if all is well."""

    # Acknowledged or delivered, and not where the client was told.
    lost: int = 0
    # Seen with two different messages.
    reused: int = 0
    # Acknowledged, and never given to the consumer.
    undelivered: int = 0


class Ledger:
    """A message is known by its label, which is its body without the padding. Any thread writes."""

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.acknowledged = 0
        self.repeats = 0
        self._lock = threading.Lock()
        self._labels: dict[Place, str] = {}
        self._contradicted: set[tuple[Place, str]] = set()
        self._delivered: set[Place] = set()
        self._owed: set[Place] = set()

    def note_acknowledgement(self, label: str, place: Place) -> None:
        with self._lock:
            self._note(label, place)
            self.acknowledged += 1
            if place not in self._delivered:
                self._owed.add(place)

    def note_delivery(self, label: str, place: Place) -> None:
        with self._lock:
            self._note(label, place)
            self.repeats += place in self._delivered
            self._delivered.add(place)
            self._owed.discard(place)

    def owed(self) -> set[Place]:
        """What has been acknowledged and not yet delivered."""
        with self._lock:
            return set(self._owed)

    def audit(self, stored: Mapping[Place, str]) -> Audit:
        with self._lock:
            told = [*self._labels.items(), *self._contradicted]
            lost = sum(stored.get(place) != label for place, label in told)
            seen = Counter(place for place, _ in {*told, *stored.items()})
            return Audit(lost, sum(count > 1 for count in seen.values()), len(self._owed))

    def _note(self, label: str, place: Place) -> None:
        if self._labels.setdefault(place, label) != label:
            self._contradicted.add((place, label))


def read_all(broker: wire.Peer, topic: str) -> dict[Place, str]:
    """Every message's label, by its place."""
    stored = {}
    for queue, end in enumerate(broker.queue_ends(topic, QUEUES)):
        offset = 0
        while offset < end:
            for _, found, body in broker.ask(wire.pull(topic, queue, offset, 32)).messages():
                stored[queue, found] = body.decode().rstrip()
                offset = found + 1
    return stored
