"""Scenarios that start servers of their own: restarts, and mixtures with RocketMQ's."""

import random

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import Library
from tests.interop.messages import Message, by_body, samples
from tools.servers import Implementation, RocketMQ, Site


def check_that_messages_flow(clients: Clients) -> str:
    """Returns the topic that it used."""
    topic, messages = clients.new_topic(queues=4), samples(20)
    with clients:
        clients.producer(Library.GO).send(topic, messages)
        assert by_body(clients.push_consumer(Library.JAVA_5, topic).receive(20)) == messages
    return topic


def queue_entries(site: Site, topic: str) -> list[bytes]:
    """The first thousand entries, used or not, of each of the topic's ConsumeQueues."""
    files = sorted(site.store.glob(f"consumequeue/{topic}/*/*"))
    return [file.read_bytes()[:20_000] for file in files]


def index_headers(site: Site) -> dict[str, bytes]:
    """The header of each IndexFile, which counts its entries."""
    headers = {}
    for path in site.store.glob("index/*"):
        with path.open("rb") as file:
            headers[path.name] = file.read(40)
    return headers


def test_a_group_resumes_after_a_restart(subject: Implementation, own: Clients) -> None:
    group, before, after = unique("group"), samples(20, "before"), samples(20, "after")
    with subject.nameserver(own.site):
        with subject.broker(own.site) as broker:
            with own:
                topic = own.new_topic(queues=2)
                own.producer().send(topic, before)
                consumer = own.push_consumer(Library.JAVA_5, topic, group)
                assert by_body(consumer.receive(20)) == before
                observer = own.pull_consumer(Library.JAVA_5, topic, group)
                eventually(
                    lambda: [observer.committed_offset(queue) for queue in (0, 1)],
                    lambda offsets: offsets == [10, 10],
                )
            broker.stop()

        with subject.broker(own.site), own:
            receipts = own.producer().send(topic, after)
            assert {receipt.offset for receipt in receipts} == set(range(10, 20))
            assert by_body(own.push_consumer(Library.JAVA_5, topic, group).receive(20)) == after


def test_the_broker_works_under_rocketmqs_name_server(
    subject: Implementation, own: Clients
) -> None:
    with RocketMQ().nameserver(own.site), subject.broker(own.site) as broker:
        topic = check_that_messages_flow(own)
        broker.stop()
        eventually(lambda: own.route(topic), lambda route: route is None)


# RocketMQ 5.5.0's name server cannot read its own broker's compressed registration.
@pytest.mark.parametrize(
    "registration", ["plain", pytest.param("compressed", marks=pytest.mark.ramjet_only)]
)
def test_rocketmqs_broker_works_under_the_name_server(
    subject: Implementation, own: Clients, registration: str
) -> None:
    rocketmq = RocketMQ(extra_broker_settings={"compressedRegister": registration == "compressed"})
    with subject.nameserver(own.site), rocketmq.broker(own.site) as broker:
        topic = check_that_messages_flow(own)
        broker.kill()
        eventually(lambda: own.route(topic), lambda route: route is None)


def test_rocketmq_serves_the_store_after_a_clean_stop(
    subject: Implementation, own: Clients
) -> None:
    group, noise = unique("group"), random.Random(1)
    bulky = [Message(noise.randbytes(noise.randrange(400_000)).hex() + "x") for _ in range(100)]

    with subject.nameserver(own.site):
        with subject.broker(own.site) as broker:
            with own:
                topic, producer = own.new_topic(queues=3), own.producer()
                producer.send(topic, samples(30, "first") + bulky + samples(20, "last", tag="标签"))
                producer.send(topic, samples(10, "batch"), "batch")
                consumer = own.pull_consumer(Library.JAVA_5, topic, group)
                eventually(lambda: sum(map(consumer.max_offset, range(3))), lambda n: n == 160)
                written = [consumer.read(50, queue) for queue in range(3)]
                consumer.commit(17, queue=1)
                route = own.route(topic)
            broker.stop()
        assert len(list(own.site.store.glob("commitlog/*"))) >= 3
        entries = queue_entries(own.site, topic)
        assert len(entries) == 3
        headers = index_headers(own.site)
        assert headers

        with RocketMQ().broker(own.site), own:
            eventually(lambda: own.route(topic), lambda seen: seen == route)
            consumer = own.pull_consumer(Library.JAVA_5, topic, group)
            assert consumer.committed_offset(queue=1) == 17
            for queue, deliveries in enumerate(written):
                assert consumer.read(0, queue) == deliveries
            # RocketMQ could also have served them by repairing the queues from the log.
            assert queue_entries(own.site, topic) == entries
            tagged = [delivery for delivery in written[0] if delivery.message.tag == "标签"]
            assert consumer.pull(0, tags="标签").deliveries == tagged

            producer, stored = own.producer(), [each for queue in written for each in queue]
            keyed = [each for each in stored if "键-7" in each.message.keys.split()]
            assert len(keyed) == 3
            assert by_body(producer.find_by_key(topic, "键-7")) == by_body(keyed)
            assert producer.find_by_unique_key(topic, tagged[0].receipt.id) == tagged[:1]
            # Likewise, it could have indexed them itself.
            assert index_headers(own.site) == headers

            (receipt,) = producer.send(topic, samples(1), queue=2)
            assert receipt.offset == len(written[2])
