"""Delays, timers and transactions in groups that mix Ramjet with RocketMQ 5.5.0."""

import struct
from dataclasses import replace
from pathlib import Path

import pytest

from tests.interop.clients import Clients, Producer, eventually, unique
from tests.interop.driver import Drivers
from tests.interop.messages import Message, asking, now_ms
from tools import wire
from tools.servers import SLAVE_ROLE, Ramjet, RocketMQ, Site

pytestmark = pytest.mark.ramjet_only


MASTER = {
    "messageDelayLevel": "1s 30s",
    "recallMessageEnable": "true",
    "timerRollWindowSlot": 6,
    "transactionTimeOut": 5000,
    "transactionCheckInterval": 500,
    "transactionCheckMax": 10_000,
}
SLAVE = MASTER | SLAVE_ROLE | {"slaveReadEnable": "true"}
FAR_SECONDS = 30


def pair_of_sites(folder: Path) -> tuple[Site, Site]:
    master = Site(folder / "master", segment_bytes=8 << 20, broker_conf=MASTER)
    return master, master.slave(SLAVE)


class Held:
    """One message of each kind and fate, all for one queue."""

    SETTLED = ("committed", "short level", "short timer")
    PENDING = ("level", "open", "rolled timer")

    def __init__(self, clients: Clients) -> None:
        self.topic = clients.new_topic(queues=1)
        self.group = unique("transactions")
        self.due_ms = 0

    def settle(self, clients: Clients, producer: Producer) -> None:
        producer.send_in_transaction(self.topic, Message("rolled back"), "ROLLBACK_MESSAGE")
        producer.send_in_transaction(self.topic, Message("committed"), "COMMIT_MESSAGE")
        producer.send(self.topic, [asking(Message("short level"), DELAY=1)])
        producer.send(self.topic, [asking(Message("short timer"), TIMER_DELAY_SEC=1)])
        clients.reader(self.topic).read(len(self.SETTLED))

    def hold(self, producer: Producer) -> None:
        self.due_ms = now_ms() + FAR_SECONDS * 1000
        producer.send_in_transaction(self.topic, Message("open"), "UNKNOW")
        producer.send(self.topic, [asking(Message("level"), DELAY=2)])
        timers = [Message("rolled timer"), Message("recalled")]
        timers = [asking(each, TIMER_DELIVER_MS=self.due_ms) for each in timers]
        _, recalled = producer.send(self.topic, timers)
        producer.recall(self.topic, recalled.recall_handle)

    def finish(self, clients: Clients) -> list[str]:
        """Commits what is open, and returns the bodies of all that the queue ends up with."""
        producer, reader = clients.producer(group=self.group), clients.reader(self.topic)
        producer.answer_next_check("COMMIT_MESSAGE")
        producer.announce(self.topic)
        eventually(lambda: [d for d in reader.read(0) if d.message.body == "open"], bool)
        checks = len(producer.checks())

        last = asking(Message("last"), TIMER_DELIVER_MS=max(self.due_ms, now_ms()) + 2500)
        reader.find(producer.send(self.topic, [last])[0])
        assert {check.half.message.body for check in producer.checks()} == {"open"}
        assert len(producer.checks()) <= checks + 1
        *deliveries, _ = reader.read(0)
        for delivery in deliveries:
            if delivery.message.body == "rolled timer":
                assert delivery.stored_at_ms >= self.due_ms - 1000
        return sorted(delivery.message.body for delivery in deliveries)


def end_of(site: Site, topic: str) -> int:
    return site.ask(wire.queue_end(topic, 0)).offset


def await_round_of_copying(master: Site, slave: Site, held: Held) -> None:
    """The second offset comes in a later round than the first."""
    place = (held.topic, 0, "TOOLS_CONSUMER")
    query = wire.committed_offset(*place)
    with wire.Peer(master.broker_port) as source, wire.Peer(slave.broker_port) as copy:
        for offset in (1, 2):
            source.ask(wire.commit_offset(*place, offset)).required()
            eventually(lambda: copy.ask(query).fields.get("offset"), {str(offset)}.__contains__)


def time_in(path: Path, position: int) -> int:
    return int(struct.unpack_from(">q", path.read_bytes(), position)[0]) if path.exists() else 0


@pytest.mark.parametrize("is_rolling_move", [False, True])
def test_a_slave_of_rocketmq_takes_its_place_and_repeats_nothing(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path, is_rolling_move: bool
) -> None:
    """In a rolling move, both brokers begin as RocketMQ and end as Ramjet."""
    master, slave = pair_of_sites(tmp_path)
    with ramjet.nameserver(master):
        with RocketMQ().broker(master) as rocketmq, Clients(drivers, master) as clients:
            held = Held(clients)
            producer = clients.producer(group=held.group)
            with (RocketMQ() if is_rolling_move else ramjet).broker(slave) as follower:
                held.settle(clients, producer)
                settled_ms = now_ms()
                held.hold(producer)
                # Both timers and the recall have been rolled, and the half stored again.
                eventually(lambda: end_of(slave, "rmq_sys_wheel_timer"), lambda end: end >= 7)
                eventually(producer.checks, lambda checks: len(checks) > 1)
                follower.stop()
            with ramjet.broker(slave) as follower:
                marks = slave.store / "ramjet/released"
                eventually(lambda: time_in(marks, 4), lambda time_ms: time_ms > settled_ms)
                if is_rolling_move:
                    # Only the next master can tell the slave of this release.
                    follower.pause()
                    producer.send(held.topic, [asking(Message("last release"), DELAY=1)])
                    clients.reader(held.topic).read(len(Held.SETTLED) + 1)
                    rocketmq.stop()
                    with ramjet.take_over(master, {}) as new_master:
                        follower.resume()
                        await_round_of_copying(master, slave, held)
                        new_topic = clients.new_topic(queues=1)
                        producer.send(new_topic, [asking(Message("after the move"), DELAY=1)])
                        eventually(lambda: end_of(slave, new_topic), bool)
                        new_master.kill()
                else:
                    rocketmq.kill()
                follower.kill()

        heir = replace(slave, broker_conf=MASTER)
        with ramjet.broker(heir), Clients(drivers, heir) as clients:
            late = ("last release",) if is_rolling_move else ()
            assert held.finish(clients) == sorted(Held.SETTLED + Held.PENDING + late)


def test_a_promoted_rocketmq_slave_loses_nothing_that_ramjet_held(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path
) -> None:
    master, slave = pair_of_sites(tmp_path)
    with ramjet.nameserver(master):
        with ramjet.broker(master) as broker, Clients(drivers, master) as clients:
            held = Held(clients)
            producer = clients.producer(group=held.group)
            held.settle(clients, producer)
            settled_ms = now_ms()
            with RocketMQ().broker(slave) as follower:
                timer_check = slave.store / "config/timercheck"
                eventually(lambda: time_in(timer_check, 0), lambda time_ms: time_ms > settled_ms)
                eventually((slave.store / "config/messageRequestMode.json").exists, bool)
                held.hold(producer)
                # By then its wheel would have passed the slot in which it keeps the far timers.
                passed_ms = now_ms() + 12_000
                eventually(now_ms, lambda time_ms: time_ms > passed_ms)
                assert end_of(slave, held.topic) <= end_of(master, held.topic)
                follower.stop()
            broker.kill()

        logs = "".join(log.read_text() for log in slave.folder.rglob("logs/rocketmqlogs/*.log"))
        assert "Update slave delay offset from master" in logs
        assert [line for line in logs.splitlines() if " ERROR " in line and "ync" in line] == []

        heir = replace(slave, broker_conf=MASTER)
        with RocketMQ().broker(heir), Clients(drivers, heir) as clients:
            bodies = held.finish(clients)
        # RocketMQ ignores the recall of a timer that is overdue when it rolls, and its slave can
        # put a timer into the wheel twice.
        assert set(bodies) - {"recalled"} == {*Held.SETTLED, *Held.PENDING}
        assert [body for body in bodies if body in Held.SETTLED] == list(Held.SETTLED)
