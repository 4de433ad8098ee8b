"""Looking messages up. RocketMQ's index trails its log, hence the waits."""

import pytest

from tests.interop.clients import Clients, eventually
from tests.interop.driver import JAVA, ClientError, Library
from tests.interop.messages import Message, by_body, in_order, now_ms, samples


@pytest.mark.parametrize("library", JAVA)
def test_each_key_finds_its_messages_in_its_own_topic(clients: Clients, library: Library) -> None:
    topic, other, producer = clients.new_topic(4), clients.new_topic(1), clients.producer(library)
    first, second = samples(5, "first"), samples(5, "second")
    producer.send(other, samples(5, "other"))
    producer.send(topic, first)
    producer.send(topic, second, "batch")

    eventually(lambda: producer.find_by_key(topic, "order-4"), lambda found: len(found) == 2)
    assert by_body(producer.find_by_key(topic, "order-3")) == [first[3], second[3]]
    assert by_body(producer.find_by_key(topic, "键-1")) == [first[1], second[1]]
    assert producer.find_by_key(topic, "order") == []


def test_a_query_gives_the_newest_within_its_limits(clients: Clients) -> None:
    topic, producer = clients.new_topic(queues=1), clients.producer()
    messages, sent_ms = [Message(f"{number:02}", keys="same") for number in range(70)], now_ms()
    producer.send(topic, messages)

    def find(**limits: int) -> list[Message]:
        return in_order(producer.find_by_key(topic, "same", **limits))

    eventually(lambda: find(most=3), lambda found: found == messages[-3:])
    assert find(most=64, begin_ms=sent_ms - 5000, end_ms=now_ms() + 5000) == messages[-64:]
    assert find(end_ms=sent_ms - 5000) == []
    assert find(begin_ms=now_ms() + 5000) == []


def test_mqadmin_finds_messages_by_tag(clients: Clients) -> None:
    topic, producer = clients.new_topic(queues=2), clients.producer()
    producer.send(topic, [*samples(3, tag="blue"), Message("keyed", keys="red")])
    red = producer.send(topic, samples(3, tag="red"))

    def ids() -> set[str]:
        rows = clients.mqadmin(f"queryMsgByKey -t {topic} -k red -p T").splitlines()
        return {row.split()[0] for row in rows if row.strip() and not row.startswith("#")}

    eventually(ids, lambda found: found == {receipt.id for receipt in red})


@pytest.mark.parametrize("library", JAVA)
def test_a_message_is_found_by_its_unique_key_and_its_offset_id(
    clients: Clients, library: Library
) -> None:
    topic, producer = clients.new_topic(queues=1), clients.producer(library)
    _, receipt, _ = producer.send(topic, samples(3))
    _, stored, _ = clients.reader(topic).read(3)

    assert eventually(lambda: producer.find_by_unique_key(topic, receipt.id), bool) == [stored]
    assert producer.find_by_offset_id(topic, receipt.offset_id) == [stored]
    with pytest.raises(ClientError, match=r"CODE: 1\b"):
        producer.find_by_offset_id(topic, f"{receipt.offset_id[:16]}{1 << 40:016X}")
