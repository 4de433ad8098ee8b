"""One store and one broker.conf go back and forth between RocketMQ 5.5.0 and Ramjet."""

import hashlib
import random
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from tests.interop.clients import Clients, Producer, eventually, unique
from tests.interop.driver import Drivers, Library
from tests.interop.leases import Lease, Popper, bodies
from tests.interop.messages import Delivery, Message, Receipt, asking, in_order, now_ms, samples
from tools.process import PATIENCE_SECONDS, Server
from tools.servers import Ramjet, RocketMQ, Site

pytestmark = pytest.mark.ramjet_only

# RocketMQ names a broker after its host, and some topics after the broker.
BROKER_NAME = "mq1.example.com"
SEGMENT_BYTES = 1 << 20
LEVEL_SECONDS = {1: 1, 2: 12, 3: 3600}
BROKER_CONF = {
    "mappedFileSizeConsumeQueue": 400,
    "maxMessageSize": 256 << 10,
    "messageDelayLevel": " ".join(f"{seconds}s" for seconds in LEVEL_SECONDS.values()),
    "recallMessageEnable": "true",
    "transactionTimeOut": 2000,
    "transactionCheckInterval": 1000,
    "transactionCheckMax": 10_000,
    "flushConsumerOffsetInterval": 500,
}
NEVER = 2**63


@dataclass
class Legacy:
    """What one broker leaves for the next to settle."""

    soon: list[Message]
    to_recall: tuple[Message, Receipt]
    asked: Message
    late: tuple[Message, Producer] | None


class Loans:
    """Leases of every kind that one broker leaves in flight. Each body tells what is done to it."""

    SHORT_MS, LONG_MS = 10_000, 33_000
    # An ack or a change this close to a lease's end may come too late.
    MARGIN_MS = 5000

    def __init__(self, site: Site) -> None:
        self.popper, self.ordered = (Popper.create(site.broker_port, BROKER_NAME) for _ in range(2))
        self.owed: dict[str, Lease] = {}
        self.past: list[Lease] = []
        self.returned: list[Lease] = []
        self.may_repeat: set[str] = set()

        # The short ones end while RocketMQ stops or starts, and the long ones under the heir.
        self._lend(self.SHORT_MS, "acked first", "dropped", "acked last", "extended, heir acks")
        self._lend(self.LONG_MS, "heir acks", "acked", "heir shortens", "shortened")
        self._lend(self.LONG_MS, "changed, acked", "changed, heir acks", "changed, heir shortens")
        self._change("shortened", self.SHORT_MS)
        for body in list(self.owed):
            if body.startswith(("changed", "extended")):
                self._change(body, self.LONG_MS - 1)
            if "acked" in body:
                self._ack(body)

        self.ordered.send("done", "taken", "waiting")
        self.ordered.ack(self.ordered.take(2, self.SHORT_MS, order="true")[0])

    def use_receipts(self) -> None:
        self.collect()
        for body in list(self.owed):
            if body.endswith("heir acks"):
                self._ack(body)
            elif body.endswith("heir shortens"):
                self._change(body, 1000)

    def await_owed(self) -> None:
        eventually(self.collect, lambda returned: self.owed.keys() <= set(returned))
        taken: list[str] = []
        while "waiting" not in taken:
            (lease,) = self.ordered.take(1, self.SHORT_MS, order="true")
            self.ordered.ack(lease)
            taken.append(lease.body)
        repeated = ["done"] if "done" in self.may_repeat and "done" in taken else []
        assert taken == [*repeated, "taken", "waiting"]

    def collect(self) -> list[str]:
        """Only what is owed may come: once, in its time, and as a retry."""
        leases = self.popper.pop(self.SHORT_MS)
        self.popper.ack(*leases)
        self.returned += leases
        self.past += leases
        for each in self.returned:
            if each.body not in self.may_repeat:
                assert each.body in self.owed, self.returned
                assert (each.retries, bodies(self.returned).count(each.body)) == (1, 1), each
                assert each.pop_ms >= self.owed[each.body].end_ms - 1000, each
        return bodies(self.returned)

    def allow_repeats_since(self, time_ms: int) -> None:
        """Of the leases that have ended since then. RocketMQ's timers for them are 1 s early."""
        until_ms = now_ms() + 2000
        self.may_repeat |= {each.body for each in self._all() if time_ms <= each.end_ms <= until_ms}

    def allow_repeats_after_kill(self, started_ms: int) -> None:
        """A killed broker may also forget the leases that it gave, and their acks."""
        self.allow_repeats_since(started_ms - 2000)
        self.may_repeat |= {each.body for each in self._all() if started_ms <= each.pop_ms}
        self.may_repeat.add("done")

    def end_ms(self) -> int:
        return max(each.end_ms for each in self._all())

    def _all(self) -> list[Lease]:
        return [*self.owed.values(), *self.past]

    def _lend(self, invisible_ms: int, *names: str) -> None:
        self.popper.send(*names)
        self.owed |= {each.body: each for each in self.popper.take(len(names), invisible_ms)}

    def _ack(self, body: str) -> None:
        lease = self.owed.pop(body)
        self.popper.ack(lease)
        self._retire(lease)

    def _change(self, body: str, invisible_ms: int) -> None:
        old = self.owed[body]
        self.owed[body] = self.popper.change(old, invisible_ms)
        self._retire(old)

    def _retire(self, lease: Lease) -> None:
        self.past.append(lease)
        if now_ms() + self.MARGIN_MS > lease.end_ms:
            self.may_repeat.add(lease.body)


class Ledger:
    """Does the same work on each broker in turn, and holds each to all that came before."""

    def __init__(self, clients: Clients) -> None:
        self.clients = clients
        self.producer = clients.producer()
        self.topics: dict[str, int] = {}
        self.plain, self.held = self.put_topic(unique("plain")), self.put_topic(unique("held"))
        self.group = unique("group")
        self.put_group(retries=3)
        self.consumer = clients.pull_consumer(Library.JAVA_5, self.plain, self.group)
        self.held_reader = clients.pull_consumer(Library.JAVA_5, self.held)
        self.closer, self.asked = clients.producer(), clients.producer()
        self.sent: list[Message] = []
        self.seen: dict[str, list[Delivery]] = {self.plain: [], self.held: []}
        self.committed = 0
        self.not_before_ms: dict[str, int] = {}
        self.may_repeat: set[str] = set()
        self.legacy: Legacy | None = None
        self.loans: list[Loans] = []

    def put_topic(self, topic: str, queues: int = 1) -> str:
        self.admin(f"updateTopic -b {self.clients.site.broker} -t {topic} -r {queues} -w {queues}")
        self.topics[topic] = queues
        self.await_routes()
        return topic

    def delete_topic(self, topic: str) -> None:
        self.admin(f"deleteTopic -c {self.clients.site.cluster} -t {topic}")
        self.topics[topic] = 0

    def put_group(self, retries: int) -> None:
        self.admin(f"updateSubGroup -b {self.clients.site.broker} -g {self.group} -r {retries}")
        self.retries = retries

    def await_routes(self) -> None:
        eventually(
            lambda: {topic: self.producer.queue_count(topic) for topic in self.topics},
            lambda routes: routes == self.topics,
        )

    def hold(self, label: str, wait_ms: int, **properties: object) -> tuple[Message, Receipt]:
        message = self._expect(label, now_ms() + wait_ms)
        (receipt,) = self.producer.send(self.held, [asking(message, **properties)])
        return message, receipt

    def timer(self, label: str, seconds: int) -> tuple[Message, Receipt]:
        return self.hold(label, 1000 * seconds, TIMER_DELAY_SEC=seconds)

    def delay(self, level: int) -> Message:
        return self.hold(f"level {level}", 1000 * LEVEL_SECONDS[level], DELAY=level)[0]

    def recall(self, message: Message, receipt: Receipt) -> None:
        """On a machine so slow that it is nearly due, it is left to come."""
        if now_ms() + 5000 < self.not_before_ms[message.body]:
            self.producer.recall(self.held, receipt.recall_handle)
            self.not_before_ms[message.body] = NEVER

    def work(self, *, is_rocketmq: bool) -> None:
        messages = samples(25, unique("plain"))
        receipts = self.producer.send(self.plain, messages)
        assert [each.offset for each in receipts] == list(
            range(len(self.sent), len(self.sent) + 25)
        )
        self.sent += messages
        self.committed = len(self.sent) - 3
        self.consumer.commit(self.committed)

        self.put_topic(unique("topic"), queues=len(self.topics))
        self.put_group(self.retries + 1)

        self.closer.answer_next_check("UNKNOW")
        self.closer.send_in_transaction(
            self.held, self._expect("undone", NEVER), "ROLLBACK_MESSAGE"
        )
        done = self._expect("done", 0)
        self.closer.send_in_transaction(self.held, done, "COMMIT_MESSAGE")
        self.await_held([done, self.delay(1), self.timer("fired", 1)[0]])

        asked = self._expect("open", NEVER)
        self.asked.send_in_transaction(self.held, asked, "UNKNOW")
        late = None
        # RocketMQ itself commits twice when the verdict comes after its first check.
        if is_rocketmq:
            late = self._expect("late", NEVER), self.clients.producer()
            late[1].announce(self.held)
            late[1].begin_transaction(self.held, late[0])
            eventually(late[1].checks, bool)
        offsets = self.clients.site.store / "config/consumerOffset.json"
        saved = f'"{self.plain}@{self.group}":{{0:{self.committed}}}'
        eventually(lambda: "".join(read_if_there(offsets).split()), lambda text: saved in text)

        self.loans.append(Loans(self.clients.site))
        self.recall(*self.timer("recalled at once", 12))
        to_recall = self.timer("recalled by the heir", 35)
        self.timer("after the recalled", 36)
        exact = now_ms() + 12_345
        soon = [self.hold("exact", 12_000, TIMER_DELIVER_MS=exact)[0], self.timer("soon", 13)[0]]
        self.not_before_ms[soon[0].body] = exact
        self.legacy = Legacy([*soon, self.delay(2), self.delay(2)], to_recall, asked, late)

    def inherit(self) -> None:
        assert self.legacy
        self.loans[-1].use_receipts()
        self.await_routes()
        self.recall(*self.legacy.to_recall)
        # A check of a transaction that has ended would now bring a message that must not come.
        self.closer.answer_next_check("COMMIT_MESSAGE")
        self.closer.announce(self.held)
        self.not_before_ms[self.legacy.asked.body] = now_ms()
        self.asked.answer_next_check("COMMIT_MESSAGE")
        self.asked.announce(self.held)
        owed = [self.legacy.asked, *self.legacy.soon]
        if self.legacy.late:
            message, producer = self.legacy.late
            self.not_before_ms[message.body] = now_ms()
            producer.announce(self.held)
            producer.end_transaction("COMMIT_MESSAGE")
            owed.append(message)
        self.await_held(owed)
        self.loans[-1].await_owed()
        self.audit()

    def audit(self) -> None:
        assert in_order(self._read(self.plain, self.consumer.read(len(self.sent)))) == self.sent
        assert self.producer.committed_offset(BROKER_NAME, self.plain, self.group) == self.committed
        keyed = [message for message in self.sent if message.keys.startswith("order-7 ")]
        eventually(
            lambda: in_order(self.producer.find_by_key(self.plain, "order-7")),
            lambda found: sorted(each.body for each in found) == sorted(m.body for m in keyed),
        )
        shown = self.clients.mqadmin(f"getConsumerConfig -g {self.group}")
        assert f"retryMaxTimes={self.retries}" in "".join(shown.split()), shown
        self.await_held([])
        for each in self.loans:
            each.collect()

    def await_held(self, messages: list[Message]) -> None:
        wanted = {message.body for message in messages}
        deliveries = eventually(
            lambda: self._read(self.held, self.held_reader.read(0)),
            lambda found: wanted <= {each.message.body for each in found},
        )
        for each in deliveries:
            assert each.stored_at_ms >= self.not_before_ms[each.message.body], each
        counts = Counter(each.message.body for each in deliveries)
        assert {body for body, count in counts.items() if count > 1} <= self.may_repeat

    def await_all(self) -> None:
        limit_ms = now_ms() + 60_000
        self.await_held([Message(body) for body, ms in self.not_before_ms.items() if ms < limit_ms])
        # RocketMQ looks at a lease a few seconds after its end.
        end_ms = max(each.end_ms() for each in self.loans) + 3000
        eventually(now_ms, lambda now: now > end_ms)

    def allow_repeats_since(self, time_ms: int) -> None:
        """Of the delayed and timed messages that have come due since then, and of leases."""
        for each in self.loans:
            each.allow_repeats_since(time_ms)
        self.may_repeat |= {
            body
            for body, due_ms in self.not_before_ms.items()
            if time_ms <= due_ms <= now_ms() and not body.startswith(("open", "late"))
        }

    def allow_repeated_leases(self, killed_broker_started_ms: int) -> None:
        for each in self.loans:
            each.allow_repeats_after_kill(killed_broker_started_ms)

    def admin(self, command: str) -> None:
        output = self.clients.mqadmin(command)
        assert "success" in output, output

    def _expect(self, label: str, not_before_ms: int) -> Message:
        message = Message(unique(label))
        self.not_before_ms[message.body] = not_before_ms
        return message

    def _read(self, topic: str, deliveries: list[Delivery]) -> list[Delivery]:
        """All that was ever read must still be there, with the same offsets and times."""
        assert deliveries[: len(self.seen[topic])] == self.seen[topic]
        self.seen[topic] = deliveries
        return deliveries


class Casualties:
    """Topics whose old messages stay in the log: deleted, deleted and made again, and expired."""

    def __init__(self, ledger: Ledger) -> None:
        clients = ledger.clients
        expired, self.deleted, reborn = (ledger.put_topic(unique("topic")) for _ in range(3))
        noise = random.Random(1)
        bulk = [Message(noise.randbytes(50_000).hex()) for _ in range(120)]
        ledger.producer.send(expired, bulk)
        self.expired_end = len(bulk)
        for topic in (self.deleted, reborn):
            ledger.producer.send(topic, samples(30, "old"))
            eventually(partial(ledger.producer.find_by_key, topic, "order-29"), bool)
            ledger.delete_topic(topic)
        ledger.producer.send(ledger.put_topic(reborn), samples(3, "new"))
        self.expired = clients.pull_consumer(Library.JAVA_5, expired)
        self.reborn = clients.pull_consumer(Library.JAVA_5, reborn)

    def audit(self) -> None:
        assert in_order(self.reborn.read(3)) == samples(3, "new")
        first = eventually(self.expired.min_offset, lambda offset: offset > 0)
        assert first < self.expired.max_offset() == self.expired_end
        assert self.expired.pull(self.expired_end - 1).deliveries


def stop(rocketmq: Server, ledger: Ledger) -> None:
    """RocketMQ notes its timers' progress a moment before it stops releasing them."""
    began_ms = now_ms()
    rocketmq.stop()
    ledger.allow_repeats_since(began_ms - 2000)


def read_if_there(path: Path) -> str:
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def digests(folder: Path) -> dict[Path, bytes]:
    def digest(path: Path) -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha1").digest()

    return {path: digest(path) if path.is_file() else b"" for path in folder.rglob("*")}


def test_a_store_moves_in_and_out_after_stops_and_kills_and_loses_nothing(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path
) -> None:
    site = Site(
        tmp_path, segment_bytes=SEGMENT_BYTES, broker_name=BROKER_NAME, broker_conf=BROKER_CONF
    )
    pending = {"changed": True, "open_transactions": 1}
    with ramjet.nameserver(site), Clients(drivers, site) as clients:
        with RocketMQ(extra_broker_settings={"timerRollWindowSlot": 6}).broker(site) as broker:
            ledger = Ledger(clients)
            _, first = ledger.timer("at log offset 0", 30)
            assert first.offset_id.endswith("0" * 16)
            ledger.timer("beyond RocketMQ's wheel", 60 * 3600)
            ledger.delay(3)
            casualties = Casualties(ledger)
            ledger.work(is_rocketmq=True)
            stop(broker, ledger)

        with ramjet.take_over(site, {"store.max_size": 4 * SEGMENT_BYTES}) as broker:
            ledger.inherit()
            casualties.audit()
            eventually(
                (site.store / "commitlog" / ("0" * 20)).exists, lambda is_there: not is_there
            )
            ledger.work(is_rocketmq=False)
            broker.stop()
        assert ramjet.hand_back(site).items() >= pending.items()

        handed_ms = now_ms()
        with RocketMQ().broker(site) as broker:
            ledger.inherit()
            casualties.audit()
            ledger.work(is_rocketmq=True)
            broker.kill()
            # RocketMQ saves its progress only now and then.
            ledger.allow_repeats_since(handed_ms - 2000)
            ledger.allow_repeated_leases(handed_ms)

        taken_ms = now_ms()
        with ramjet.take_over(site, {}) as broker:
            ledger.inherit()
            casualties.audit()
            ledger.work(is_rocketmq=False)
            broker.kill()
            ledger.allow_repeated_leases(taken_ms)
        assert ramjet.hand_back(site).items() >= pending.items()

        with RocketMQ().broker(site) as broker:
            ledger.inherit()
            casualties.audit()
            ledger.await_all()
            stop(broker, ledger)

        check_that_a_refusal_changes_nothing(ramjet, site)
        with ramjet.take_over(site, {}) as broker:
            ledger.await_routes()
            ledger.await_held([ledger.delay(1), ledger.timer("last", 1)[0]])
            ledger.audit()
            revived = ledger.put_topic(casualties.deleted)
            assert ledger.producer.send(revived, samples(1))[0].offset == 0
            broker.stop()
        # The two that wait for hours have outlasted their segment, and every move.
        far = ramjet.hand_back(site)
        assert (far["timers"], far["delayed_messages"], far["open_transactions"]) == (2, 0, 0)


def check_that_a_refusal_changes_nothing(ramjet: Ramjet, site: Site) -> None:
    sign = site.store / "config/tieredStoreMetadata.json"
    sign.write_text("{}")
    before = digests(site.store)
    command: list[str | Path] = [ramjet.program, "broker", "--config", site.rocketmq_conf]
    refused = subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=PATIENCE_SECONDS
    )
    assert refused.returncode != 0
    assert "tiered store" in refused.stderr
    assert ramjet.hand_back(site)["changed"] is False
    assert digests(site.store) == before
    sign.unlink()
