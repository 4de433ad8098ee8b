import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import JAVA, Library
from tests.interop.messages import samples


@pytest.mark.parametrize("library", JAVA)
def test_a_trace_shows_who_sent_and_who_consumed(clients: Clients, library: Library) -> None:
    topic, producers, consumers = clients.new_topic(1), unique("producers"), unique("group")
    consumer = clients.push_consumer(library, topic, consumers, trace=True)
    (receipt,) = clients.producer(library, producers, trace=True).send(topic, samples(1))
    consumer.receive(1)

    def steps() -> set[tuple[str, ...]]:
        rows = clients.mqadmin(f"queryMsgTraceById -i {receipt.id}", library).splitlines()
        return {tuple(row.split()[:2]) for row in rows}

    eventually(steps, lambda seen: {("Pub", producers), ("Sub", consumers)} <= seen)
