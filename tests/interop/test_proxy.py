"""RocketMQ 5's gRPC clients, through the stock proxy in cluster mode.

The scenarios are subtests of one test. That keeps them on one worker, with one proxy and one
process for each library, and lets them do their waiting at the same time.
"""

import json
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from tests.interop.clients import eventually
from tests.interop.driver import ClientError, Driver, GrpcLibrary
from tests.interop.leases import Record, records
from tests.interop.messages import Message, asking, now_ms, samples
from tests.interop.proxy import Gateway, Received
from tools import wire
from tools.process import free_port
from tools.servers import Implementation, Ramjet, RocketMQ, Site

BROKER_CONF = {
    "enablePropertyFilter": "true",
    "transactionTimeOut": 3000,
    "transactionCheckInterval": 1000,
    "transactionCheckMax": 10_000,
}
PROXY_SETTINGS = {"minInvisibleTimeMillsForRecv": 1000, "transactionHeartbeatPeriodSecond": 1}

Scenario = Callable[[Gateway], None]


def printable(count: int, label: str = "message", tag: str = "plain") -> list[Message]:
    """The proxy refuses a property with a control character."""
    return [asking(each, quoted='"a\\b" {c}') for each in samples(count, label, tag)]


def contents(received: list[Received]) -> list[Message]:
    return [each.message for each in received]


def by_body(received: list[Received]) -> list[Message]:
    return sorted(contents(received), key=lambda message: message.body)


def queue_end(gateway: Gateway, topic: str, queue: int = 0) -> int:
    return gateway.site.ask(wire.queue_end(topic, queue)).offset


def await_offsets_at_the_end(gateway: Gateway, topic: str, group: str, queues: int = 1) -> None:
    def lag(queue: int) -> int:
        offset = gateway.site.committed_offset(topic, queue, group) or 0
        return queue_end(gateway, topic, queue) - offset

    eventually(lambda: [lag(queue) for queue in range(queues)], lambda lags: not any(lags))


def dead_letter(gateway: Gateway, group: str) -> Record:
    pull = wire.pull(f"%DLQ%{group}", 0, 0, 32)
    (only,) = records(eventually(lambda: gateway.site.ask(pull), lambda reply: reply.is_success))
    return only


def a_simple_consumer_gets_normal_messages_whole(gateway: Gateway) -> None:
    topic, group, messages = (
        gateway.new_topic("NORMAL", queues=4),
        gateway.new_group(),
        printable(12),
    )
    producer, consumer = gateway.producer(topic), gateway.simple_consumer(topic, group)
    ids = [producer.send(message) for message in messages]

    received = consumer.receive(12)
    assert {each.id: each.message for each in received} == dict(zip(ids, messages, strict=True))
    assert {(each.topic, each.attempt) for each in received} == {(topic, 1)}
    consumer.ack(*received)
    await_offsets_at_the_end(gateway, topic, group, queues=4)

    with pytest.raises(ClientError, match=r"(?i)message ?type"):
        producer.send(messages[0], message_group="not for a normal topic")


def consumers_get_what_their_filters_select(gateway: Gateway) -> None:
    topic, group = gateway.new_topic("NORMAL", queues=2), gateway.new_group()
    producer = gateway.producer(topic)
    by_tag = gateway.push_consumer(topic, group, tags="red || blue")
    sql = "TAGS = 'green' AND number >= 2"
    by_sql = gateway.simple_consumer(topic, gateway.new_group(), sql=sql)
    blue, green, red = (printable(4, tag, tag) for tag in ("blue", "green", "red"))
    for message in [*blue, *green, *red]:
        producer.send(message)

    assert by_body(by_sql.receive(2)) == green[2:]
    assert by_body(by_tag.receive(8)) == blue + red
    await_offsets_at_the_end(gateway, topic, group, queues=2)


def a_simple_consumer_gets_again_what_it_does_not_acknowledge(gateway: Gateway) -> None:
    topic, group = gateway.new_topic("NORMAL"), gateway.new_group()
    producer, consumer = gateway.producer(topic), gateway.simple_consumer(topic, group)
    settled, dropped = printable(2)
    producer.send(settled)
    message_id = producer.send(dropped)

    (first,) = consumer.receive(1)
    consumer.change(first, 300)
    consumer.ack(first)
    attempts = consumer.receive(1, seconds=1) + consumer.receive(1)
    changed_ms = now_ms()
    consumer.change(attempts[1], 2)
    attempts += consumer.receive(1)

    assert first.message == settled
    assert [(each.message, each.id, each.topic, each.attempt) for each in attempts] == [
        (dropped, message_id, topic, attempt) for attempt in (1, 2, 3)
    ]
    assert attempts[2].at_ms >= changed_ms + 2000


def a_push_consumer_retries_and_then_leaves_a_dead_letter(gateway: Gateway) -> None:
    topic, group, (message,) = (
        gateway.new_topic("NORMAL"),
        gateway.new_group(retries=1),
        printable(1),
    )
    message_id = gateway.producer(topic).send(message)
    consumer = gateway.push_consumer(topic, group, failures=2)

    dead = dead_letter(gateway, group)
    assert (dead.body, dead.properties["UNIQ_KEY"]) == (message.body, message_id)
    assert [(each.message, each.attempt) for each in consumer.receive(2)] == [
        (message, 1),
        (message, 2),
    ]


def a_fifo_group_waits_for_each_ack(gateway: Gateway) -> None:
    topic, group = gateway.new_topic("FIFO", queues=4), gateway.new_group(fifo=True)
    producer, consumer = gateway.producer(topic), gateway.simple_consumer(topic, group)
    messages = printable(3)
    for message in messages:
        producer.send(message, message_group="account")

    received = consumer.receive(1, seconds=1) + consumer.receive(1)
    for _ in messages[1:]:
        consumer.ack(received[-1])
        received += consumer.receive(1)
    assert contents(received) == [messages[0], *messages]
    assert [each.attempt for each in received] == [1, 2, 1, 1]
    assert {each.message_group for each in received} == {"account"}


def a_fifo_push_consumer_keeps_order_past_a_dead_letter(gateway: Gateway) -> None:
    topic, group = gateway.new_topic("FIFO", queues=2), gateway.new_group(retries=1, fifo=True)
    producer, messages = gateway.producer(topic), printable(6)
    for message in messages[:3]:
        producer.send(message, message_group="account")
    consumer = gateway.push_consumer(topic, group, failures=2)
    assert dead_letter(gateway, group).body == messages[0].body
    for message in messages[3:]:
        producer.send(message, message_group="account")

    assert contents(consumer.receive(7)) == [messages[0], *messages]
    await_offsets_at_the_end(gateway, topic, group, queues=2)


def a_delayed_message_comes_at_its_time(gateway: Gateway) -> None:
    topic, (message,) = gateway.new_topic("DELAY"), printable(1)
    producer = gateway.producer(topic)
    consumer = gateway.simple_consumer(topic, gateway.new_group())
    due_ms = now_ms() // 1000 * 1000 + 5000
    message_id = producer.send(message, due_ms=due_ms)

    (received,) = consumer.receive(1)
    assert (received.message, received.id) == (message, message_id)
    # RocketMQ's timers keep only whole seconds.
    assert received.at_ms >= due_ms - 1000


def a_transaction_is_committed_rolled_back_or_checked(gateway: Gateway) -> None:
    topic = gateway.new_topic("TRANSACTION")
    producer = gateway.producer(topic)
    consumer = gateway.simple_consumer(topic, gateway.new_group())
    undone, done, checked = printable(3)
    producer.send_in_transaction(undone, "ROLLBACK")
    open_id = producer.send_in_transaction(checked, None)
    producer.send_in_transaction(done, "COMMIT")
    assert contents(consumer.receive(1)) == [done]

    (half, *_) = eventually(lambda: [c for c in producer.checks() if c.id == open_id], bool)
    assert (half.message.body, half.topic) == (checked.body, topic)
    assert queue_end(gateway, topic) == 1
    producer.answer_checks(open_id, "COMMIT")
    assert [(each.message, each.id) for each in consumer.receive(1)] == [(checked, open_id)]


def ramjet_shows_the_group_and_resends_its_dead_letter(ramjet: Ramjet, gateway: Gateway) -> None:
    topic, group = gateway.new_topic("NORMAL"), gateway.new_group(retries=0)

    def run(*words: str) -> Any:
        command: list[str | Path] = [ramjet.program, "group", *words, group, "--json"]
        command += ["--nameserver", gateway.site.nameserver]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def await_shown(*, lag: int, in_flight: int, dead_letters: int) -> Any:
        def figures(shown: Any) -> tuple[int, int, int]:
            leased = sum(queue.get("in_flight", 0) for queue in shown["queues"])
            return shown.get("lag"), leased, shown.get("dead_letters", 0)

        wanted = lag, in_flight, dead_letters
        return eventually(lambda: run("show"), lambda shown: figures(shown) == wanted, seconds=30)

    producer, consumer = gateway.producer(topic), gateway.simple_consumer(topic, group)
    messages = printable(5)
    ids = [producer.send(message) for message in messages]
    bad, good = consumer.receive(2)
    shown = await_shown(lag=5, in_flight=2, dead_letters=0)
    assert shown["findings"] == []
    consumer.ack(good)
    await_shown(lag=4, in_flight=1, dead_letters=0)

    consumer.ack(*consumer.receive(3))
    consumer.change(bad, 1)
    # The proxy makes a dead letter of it on its way to the consumer.
    dead = wire.pull(f"%DLQ%{group}", 0, 0, 1)
    eventually(lambda: not consumer.poll(1) and gateway.site.ask(dead).is_success, bool)
    shown = await_shown(lag=0, in_flight=0, dead_letters=1)
    assert [finding["kind"] for finding in shown["findings"]] == ["dead_letters"]

    assert run("resend", "--yes")["resent"] == 1
    (again,) = consumer.receive(1)
    assert (again.message, again.id, again.topic, again.attempt) == (messages[0], ids[0], topic, 1)
    consumer.ack(again)
    await_shown(lag=0, in_flight=0, dead_letters=0)


SCENARIOS: list[Scenario] = [
    a_simple_consumer_gets_normal_messages_whole,
    consumers_get_what_their_filters_select,
    a_simple_consumer_gets_again_what_it_does_not_acknowledge,
    a_push_consumer_retries_and_then_leaves_a_dead_letter,
    a_fifo_group_waits_for_each_ack,
    a_fifo_push_consumer_keeps_order_past_a_dead_letter,
    a_delayed_message_comes_at_its_time,
    a_transaction_is_committed_rolled_back_or_checked,
]


def test_grpc_clients_work_through_the_proxy(
    subject: Implementation, subtests: pytest.Subtests, tmp_path_factory: pytest.TempPathFactory
) -> None:
    # A tmp_path would be removed, logs and all, even when a subtest has failed.
    site = Site(tmp_path_factory.mktemp("proxy"), segment_bytes=8 << 20, broker_conf=BROKER_CONF)
    port = free_port()
    with subject.serve(site), ExitStack() as stack:
        # The proxy makes a topic at its start, on the brokers of the cluster's own topic.
        with wire.Peer(site.nameserver_port) as nameserver:
            eventually(lambda: nameserver.ask(wire.route(site.cluster)).is_success, bool)
        stack.enter_context(RocketMQ.proxy(site, port, PROXY_SETTINGS))

        runs: dict[str, Callable[[], None]] = {}
        for library in GrpcLibrary:
            (home := site.folder / library).mkdir()
            gateway = Gateway(site, f"127.0.0.1:{port}", Driver(library, home, site.nameserver))
            stack.callback(gateway.driver.kill)
            runs |= {f"{each.__name__}, {library}": partial(each, gateway) for each in SCENARIOS}
        if isinstance(subject, Ramjet):
            own = ramjet_shows_the_group_and_resends_its_dead_letter
            runs[own.__name__] = partial(own, subject, gateway)

        threads = stack.enter_context(ThreadPoolExecutor(len(runs)))
        for name, outcome in {name: threads.submit(run) for name, run in runs.items()}.items():
            with subtests.test(name):
                outcome.result()
