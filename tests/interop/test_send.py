import random

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import JAVA, JAVA_BINARY, Library
from tests.interop.messages import Message, by_body, in_order, samples


@pytest.mark.parametrize("library", Library)
def test_sync_sends_are_stored_whole_at_consecutive_offsets(
    clients: Clients, library: Library
) -> None:
    topic, messages = clients.new_topic(queues=1), samples(40)
    receipts = clients.producer(library).send(topic, messages)

    assert [receipt.offset for receipt in receipts] == list(range(40))
    stored = clients.pull_consumer(Library.JAVA_5, topic).read(40)
    assert in_order(stored) == messages
    assert [delivery.receipt for delivery in stored] == receipts


@pytest.mark.parametrize("library", Library)
def test_each_async_send_learns_its_own_offset(clients: Clients, library: Library) -> None:
    topic, messages = clients.new_topic(queues=1), samples(200)
    receipts = clients.producer(library).send(topic, messages, "async")

    stored = clients.pull_consumer(Library.JAVA_5, topic).read(200)
    assert len(stored) == 200
    assert [stored[receipt.offset].message for receipt in receipts] == messages


@pytest.mark.parametrize("library", Library)
def test_oneway_sends_are_stored(clients: Clients, library: Library) -> None:
    topic, messages = clients.new_topic(queues=1), samples(20)
    clients.producer(library).send(topic, messages, "oneway")

    assert by_body(clients.pull_consumer(Library.JAVA_5, topic).read(20)) == messages


@pytest.mark.parametrize("library", [*JAVA, *JAVA_BINARY, Library.GO])
def test_a_batch_becomes_separate_messages(clients: Clients, library: Library) -> None:
    topic = clients.new_topic(queues=1)
    first, second = samples(10, "first", tag="one"), samples(5, "second", tag="two")
    producer = clients.producer(library)
    receipts = producer.send(topic, first, "batch") + producer.send(topic, second, "batch")

    assert [receipt.offset for receipt in receipts] == [0, 10]
    consumer = clients.pull_consumer(Library.JAVA_5, topic)
    stored = consumer.read(15)
    assert in_order(stored) == first + second
    assert [delivery.receipt.offset for delivery in stored] == list(range(15))
    assert in_order(consumer.pull(0, tags="two").deliveries) == second


@pytest.mark.parametrize("library", [*JAVA, Library.GO, Library.CPP])
def test_a_large_message_stays_compressed_until_it_is_consumed(
    clients: Clients, library: Library
) -> None:
    topic = clients.new_topic(queues=1)
    message = Message(random.Random(1).randbytes(1 << 20).hex())
    clients.producer(library).send(topic, [message])

    (delivery,) = clients.push_consumer(library, topic).receive(1)
    assert delivery.message == message
    assert 1 << 20 < delivery.stored_bytes < len(message.body)


@pytest.mark.parametrize("library", JAVA)
def test_the_vip_channel_takes_sends_and_queries(clients: Clients, library: Library) -> None:
    topic, messages = clients.new_topic(queues=1), samples(5)
    clients.producer(library, vip=True).send(topic, messages)

    assert in_order(clients.pull_consumer(library, topic, vip=True).read(5)) == messages


@pytest.mark.parametrize("library", [*JAVA, Library.GO, Library.CPP])
def test_a_send_creates_its_topic(clients: Clients, library: Library) -> None:
    topic, messages = unique("created"), samples(1)
    assert clients.route(topic) is None
    clients.producer(library).send(topic, messages)

    route = eventually(lambda: clients.route(topic), bool)
    assert route is not None
    assert (route["readQueueNums"], route["writeQueueNums"], route["perm"]) == (4, 4, 6)
    assert in_order(clients.push_consumer(Library.JAVA_5, topic).receive(1)) == messages
