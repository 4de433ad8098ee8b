import time

import pytest

from tests.interop.clients import Clients, Pulled, eventually, unique
from tests.interop.driver import JAVA, JAVA_BINARY, Library
from tests.interop.messages import in_order, samples


@pytest.mark.parametrize("library", JAVA + JAVA_BINARY)
def test_a_pull_says_where_it_stands_in_the_queue(clients: Clients, library: Library) -> None:
    topic, messages = clients.new_topic(queues=1), samples(40)
    consumer = clients.pull_consumer(library, topic)
    assert consumer.pull(0) == Pulled("NO_NEW_MSG", 0, 0, 0, [])

    clients.producer(library).send(topic, messages)
    stored = consumer.read(40)
    assert in_order(stored) == messages
    assert consumer.pull(0) == Pulled("FOUND", 32, 0, 40, stored[:32])
    assert consumer.pull(35) == Pulled("FOUND", 40, 0, 40, stored[35:])
    assert consumer.pull(40) == Pulled("NO_NEW_MSG", 40, 0, 40, [])
    assert consumer.pull(99) == Pulled("OFFSET_ILLEGAL", 40, 0, 40, [])
    assert consumer.pull(0, tags="absent") == Pulled("NO_MATCHED_MSG", 40, 0, 40, [])


@pytest.mark.parametrize("library", [Library.GO, Library.CPP])
def test_pulls_walk_a_queue_to_its_end(clients: Clients, library: Library) -> None:
    topic = clients.new_topic(queues=1)
    clients.producer(library).send(topic, samples(70))
    stored = clients.pull_consumer(Library.JAVA_5, topic).read(70)

    assert clients.pull_consumer(library, topic).pull_all() == stored


@pytest.mark.parametrize("library", JAVA)
def test_the_broker_itself_filters_by_tag(clients: Clients, library: Library) -> None:
    # The client filters again, but unaided it would see only the first 32 messages.
    topic, wanted = clients.new_topic(queues=1), samples(3, tag="标签🏷")
    clients.producer(library).send(topic, samples(40, tag="other") + wanted)
    consumer = clients.pull_consumer(library, topic)
    consumer.read(43)

    assert in_order(consumer.pull(0, tags="absent || 标签🏷").deliveries) == wanted


@pytest.mark.parametrize("library", JAVA + JAVA_BINARY)
def test_a_send_wakes_a_long_poll(clients: Clients, library: Library) -> None:
    topic, messages = clients.new_topic(queues=1), samples(1)
    consumer = clients.pull_consumer(library, topic)
    consumer.start_long_poll(0)
    # This follows the long poll on its connection, so the broker has seen both.
    assert consumer.pull(0).status == "NO_NEW_MSG"
    assert consumer.long_poll_result() is None

    clients.producer(library).send(topic, messages)
    woken = eventually(consumer.long_poll_result, bool)
    assert woken is not None
    assert (in_order(woken.deliveries), woken.next_offset) == (messages, 1)


@pytest.mark.parametrize("library", JAVA)
def test_offsets_are_found_by_position_and_by_time(clients: Clients, library: Library) -> None:
    topic, producer = clients.new_topic(queues=1), clients.producer(library)
    consumer = clients.pull_consumer(library, topic)
    assert (consumer.min_offset(), consumer.max_offset()) == (0, 0)

    producer.send(topic, samples(3, "early"), "batch")
    early_ms = consumer.read(3)[0].stored_at_ms
    assert abs(early_ms / 1000 - time.time()) < 600
    eventually(time.time, lambda now: now * 1000 > early_ms + 20)
    producer.send(topic, samples(4, "late"), "batch")
    late_ms = consumer.read(7)[3].stored_at_ms

    assert (consumer.min_offset(), consumer.max_offset()) == (0, 7)
    times_ms = [0, early_ms, early_ms + 1, late_ms, late_ms + 1]
    assert [consumer.offset_at(time_ms) for time_ms in times_ms] == [0, 0, 3, 3, 7]


@pytest.mark.parametrize("library", JAVA)
def test_a_lite_pull_consumer_seeks_and_its_successor_starts_at_its_commit(
    clients: Clients, library: Library
) -> None:
    topic, group, messages = clients.new_topic(queues=1), unique("group"), samples(20)
    producer = clients.producer(library)
    producer.send(topic, messages)
    first = clients.lite_pull_consumer(library, topic, group)
    assert in_order(first.poll(20)) == messages

    first.seek(15)
    assert in_order(first.poll(5)) == messages[15:]
    first.commit()
    first.close()
    eventually(clients.pull_consumer(library, topic, group).committed_offset, lambda at: at == 20)

    later = samples(3, "later")
    producer.send(topic, later)
    assert in_order(clients.lite_pull_consumer(library, topic, group).poll(3)) == later


@pytest.mark.parametrize("library", JAVA)
def test_a_queue_lock_has_one_owner_in_each_group(clients: Clients, library: Library) -> None:
    topic, group = clients.new_topic(queues=2), unique("group")
    owner, rival = (clients.pull_consumer(library, topic, group) for _ in range(2))

    assert owner.lock(0)
    assert owner.lock(0)
    assert not rival.lock(0)
    assert rival.lock(1)
    assert clients.pull_consumer(library, topic).lock(0)

    rival.unlock(0)
    assert not rival.lock(0)
    owner.unlock(0)
    assert rival.lock(0)
