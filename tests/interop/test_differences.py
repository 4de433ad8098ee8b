"""Where Ramjet means to differ from RocketMQ; see docs/compatibility.md."""

import pytest

from tests.interop.clients import Clients, SendMode
from tests.interop.driver import JAVA, ClientError, Library
from tests.interop.messages import Message, in_order, samples

pytestmark = pytest.mark.ramjet_only


@pytest.mark.parametrize(
    ("library", "mode", "properties", "code"),
    [
        (Library.JAVA_5, "sync", {"DELAY": "1"}, 13),
        (Library.JAVA_4, "sync", {"DELAY": "1"}, 13),
        (Library.GO, "sync", {"DELAY": "1"}, 13),
        (Library.JAVA_5, "sync", {"TIMER_DELAY_SEC": "1"}, 13),
        (Library.JAVA_5, "sync", {"TIMER_DELAY_MS": "1000"}, 13),
        (Library.JAVA_5, "sync", {"TIMER_DELIVER_MS": "4102444800000"}, 13),
        (Library.JAVA_5, "transaction", {}, 16),
        (Library.JAVA_4, "transaction", {}, 16),
    ],
)
def test_a_message_that_should_be_held_back_is_refused_and_not_stored(
    clients: Clients, library: Library, mode: SendMode, properties: dict[str, str], code: int
) -> None:
    topic, producer, plain = clients.new_topic(queues=1), clients.producer(library), samples(1)
    with pytest.raises(ClientError, match=f"CODE: {code},? +DESC: .*not supported"):
        producer.send(topic, [Message("held", properties=properties)], mode)

    producer.send(topic, plain)
    assert in_order(clients.pull_consumer(Library.JAVA_5, topic).read(1)) == plain


@pytest.mark.parametrize("library", JAVA)
def test_a_consumer_with_an_sql_filter_does_not_start(clients: Clients, library: Library) -> None:
    with pytest.raises(ClientError, match=r"DESC: .*SQL92"):
        clients.push_consumer(library, clients.new_topic(queues=1), sql="number > 1")


@pytest.mark.parametrize("library", JAVA)
def test_a_new_group_stands_at_the_start_of_a_young_queue(
    clients: Clients, library: Library
) -> None:
    topic = clients.new_topic(queues=2)
    clients.producer(library).send(topic, samples(3), queue=1)

    consumer = clients.pull_consumer(library, topic)
    assert [consumer.committed_offset(queue) for queue in (0, 1)] == [0, 0]
