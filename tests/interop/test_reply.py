import random

import pytest

from tests.interop.clients import Clients
from tests.interop.driver import Library
from tests.interop.messages import Message, in_order, samples


@pytest.mark.parametrize(
    ("requester", "responder"),
    [
        (Library.JAVA_5, Library.JAVA_4),
        (Library.JAVA_4, Library.JAVA_5_BINARY),
        (Library.JAVA_5_BINARY, Library.JAVA_5),
        (Library.GO, Library.JAVA_5),
    ],
)
def test_a_request_gets_its_reply_which_is_stored_too(
    clients: Clients, requester: Library, responder: Library
) -> None:
    topic, producer = clients.new_topic(queues=1), clients.producer(requester)
    if requester is Library.GO:
        # Unlike Java, it sends no heartbeat before its first request.
        producer.announce(topic)
    consumer = clients.push_consumer(responder, topic, replies=True)
    stored = clients.reader(f"{clients.site.cluster}_REPLY_TOPIC")
    earlier = stored.max_offset()
    compressed = Message(random.Random(1).randbytes(20_000).hex())
    requests = [*samples(3), compressed]

    replies = [producer.request(topic, request) for request in requests]
    assert replies == [f"re: {request.body}" for request in requests]
    assert len(consumer.receive(4)) == 4
    kept = {message.body for message in in_order(stored.read(earlier + 4)[earlier:])}
    # RocketMQ stores a compressed reply without the flag that says so.
    assert kept >= set(replies[:-1])
