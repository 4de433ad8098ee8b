import pytest

from tests.interop.clients import Clients, Producer, eventually, unique
from tests.interop.driver import JAVA, Library
from tests.interop.messages import asking, in_order, now_ms, samples
from tests.interop.rules import CHECK_LIMIT

pytestmark = pytest.mark.parametrize("library", JAVA)

DISCARDED = "TRANS_CHECK_MAX_TIME_TOPIC"


def member(clients: Clients, library: Library, topic: str, group: str | None = None) -> Producer:
    producer = clients.producer(library, group)
    producer.announce(topic)
    return producer


def test_only_a_committed_message_is_delivered(clients: Clients, library: Library) -> None:
    topic, (undone, undecided, done) = clients.new_topic(queues=1), samples(3)
    producer = member(clients, library, topic)
    producer.send_in_transaction(topic, undone, "ROLLBACK_MESSAGE")
    producer.send_in_transaction(topic, undecided, "UNKNOW")
    receipt = producer.send_in_transaction(topic, done, "COMMIT_MESSAGE")

    eventually(producer.checks, lambda checks: undecided in [c.half.message for c in checks])
    (delivery,) = clients.reader(topic).read(1)
    assert (delivery.message, delivery.receipt.id) == (done, receipt.id)
    assert delivery.all_properties["TRAN_MSG"] == "true"
    assert "REAL_TOPIC" not in delivery.all_properties


def test_the_answer_to_a_check_decides(clients: Clients, library: Library) -> None:
    topic, (undone, done) = clients.new_topic(queues=1), samples(2)
    refuser, committer = member(clients, library, topic), member(clients, library, topic)
    refuser.answer_next_check("ROLLBACK_MESSAGE")
    refuser.send_in_transaction(topic, undone, "UNKNOW")
    eventually(refuser.checks, bool)
    committer.answer_next_check("COMMIT_MESSAGE")
    receipt = committer.send_in_transaction(topic, done, "UNKNOW")

    assert in_order(clients.reader(topic).read(1)) == [done]
    half = committer.checks()[0].half
    assert (half.message, half.all_properties["UNIQ_KEY"]) == (done, receipt.id)
    assert half.all_properties["TRANSACTION_CHECK_TIMES"] == "1"


def test_another_producer_of_the_group_is_asked_when_the_sender_has_gone(
    clients: Clients, library: Library
) -> None:
    topic, group, (message,) = clients.new_topic(queues=1), unique("producers"), samples(1)
    heir, sender = member(clients, library, topic, group), member(clients, library, topic, group)
    heir.answer_next_check("COMMIT_MESSAGE")
    sender.send_in_transaction(topic, message, "UNKNOW")
    sender.close()

    assert in_order(clients.reader(topic).read(1)) == [message]
    assert heir.checks()[0].half.message == message


def test_no_check_comes_during_the_immunity_time(clients: Clients, library: Library) -> None:
    topic, (message,) = clients.new_topic(queues=1), samples(1)
    producer, sent_ms = member(clients, library, topic), now_ms()
    producer.answer_next_check("COMMIT_MESSAGE")
    producer.send_in_transaction(topic, asking(message, CHECK_IMMUNITY_TIME_IN_SECONDS=3), "UNKNOW")

    assert in_order(clients.reader(topic).read(1)) == [message]
    assert producer.checks()[0].at_ms >= sent_ms + 3000


def test_a_half_is_discarded_at_the_check_limit_and_can_be_resumed(
    clients: Clients, library: Library
) -> None:
    topic, (message,) = clients.new_topic(queues=1), samples(1)
    producer = member(clients, library, topic)
    receipt = producer.send_in_transaction(topic, message, "UNKNOW")

    discarded = clients.reader(DISCARDED).find(receipt)
    assert (discarded.message, discarded.all_properties["REAL_TOPIC"]) == (message, topic)
    checks = eventually(producer.checks, lambda checks: len(checks) >= CHECK_LIMIT)
    counts = [int(check.half.all_properties["TRANSACTION_CHECK_TIMES"]) for check in checks]
    assert counts == list(range(1, CHECK_LIMIT + 1))
    reader = clients.reader(topic)
    assert reader.max_offset() == 0

    producer.answer_next_check("COMMIT_MESSAGE")
    producer.resume_checks(DISCARDED, discarded.receipt.offset_id)
    assert in_order(reader.read(1)) == [message]
