"""POP: the Java client, and then each request on a plain socket.

All have JSON headers, since a binary one has no room for POP's request codes.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import Library
from tests.interop.leases import (
    ACK,
    CHANGE,
    NOTIFICATION,
    ORDERED_REVIVE_QUEUE,
    PEEK,
    POLLING_INFO,
    Popper,
    bodies,
    records,
)
from tests.interop.messages import by_body, in_order, now_ms, samples
from tools import wire
from tools.servers import Implementation, Ramjet, Site

# Time enough for a few requests on a crowded machine.
SHORT_MS = 3000


@pytest.fixture
def site(shared_site: Site, shared_servers: None) -> Site:
    return shared_site


@pytest.fixture
def popper(site: Site) -> Popper:
    return Popper.create(site.broker_port, site.broker_name)


def popping_group(clients: Clients, topic: str) -> str:
    group = unique("group")
    clients.site.ask(wire.create_group(group)).required()
    output = clients.mqadmin(
        f"setConsumeMode -b {clients.site.broker} -t {topic} -g {group} -m POP"
    )
    assert "success" in output, output
    return group


def check_that_only_these_return(popper: Popper, expected: list[str]) -> None:
    """Of leases that end no later than theirs."""
    again = popper.take(len(expected))
    assert sorted((each.body, each.retries) for each in again) == [(body, 1) for body in expected]
    assert popper.pop(pollTime=300) == []
    assert popper.end(popper.retry_topic) == len(expected)


def test_two_java_consumers_pop_every_message_with_their_tags_once(clients: Clients) -> None:
    topic, producer = clients.new_topic(queues=4), clients.producer()
    group = popping_group(clients, topic)
    before, after = samples(50, "a", tag="red"), samples(50, "b", tag="blue")
    producer.send(topic, [*samples(40, tag="green"), *before])
    consumers = [
        clients.push_consumer(Library.JAVA_5, topic, group, tags="red || blue", pop=True)
        for _ in range(2)
    ]
    producer.send(topic, [*samples(40, tag="green"), *after])

    deliveries = eventually(
        lambda: [each for consumer in consumers for each in consumer.received()],
        lambda so_far: len(so_far) >= 100,
    )
    assert by_body(deliveries) == before + after
    assert all("POP_CK" in each.all_properties for each in deliveries)


def test_a_message_that_a_popping_java_consumer_fails_comes_again_with_a_higher_count(
    clients: Clients,
) -> None:
    topic, messages = clients.new_topic(queues=1), samples(1)
    group = popping_group(clients, topic)
    (receipt,) = clients.producer().send(topic, messages)
    consumer = clients.push_consumer(Library.JAVA_5, topic, group, failures=2, pop=True)

    deliveries = consumer.receive(3)
    assert in_order(deliveries) == messages * 3
    assert [(each.receipt.id, each.retries) for each in deliveries] == [
        (receipt.id, retries) for retries in range(3)
    ]
    assert clients.reader(f"%RETRY%{group}_{topic}").max_offset() == 2


def test_the_broker_deals_queues_by_the_groups_mode(site: Site) -> None:
    popper = Popper.create(site.broker_port, site.broker_name, queues=6)
    names = {"topic": popper.topic, "consumerGroup": popper.group}

    def set_mode(**fields: object) -> int:
        return popper.ask(wire.Request(401, body=json.dumps(names | fields).encode())).code

    def dealt(client: str, strategy: str = "AVG") -> set[tuple[str, int]]:
        asker = {"clientId": client, "strategyName": strategy, "messageModel": "CLUSTERING"}
        reply = popper.ask(wire.Request(400, body=json.dumps(names | asker).encode())).required()
        shares = json.loads(reply.body).get("messageQueueAssignments") or []
        return {(each["mode"], each["messageQueue"]["queueId"]) for each in shares}

    port = site.broker_port
    with wire.Peer(port) as first, wire.Peer(port) as second, wire.Peer(port) as third:
        for client, member in {"a": first, "b": second, "c": third}.items():
            member.ask(wire.join_group(client, popper.group, popper.topic)).required()
        assert eventually(lambda: dealt("b"), bool) == {("PULL", 2), ("PULL", 3)}
        assert dealt("b", "AVG_BY_CIRCLE") == {("PULL", 1), ("PULL", 4)}
        assert dealt("b", "UNHEARD_OF") == set()
        assert set_mode(mode="POP", popShareQueueNum=0) == 0
        assert dealt("b") == {("POP", -1)}
        assert set_mode(mode="POP", popShareQueueNum=1) == 0
        assert dealt("b") == {("POP", queue) for queue in (2, 3, 4, 5)}
        assert set_mode(mode="POP", topic=f"%RETRY%{popper.group}") == 16


def test_a_pop_gathers_from_every_queue_and_leases_each_message_once(site: Site) -> None:
    popper = Popper.create(site.broker_port, site.broker_name, queues=4)
    places = [(queue, offset) for queue in range(4) for offset in range(10)]
    for queue in range(4):
        popper.send(*(f"{queue} {offset}" for offset in range(10)), queue=queue)

    reply = popper.ask(popper.pop_request())
    first = popper.leases(reply)
    assert (len(first), reply.fields["restNum"]) == (32, "8")
    leases = first + popper.take(8)
    assert sorted((each.queue, each.offset) for each in leases) == places
    assert all(each.body == f"{each.queue} {each.offset}" for each in leases)
    assert popper.pop() == []
    assert len(replace(popper, group=unique("group")).take(10, queueId=2)) == 10


@pytest.mark.parametrize(
    ("kind", "expression"), [("TAG", "red || blue"), ("SQL92", "size > 1 AND TAGS <> 'green'")]
)
def test_a_pop_passes_over_what_its_filter_rejects(
    popper: Popper, kind: str, expression: str
) -> None:
    for size, tag in enumerate(["plain", "green", "red", "green", "blue"]):
        popper.send(tag, TAGS=tag, size=size)

    leases = popper.take(2, expType=kind, exp=expression)
    assert [(each.body, each.offset) for each in leases] == [("red", 2), ("blue", 4)]
    assert popper.pop() == []


def test_a_bad_pop_is_refused_and_leases_nothing(popper: Popper) -> None:
    popper.send("a")
    closed = unique("group")
    popper.ask(wire.create_group(closed, consumeEnable=False)).required()
    cases: list[tuple[dict[str, object], int]] = [
        ({"maxMsgNums": 33}, 29),
        ({"queueId": 1}, 29),
        ({"topic": "absent"}, 17),
        ({"consumerGroup": closed}, 16),
        ({"expType": "SQL92", "exp": "size >"}, 23),
    ]
    for fields, expected in cases:
        request = popper.pop_request()
        assert popper.ask(replace(request, fields={**request.fields, **fields})).code == expected
    assert bodies(popper.take(1)) == ["a"]


def test_only_rocketmq_turns_away_a_client_whose_clock_is_slow(
    subject: Implementation, popper: Popper
) -> None:
    popper.send("a")
    leases = popper.pop(bornTime=now_ms() - 60_000, pollTime=1000)
    assert bodies(leases) == (["a"] if isinstance(subject, Ramjet) else [])


def test_only_what_is_not_acknowledged_returns_and_not_before_its_time(popper: Popper) -> None:
    popper.send("a", "b", "c")
    a, b, c = popper.take(3, SHORT_MS)
    popper.ack(c, a, a)

    (again,) = popper.take(1)
    assert (again.body, again.retries, again.retry_mark) == ("b", 1, 1)
    assert again.pop_ms >= b.end_ms
    assert popper.end(popper.retry_topic) == 1


def test_a_batch_ack_settles_the_messages_of_its_bits(popper: Popper) -> None:
    popper.send(*"abcdefghijkl")
    popper.take(1)
    leases = popper.take(11, SHORT_MS)

    assert popper.ack_batch([]).code == 208
    popper.ack_batch([each for each in leases if each.body not in "cj"]).required()
    check_that_only_these_return(popper, ["c", "j"])


def test_a_change_replaces_the_lease_and_its_receipt(popper: Popper) -> None:
    popper.send("extended", "settled", "stale", "untouched")
    extended, settled, stale, _ = popper.take(4, SHORT_MS)
    assert popper.change(extended, 600_000).invisible_ms == 600_000
    popper.ack(popper.change(settled, SHORT_MS - 1))
    # With the same pop time, the two receipts would be one.
    eventually(now_ms, lambda now: now > stale.pop_ms)
    assert popper.change(stale, SHORT_MS).pop_ms > stale.pop_ms
    popper.ack(stale)

    check_that_only_these_return(popper, ["stale", "untouched"])


def test_a_suspended_message_returns_with_the_same_count(popper: Popper) -> None:
    popper.send("counted", "suspended")
    counted, suspended = popper.take(2)
    popper.change(counted, 100)
    popper.change(suspended, 100, suspend="true")

    again = {each.body: each.retries for each in popper.take(2)}
    assert again == {"counted": 1, "suspended": 0}


def test_a_malformed_receipt_is_refused_and_settles_nothing(popper: Popper) -> None:
    popper.send("a")
    (lease,) = popper.take(1, SHORT_MS)
    words = lease.receipt.split()
    malformed = ["junk", " ".join(words[:3]), " ".join(["x", *words[1:]])]
    malformed += [" ".join([words[0], "9" * 30, *words[2:]])]

    for receipt in malformed:
        assert popper.about(ACK, lease, extraInfo=receipt).code == 1, receipt
    for receipt in malformed[:2]:
        assert popper.about(CHANGE, lease, extraInfo=receipt, invisibleTime=600_000).code == 1
    check_that_only_these_return(popper, ["a"])


@pytest.mark.parametrize("request_code", [ACK, CHANGE], ids=["ack", "change"])
def test_a_receipt_for_a_place_that_does_not_exist_is_refused(
    popper: Popper, request_code: int
) -> None:
    popper.send("a")
    (lease,) = popper.take(1)

    def answer(**place: object) -> int:
        return popper.about(request_code, lease, invisibleTime=600_000, **place).code

    assert answer(topic="absent") == 17
    assert [answer(queueId=queue) for queue in (-1, 1)] == [13, 13]
    assert [answer(offset=offset) for offset in (-1, 2)] == [208, 208]
    assert answer(offset=1) == {ACK: 0, CHANGE: 208}[request_code]


def test_a_foreign_receipt_is_accepted_and_settles_nothing(site: Site) -> None:
    popper = Popper.create(site.broker_port, site.broker_name, queues=2)
    other_group = replace(popper, group=unique("group"))
    other_topic = replace(Popper.create(site.broker_port, site.broker_name), group=popper.group)
    popper.send("a", "b")
    popper.send("c", queue=1)
    other_topic.send("d")
    (a,) = popper.take(1, SHORT_MS, queueId=0)
    eventually(now_ms, lambda now: now > a.pop_ms)
    (b,) = popper.take(1, SHORT_MS, queueId=0)
    popper.take(1, SHORT_MS, queueId=1)

    other_group.ack(a)
    other_topic.ack(a)
    popper.ack(replace(a, offset=b.offset), replace(a, queue=1), replace(a, pop_ms=a.pop_ms - 1))
    check_that_only_these_return(popper, ["a", "b", "c"])


def test_the_receipt_of_an_expired_lease_does_not_settle_the_next(popper: Popper) -> None:
    popper.send("a")
    (expired,) = popper.take(1, 100)
    (retry,) = popper.take(1, 1000)
    popper.ack(expired, replace(retry, pop_ms=expired.pop_ms))

    assert [(each.body, each.retries) for each in popper.take(1)] == [("a", 2)]


def test_a_peek_shows_what_a_pop_would_take_and_leases_nothing(popper: Popper) -> None:
    peek = popper.request(PEEK, maxMsgNums=2)
    assert popper.ask(peek).code == 19
    popper.send(*"abcd")
    popper.take(1)

    reply = popper.ask(peek)
    assert (bodies(records(reply)), reply.fields["restNum"]) == (["b", "c"], "3")
    assert bodies(popper.take(3)) == ["b", "c", "d"]
    assert popper.ask(popper.request(PEEK, maxMsgNums=2, topic="absent")).code == 17
    assert popper.ask(popper.request(PEEK, maxMsgNums=2, queueId=1)).code == 29


def test_a_notification_tells_of_a_message_and_leases_nothing(popper: Popper) -> None:
    def has_message(wait_ms: int) -> bool:
        reply = popper.ask(popper.request(NOTIFICATION, pollTime=wait_ms, bornTime=0))
        return reply.required().fields["hasMsg"] == "true"

    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(has_message, 60_000)
        assert not has_message(300)
        assert not waiting.done()
        popper.send("a")
        assert waiting.result(timeout=30)
    assert has_message(0)
    assert bodies(popper.take(1)) == ["a"]
    eventually(lambda: has_message(0), lambda has: not has)
    assert popper.ask(popper.request(NOTIFICATION, pollTime=0, bornTime=0, topic="no")).code == 17


def test_waiting_pops_are_counted_and_each_arrival_answers_one(site: Site) -> None:
    popper = Popper.create(site.broker_port, site.broker_name, queues=4)

    def await_waiters(count: int) -> None:
        eventually(
            lambda: popper.ask(popper.request(POLLING_INFO)).required().fields["pollingNum"],
            lambda waiters: waiters == str(count),
            seconds=30,
        )

    await_waiters(0)
    with ThreadPoolExecutor(3) as threads:
        pops = [threads.submit(popper.pop, pollTime=60_000) for _ in range(3)]
        for answered, body in enumerate("abc"):
            await_waiters(3 - answered)
            popper.send(body, queue=answered + 1)
            eventually(lambda: sum(pop.done() for pop in pops), (answered + 1).__eq__, seconds=30)
    assert sorted(bodies(pop.result()) for pop in pops) == [["a"], ["b"], ["c"]]
    await_waiters(0)
    assert popper.ask(popper.request(POLLING_INFO, topic="absent")).code == 17


def test_an_ordered_pop_blocks_its_queue_for_all_but_the_same_attempt(popper: Popper) -> None:
    popper.send(*"abcd")
    lost = popper.take(2, order="true", attemptId="first")
    assert {each.revive_queue for each in lost} == {ORDERED_REVIVE_QUEUE}
    assert popper.pop(order="true", attemptId="second") == []

    eventually(now_ms, lambda now: now > lost[0].pop_ms)
    a, b = popper.take(2, order="true", attemptId="first")
    assert bodies([a, b]) == bodies(lost) == ["a", "b"]
    popper.ack(*lost)
    assert popper.about(ACK, replace(a, offset=3)).code == 13
    popper.ack(b)
    assert popper.pop(order="true", attemptId="second") == []

    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(popper.pop, order="true", attemptId="second", pollTime=60_000)
        eventually(
            lambda: popper.ask(popper.request(POLLING_INFO)).fields["pollingNum"], "1".__eq__
        )
        popper.ack(a)
        assert bodies(waiting.result(timeout=30)) == ["c", "d"]


def test_an_ordered_message_returns_in_place_with_a_count(popper: Popper) -> None:
    popper.send(*"abc")
    a, b = popper.take(2, order="true", attemptId="first")
    popper.ack(a)
    changed = popper.change(b, 500)
    assert changed.pop_ms == b.pop_ms

    request = popper.pop_request(order="true", attemptId="second", pollTime=1000)
    reply = eventually(lambda: popper.ask(request), lambda reply: reply.is_success)
    again = popper.leases(reply)
    assert [(each.body, each.retry_mark) for each in again] == [("b", 0), ("c", 0)]
    assert again[0].pop_ms >= changed.end_ms
    counts = set(reply.fields["orderCountInfo"].split(";"))
    assert counts - {"0 qo0%2 0"} == {"0 qo0%1 1", "0 0 0"}


def test_a_priority_topic_gives_its_highest_first(site: Site) -> None:
    kind = "+message.type=PRIORITY"
    popper = Popper.create(site.broker_port, site.broker_name, queues=4, attributes=kind)
    for priority in (1, 0, 9, 2, 0, 3, 1):
        popper.send(str(priority), _SYS_MSG_PRIORITY_=priority)

    leases = [popper.take(1)[0] for _ in range(3)] + popper.take(4)
    assert bodies(leases) == list("9321100")
    assert [each.queue for each in leases] == [3, 3, 2, 1, 1, 0, 0]
