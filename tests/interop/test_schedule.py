"""Delay levels, timers and recall."""

import pytest

from tests.interop.clients import Clients
from tests.interop.driver import JAVA, ClientError, Library
from tests.interop.messages import asking, by_body, in_order, now_ms, samples
from tests.interop.rules import DELAY_SECONDS, MAX_TIMER_DELAY_SECONDS


@pytest.mark.parametrize("library", [*JAVA, Library.GO, Library.CPP])
def test_a_message_waits_for_its_delay_level_and_a_level_too_high_is_the_last(
    clients: Clients, library: Library
) -> None:
    topic, producer = clients.new_topic(queues=1), clients.producer(library)
    waits = {99: DELAY_SECONDS[5], 4: DELAY_SECONDS[4], 1: DELAY_SECONDS[1], 0: 0}
    messages, sent_ms = samples(len(waits)), now_ms()
    receipts = producer.send(
        topic, [asking(each, DELAY=level) for each, level in zip(messages, waits, strict=True)]
    )

    reader = clients.reader(topic)
    assert by_body(reader.read(len(messages))) == messages
    for receipt, seconds in zip(receipts, waits.values(), strict=True):
        delivery = reader.find(receipt)
        assert delivery.stored_at_ms >= sent_ms + 1000 * seconds
        assert delivery.all_properties.get("REAL_TOPIC") == (topic if seconds else None)


def test_the_messages_of_one_level_keep_their_order_queue_and_tag(clients: Clients) -> None:
    topic, messages = clients.new_topic(queues=3), samples(30, tag="late")
    clients.producer().send(topic, [asking(each, DELAY=1) for each in messages], queue=2)

    reader = clients.reader(topic)
    reader.read(30, queue=2)
    assert in_order(reader.pull(0, tags="late", queue=2).deliveries) == messages


@pytest.mark.parametrize("library", [Library.JAVA_5, Library.GO])
def test_a_timer_is_never_early(clients: Clients, library: Library) -> None:
    topic, producer = clients.new_topic(queues=1), clients.producer(library)
    consumer, messages = clients.push_consumer(library, topic), samples(4)
    sent_ms = now_ms()
    timers = [
        ({"TIMER_DELAY_SEC": 2}, 2000),
        ({"TIMER_DELAY_MS": 2345}, 2345),
        ({"TIMER_DELIVER_MS": sent_ms + 2789}, 2789),
        ({"TIMER_DELIVER_MS": sent_ms - 60_000}, 0),
    ]
    for message, (timer, _) in zip(messages, timers, strict=True):
        producer.send(topic, [asking(message, **timer)])

    deliveries = consumer.receive(4)
    assert by_body(deliveries) == messages
    for delivery in deliveries:
        _, wait_ms = timers[messages.index(delivery.message)]
        assert delivery.stored_at_ms >= sent_ms + wait_ms


@pytest.mark.parametrize("delay", [MAX_TIMER_DELAY_SECONDS + 60, "soon"])
def test_a_timer_past_the_limit_or_with_no_number_is_refused(
    clients: Clients, delay: object
) -> None:
    topic, (message,) = clients.new_topic(queues=1), samples(1)
    with pytest.raises(ClientError, match="CODE: 13"):
        clients.producer().send(topic, [asking(message, TIMER_DELAY_SEC=delay)])


def test_a_recalled_message_never_comes_and_a_delivered_one_cannot_be_recalled(
    clients: Clients,
) -> None:
    topic, producer, (gone, kept) = clients.new_topic(queues=1), clients.producer(), samples(2)
    due_ms = now_ms() + 5000
    (first,) = producer.send(topic, [asking(gone, TIMER_DELIVER_MS=due_ms)])
    assert producer.recall(topic, first.recall_handle) == first.id
    (second,) = producer.send(topic, [asking(kept, TIMER_DELIVER_MS=due_ms + 1000)])

    assert in_order(clients.reader(topic).read(1)) == [kept]
    with pytest.raises(ClientError, match="CODE: 604"):
        producer.recall(topic, second.recall_handle)
