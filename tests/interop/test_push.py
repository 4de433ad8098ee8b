import itertools

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import JAVA, Library
from tests.interop.messages import by_body, in_order, samples

LANGUAGES = [Library.JAVA_5, Library.GO, Library.CPP]


@pytest.mark.parametrize("library", Library)
def test_a_consumer_gets_the_backlog_and_then_new_messages_of_its_tags(
    clients: Clients, library: Library
) -> None:
    topic, producer = clients.new_topic(queues=4), clients.producer(library)
    backlog, fresh = samples(12, "backlog", tag="red"), samples(12, "fresh", tag="green")
    unwanted = samples(8, "unwanted", tag="blue")

    producer.send(topic, unwanted + backlog)
    consumer = clients.push_consumer(library, topic, tags="red || green")
    assert by_body(consumer.receive(12)) == backlog
    producer.send(topic, unwanted + fresh)
    assert by_body(consumer.receive(24)) == backlog + fresh


@pytest.mark.parametrize(("sender", "receiver"), list(itertools.permutations(LANGUAGES, 2)))
def test_messages_cross_languages(clients: Clients, sender: Library, receiver: Library) -> None:
    topic, messages = clients.new_topic(queues=4), samples(20)
    receipts = clients.producer(sender).send(topic, messages)

    deliveries = clients.push_consumer(receiver, topic, tags="plain").receive(20)
    assert by_body(deliveries) == messages
    assert {delivery.receipt for delivery in deliveries} == set(receipts)
    assert {delivery.queue for delivery in deliveries} == {0, 1, 2, 3}


@pytest.mark.parametrize("library", JAVA)
def test_members_share_the_queues_as_they_join_and_leave(
    clients: Clients, library: Library
) -> None:
    topic, group, producer = clients.new_topic(queues=4), unique("group"), clients.producer(library)
    first = clients.push_consumer(library, topic, group)
    eventually(first.queues, lambda queues: len(queues) == 4)

    second = clients.push_consumer(library, topic, group)
    # Unless the broker tells it, a member rebalances only every 20 s.
    eventually(first.queues, lambda queues: len(queues) == 2, seconds=15)
    eventually(second.queues, lambda queues: queues == {0, 1, 2, 3} - first.queues())
    shared = samples(20, "both")
    producer.send(topic, shared)
    assert by_body(first.receive(10) + second.receive(10)) == shared
    assert {delivery.queue for delivery in second.received()} == second.queues()

    second.close()
    eventually(first.queues, lambda queues: len(queues) == 4)
    alone = samples(20, "alone")
    producer.send(topic, alone)
    eventually(lambda: in_order(first.received()), lambda got: all(m in got for m in alone))


@pytest.mark.parametrize("library", [Library.GO, Library.CPP])
def test_a_member_gives_up_queues_to_one_in_another_language(
    clients: Clients, library: Library
) -> None:
    topic, group, producer = clients.new_topic(queues=4), unique("group"), clients.producer()
    first = clients.push_consumer(library, topic, group)
    producer.send(topic, samples(4))
    first.receive(4)
    second = clients.push_consumer(Library.JAVA_5, topic, group)

    def split_of_one_message_per_queue() -> list[int]:
        probes = samples(4, unique("probe"))
        producer.send(topic, probes)
        shares = eventually(
            lambda: [[m for m in in_order(c.received()) if m in probes] for c in (first, second)],
            lambda shares: all(probe in shares[0] + shares[1] for probe in probes),
        )
        return [len(share) for share in shares]

    eventually(split_of_one_message_per_queue, lambda split: split == [2, 2])


@pytest.mark.parametrize("library", [*JAVA, Library.GO, Library.CPP])
def test_every_member_of_a_broadcast_group_gets_every_message(
    clients: Clients, library: Library
) -> None:
    topic, group, messages = clients.new_topic(queues=4), unique("group"), samples(20)
    members = [clients.push_consumer(library, topic, group, broadcast=True) for _ in range(2)]
    clients.producer(library).send(topic, messages)

    assert [by_body(member.receive(20)) for member in members] == [messages, messages]


@pytest.mark.parametrize("library", [*JAVA, Library.GO, Library.CPP])
def test_an_orderly_consumer_gets_each_queue_in_order(clients: Clients, library: Library) -> None:
    topic, producer = clients.new_topic(queues=3), clients.producer(library)
    sent = {queue: samples(50, f"queue {queue}") for queue in range(3)}
    for queue, messages in sent.items():
        producer.send(topic, messages, queue=queue)

    deliveries = clients.push_consumer(library, topic, orderly=True).receive(150)
    assert {q: in_order(d for d in deliveries if d.queue == q) for q in sent} == sent


@pytest.mark.parametrize("library", [*JAVA, Library.GO, Library.CPP])
def test_a_consumer_commits_its_progress(clients: Clients, library: Library) -> None:
    topic, group = clients.new_topic(queues=1), unique("group")
    clients.producer(library).send(topic, samples(10))
    clients.push_consumer(library, topic, group).receive(10)

    observer = clients.pull_consumer(Library.JAVA_5, topic, group)
    eventually(observer.committed_offset, lambda offset: offset == 10)
