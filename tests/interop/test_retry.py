import itertools

import pytest

from tests.interop.clients import Clients
from tests.interop.driver import JAVA, Library
from tests.interop.messages import in_order, samples
from tests.interop.rules import DELAY_SECONDS


@pytest.mark.parametrize("library", [*JAVA, Library.GO])
def test_a_message_that_fails_comes_again_after_rising_delays(
    clients: Clients, library: Library
) -> None:
    topic, messages = clients.new_topic(queues=1), samples(1)
    consumer = clients.push_consumer(library, topic, clients.new_group(topic), failures=3)
    (receipt,) = clients.producer(library).send(topic, messages)

    deliveries = consumer.receive(4)
    assert in_order(deliveries) == messages * 4
    assert [delivery.retries for delivery in deliveries] == [0, 1, 2, 3]
    for level, (before, retry) in enumerate(itertools.pairwise(deliveries), start=3):
        assert retry.receipt.id == receipt.id
        assert retry.all_properties["RETRY_TOPIC"] == topic
        assert retry.all_properties["DELAY"] == str(level)
        assert retry.stored_at_ms - before.stored_at_ms >= 1000 * DELAY_SECONDS[level]


@pytest.mark.parametrize("library", [*JAVA, Library.GO])
def test_a_message_that_fails_too_often_becomes_a_dead_letter(
    clients: Clients, library: Library
) -> None:
    topic, messages = clients.new_topic(queues=1), samples(1)
    group = clients.new_group(topic)
    consumer = clients.push_consumer(library, topic, group, failures=99, max_retries=1)
    (receipt,) = clients.producer().send(topic, messages)

    (dead,) = clients.reader(f"%DLQ%{group}").read(1)
    assert (dead.message, dead.receipt.id, dead.retries) == (messages[0], receipt.id, 2)
    assert dead.all_properties["RETRY_TOPIC"] == topic
    assert dead.all_properties["ORIGIN_MESSAGE_ID"] == receipt.offset_id
    assert in_order(consumer.received()) == messages * 2


@pytest.mark.parametrize("library", JAVA)
def test_an_orderly_consumer_retries_in_place_and_then_leaves_a_dead_letter(
    clients: Clients, library: Library
) -> None:
    topic, (bad, good) = clients.new_topic(queues=1), samples(2)
    group = clients.new_group(topic)
    clients.producer().send(topic, [bad, good])
    consumer = clients.push_consumer(library, topic, group, orderly=True, failures=3, max_retries=2)

    (dead,) = clients.reader(f"%DLQ%{group}").read(1)
    assert dead.message == bad
    assert dead.all_properties["RETRY_TOPIC"] == topic
    assert in_order(consumer.receive(4)) == [bad, bad, bad, good]
    assert clients.reader(f"%RETRY%{group}").max_offset() == 0
