"""Where Ramjet means to differ from RocketMQ; see docs/compatibility.md."""

import pytest

from tests.interop.clients import Clients, eventually
from tests.interop.driver import JAVA, ClientError, Library
from tests.interop.messages import Receipt, asking, in_order, now_ms, samples

pytestmark = pytest.mark.ramjet_only


def test_a_timer_keeps_its_millisecond(clients: Clients) -> None:
    topic, producer, (message,) = clients.new_topic(queues=1), clients.producer(), samples(1)
    due_ms = now_ms() // 1000 * 1000 + 3_217
    producer.send(topic, [asking(message, TIMER_DELIVER_MS=due_ms)])

    (delivery,) = clients.reader(topic).read(1)
    assert delivery.all_properties["TIMER_OUT_MS"] == str(due_ms)


def test_a_delay_that_overflows_is_refused(clients: Clients) -> None:
    topic, (message,) = clients.new_topic(queues=1), samples(1)
    with pytest.raises(ClientError, match="CODE: 13"):
        clients.producer().send(topic, [asking(message, TIMER_DELAY_MS=2**63 - 1)])


def test_a_transaction_with_a_timer_is_refused(clients: Clients) -> None:
    topic, (message,) = clients.new_topic(queues=1), samples(1)
    timed = asking(message, TIMER_DELAY_MS=1000)
    # A 5.5.0 client would not send it.
    with pytest.raises(ClientError, match="CODE: 13"):
        clients.producer(Library.JAVA_4).send_in_transaction(topic, timed, "COMMIT_MESSAGE")


def test_every_check_names_the_half_that_was_sent(clients: Clients) -> None:
    topic, producer, (message,) = clients.new_topic(queues=1), clients.producer(), samples(1)
    producer.announce(topic)
    receipt = producer.send_in_transaction(topic, message, "UNKNOW")

    halves = [check.half for check in eventually(producer.checks, lambda seen: len(seen) >= 2)]
    # In a check, the id is made from the offset in the log.
    assert {half.receipt for half in halves} == {Receipt(halves[0].receipt.id, receipt.offset)}


def test_the_brokers_own_properties_are_removed_from_a_send(clients: Clients) -> None:
    topic, messages = clients.new_topic(queues=1), samples(1)
    clients.producer(Library.GO).send(topic, [asking(messages[0], REAL_TOPIC="other", REAL_QID=7)])

    deliveries = clients.reader(topic).read(1)
    assert in_order(deliveries) == messages
    assert not {"REAL_TOPIC", "REAL_QID"} & deliveries[0].all_properties.keys()


@pytest.mark.parametrize("library", JAVA)
def test_a_new_group_stands_at_the_start_of_a_young_queue(
    clients: Clients, library: Library
) -> None:
    topic = clients.new_topic(queues=2)
    clients.producer(library).send(topic, samples(3), queue=1)

    consumer = clients.pull_consumer(library, topic)
    assert [consumer.committed_offset(queue) for queue in (0, 1)] == [0, 0]
