"""Masters and slaves in mixtures with RocketMQ 5.5.0, and an elected group under stock clients."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import ClientError, Drivers, Library
from tests.interop.messages import Message, asking, by_body, in_order, samples
from tools import wire
from tools.group import Group
from tools.ledger import QUEUES, Audit, Ledger, read_all
from tools.process import PATIENCE_SECONDS
from tools.servers import SLAVE_ROLE, Ramjet, RocketMQ, Settings, Site
from tools.traffic import Traffic

pytestmark = pytest.mark.ramjet_only


COMMON = {
    "messageDelayLevel": "1s 8s",
    "transactionTimeOut": 1000,
    "transactionCheckInterval": 500,
    "transactionCheckMax": 10_000,
}
SYNC_MASTER = COMMON | {"brokerRole": "SYNC_MASTER", "inSyncReplicas": 2, "totalReplicas": 2}
SLAVE = COMMON | SLAVE_ROLE | {"slaveReadEnable": "true"}


def pair_of_sites(folder: Path, master_conf: Settings) -> tuple[Site, Site]:
    master = Site(folder / "master", segment_bytes=8 << 20, broker_conf=master_conf)
    return master, master.slave(SLAVE)


def cluster(ramjet: Ramjet, site: Site, *words: object) -> subprocess.CompletedProcess[str]:
    command = [ramjet.program, "cluster", *words, "--nameserver", site.nameserver]
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def new_topic(ramjet: Ramjet, site: Site) -> str:
    topic = unique("topic")
    command = f"topic create {topic} --queues {QUEUES} --timeout 60s -n {site.nameserver}"
    subprocess.run([ramjet.program, *command.split()], check=True)
    return topic


def status(ramjet: Ramjet, site: Site, *keys: str) -> list[tuple[Any, ...]]:
    lines = cluster(ramjet, site, "status", "--json", "--timeout=30s").stdout.splitlines()
    return [tuple(map(json.loads(line).get, keys)) for line in lines]


def becomes(observe: Callable[[], object], expected: object) -> None:
    eventually(observe, lambda observed: observed == expected)


def audit(traffic: Traffic, master: Site, replica: Site) -> None:
    traffic.finish()
    topic = traffic.ledger.topic
    with wire.Peer(master.broker_port) as original, wire.Peer(replica.broker_port) as copy:
        stored = read_all(original, topic)
        assert traffic.ledger.audit(stored) == Audit(lost=0, reused=0, undelivered=0)
        becomes(lambda: copy.queue_ends(topic, QUEUES), original.queue_ends(topic, QUEUES))
        assert read_all(copy, topic) == stored


def test_the_ledger_notices_each_kind_of_harm() -> None:
    ledger = Ledger("topic")
    for offset, label in enumerate(["kept", "dropped", "replaced", "skipped"]):
        ledger.note_acknowledgement(label, (0, offset))
        if label != "skipped":
            ledger.note_delivery(label, (0, offset))
    stored = {(0, 0): "kept", (0, 2): "other", (0, 3): "skipped", (0, 4): "unanswered"}
    assert ledger.audit(stored) == Audit(lost=2, reused=1, undelivered=1)
    ledger.note_acknowledgement("twin", (0, 0))
    assert ledger.audit(stored) == Audit(lost=3, reused=2, undelivered=1)


def test_a_group_moves_from_rocketmq_one_broker_at_a_time_under_traffic(
    ramjet: Ramjet, tmp_path: Path
) -> None:
    master, slave = pair_of_sites(tmp_path, SYNC_MASTER)
    with (
        ramjet.nameserver(master),
        RocketMQ().broker(master) as old_master,
        RocketMQ().broker(slave) as old_slave,
        Traffic(master, new_topic(ramjet, master)) as traffic,
    ):
        traffic.await_flow()
        becomes(lambda: status(ramjet, master, "id", "kind"), [(0, "rocketmq"), (1, "rocketmq")])

        old_slave.stop()
        with ramjet.take_over(slave, {}) as new_slave:
            traffic.await_flow(100)
            becomes(
                lambda: status(ramjet, master, "kind", "healthy"),
                [("rocketmq", None), ("ramjet", True)],
            )

            old_master.stop()
            with ramjet.take_over(master, {}) as new_master:
                traffic.await_flow(100)
                audit(traffic, master, slave)
                becomes(
                    lambda: status(ramjet, master, "role", "healthy", "lag"),
                    [("sync_master", True, None), ("slave", True, 0)],
                )
                new_master.stop()
            new_slave.stop()


def test_ramjet_follows_rocketmq_and_takes_its_place(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path
) -> None:
    master, slave = pair_of_sites(tmp_path, COMMON)
    group, plain = unique("group"), samples(30)
    held = [Message(label) for label in ("delayed", "half", "released", "timed")]
    delayed, half, released, timed = held
    with ramjet.nameserver(master), Clients(drivers, master) as clients:
        with RocketMQ().broker(master) as rocketmq, ramjet.broker(slave) as follower:
            topic, held_topic = clients.new_topic(queues=1), clients.new_topic(queues=1)
            clients.mqadmin(f"updateSubGroup -b {master.broker} -g {group} -r 7")
            with Clients(drivers, master) as before:
                producer = before.producer(group="transactions")
                producer.send(topic, plain)
                producer.send(held_topic, [asking(released, DELAY=1)])
                before.reader(held_topic).read(1)
                producer.send_in_transaction(held_topic, half, "UNKNOW")
                consumer = before.pull_consumer(Library.JAVA_5, topic, group)
                written = consumer.read(len(plain))
                producer.send(
                    held_topic, [asking(delayed, DELAY=2), asking(timed, TIMER_DELAY_SEC=8)]
                )
                # The round that brings the first offset may have begun before all the above.
                for offset in (16, 17):
                    consumer.commit(offset)
                    becomes(lambda: slave.committed_offset(topic, 0, group), offset)
            rocketmq.kill()

            becomes(lambda: status(ramjet, master, "id"), [(1,)])
            with Clients(drivers, slave) as meanwhile:
                assert meanwhile.push_consumer(Library.JAVA_5, topic, group).receive(13)
            becomes(lambda: slave.committed_offset(topic, 0, group), len(plain))
            follower.stop()

        heir = replace(slave, broker_conf=COMMON)
        with ramjet.broker(heir), Clients(drivers, heir) as after:
            becomes(lambda: status(ramjet, heir, "id"), [(0,)])
            assert after.reader(topic).read(len(plain)) == written
            assert heir.committed_offset(topic, 0, group) == len(plain)
            shown = after.mqadmin(f"getConsumerConfig -g {group}")
            assert "retryMaxTimes=7" in "".join(shown.split()), shown

            producer = after.producer(group="transactions")
            assert producer.send(topic, samples(1))[0].offset == len(plain)
            producer.answer_next_check("COMMIT_MESSAGE")
            producer.announce(held_topic)
            assert by_body(after.reader(held_topic).read(len(held))) == held


def test_rocketmq_follows_a_sync_master_and_serves_when_it_is_gone(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path
) -> None:
    master, slave = pair_of_sites(tmp_path, SYNC_MASTER)
    group, messages = unique("group"), samples(30)
    with (
        ramjet.nameserver(master),
        ramjet.broker(master) as broker,
        Clients(drivers, master) as clients,
    ):
        topic, producer = clients.new_topic(queues=1), clients.producer()
        clients.mqadmin(f"updateSubGroup -b {master.broker} -g {group} -r 7")
        with pytest.raises(ClientError, match="SLAVE_NOT_AVAILABLE"):
            producer.send(topic, messages[:1])
        with Clients(drivers, master) as before:
            before.pull_consumer(Library.JAVA_5, topic, group).commit(1)

        with RocketMQ().broker(slave):
            becomes(lambda: status(ramjet, master, "replicas", "lag"), [(1, None), (None, 0)])
            producer.send(topic, messages[1:])
            becomes(lambda: slave.committed_offset(topic, 0, group), 1)
            eventually(lambda: 'retryMaxTimes":7' in groups_on(slave), bool)
            broker.kill()

            becomes(lambda: status(ramjet, master, "id"), [(1,)])
            received = clients.push_consumer(Library.JAVA_5, topic, group).receive(29)
            assert in_order(sorted(received, key=lambda each: each.receipt.offset)) == messages[1:]


def groups_on(site: Site) -> str:
    return "".join(site.ask(wire.all_groups()).required().body.decode().split())


def test_stock_clients_carry_on_through_a_failover_and_a_handover(
    ramjet: Ramjet, tmp_path: Path
) -> None:
    site = Site(tmp_path, segment_bytes=8 << 20)
    with Group(ramjet, site) as group:
        first = group.settle()
        with Traffic(site, new_topic(ramjet, site)) as traffic:
            traffic.await_flow()
            ((epoch,), *_) = status(ramjet, site, "epoch")
            group.members[first].kill()
            traffic.await_flow(100)
            refused = cluster(ramjet, site, "promote", site.broker_name, first)
            assert refused.returncode != 0
            assert f"member {first} " in refused.stderr

            group.start(first)
            assert group.settle() != first
            promoted = cluster(ramjet, site, "promote", site.broker_name, first, "--json")
            assert promoted.returncode == 0, promoted.stderr
            assert json.loads(promoted.stdout)["epoch"] >= epoch + 2
            traffic.await_flow(100)
            assert group.settle() == first
            becomes(
                lambda: status(ramjet, site, "id", "master", "routed_master", "in_sync"),
                [(each, each == first, each == first, True) for each in group.ids],
            )
            audit(traffic, group.sites[first], group.sites[group.others(first)[0]])
        for member in group.members.values():
            member.stop()
