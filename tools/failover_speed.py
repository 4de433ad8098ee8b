"""What replication costs, for `./dev bench failover`: its rate, a slow replica, and catching up."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tools import peers, wire
from tools.figures import (
    NONE,
    Figure,
    Values,
    at_least,
    time_taken,
    under,
)
from tools.group import Group
from tools.loads import GB, LEAD_IN_SECONDS, TOPIC, acknowledged, fill, require, timed_load
from tools.process import Server, wait_until
from tools.servers import SLAVE_ROLE, Implementation, Ramjet, RocketMQ, Site
from tools.session import LoadError, Session, milliseconds
from tools.trials import Rig, Trial

RATE_SECONDS = 5
PAUSE_SECONDS = 0.5
SYNC_MASTER = {"brokerRole": "SYNC_MASTER", "inSyncReplicas": 2, "totalReplicas": 2}


@dataclass
class Pair:
    """A master, with the means to load it, and one of its replicas."""

    session: Session
    replica: Server
    replica_site: Site
    start_replica: Callable[[], Server]

    def takes_sends(self) -> bool:
        with suppress(LoadError):
            self.session.load(messages=1)
            return True
        return False

    def has_caught_up(self) -> bool:
        return log_end(self.replica_site) >= log_end(self.session.site)


def log_end(site: Site) -> int:
    return int(site.runtime_info()["commitLogMaxOffset"])


@contextmanager
def scratch(rig: Rig) -> Iterator[tuple[Site, ExitStack]]:
    os.sync()
    with (
        tempfile.TemporaryDirectory(prefix="bench-failover-", dir=rig.directory) as folder,
        ExitStack() as cleanup,
    ):
        yield Site(Path(folder)), cleanup


@contextmanager
def classic(rig: Rig, brokers: Implementation, *, is_sync: bool = True) -> Iterator[Pair]:
    with scratch(rig) as (site, cleanup):
        master_site = replace(site, broker_conf=SYNC_MASTER if is_sync else {})
        session = Session(brokers, master_site, rig.program, ExitStack())
        cleanup.enter_context(session.cleanup)
        session.start_server()
        slave_site = site.slave(SLAVE_ROLE)

        def start_slave() -> Server:
            return cleanup.enter_context(brokers.broker(slave_site))

        pair = Pair(session, start_slave(), slave_site, start_slave)
        wait_until(pair.takes_sends, "the slave to connect", 0.2)
        wait_until(pair.has_caught_up, "the slave to catch up")
        yield pair


@contextmanager
def elected(rig: Rig, size: int) -> Iterator[Pair]:
    ramjet = Ramjet(rig.program)
    with scratch(rig) as (site, cleanup), Group(ramjet, site, size) as group:
        master = group.settle()
        session = Session(ramjet, group.sites[master], rig.program, cleanup)
        session.server = group.members[master]
        replica = group.others(master)[-1]

        def start_replica() -> Server:
            group.start(replica)
            return group.members[replica]

        yield Pair(session, group.members[replica], group.sites[replica], start_replica)


def sends_per_second(pair: Pair) -> float:
    os.sync()
    load = timed_load(pair.session, RATE_SECONDS)
    acknowledged(load)
    wait_until(pair.has_caught_up, "the replica to have all")
    return float(load.report["sent"]["per_second"])


def compare_rates(rig: Rig, warmup_seconds: int) -> Values:
    arrangements = {
        "sync": partial(classic, rig, Ramjet(rig.program)),
        "elected": partial(elected, rig, 2),
    }
    rates: dict[str, list[float]] = {name: [] for name in arrangements}
    for name, arrange in [*arrangements.items()] * rig.repeats:
        with arrange() as pair:
            rates[name].append(sends_per_second(pair))
    with classic(rig, RocketMQ(tuned=True)) as pair:
        pair.session.load(duration=milliseconds(warmup_seconds))
        # Its refusals are left out of its rate, and do not fail the run.
        loads = [timed_load(pair.session, RATE_SECONDS) for _ in range(rig.repeats)]
        rates["rocketmq"] = [each.report["sent"]["per_second"] for each in loads]
    values = {name: statistics.median(runs) for name, runs in rates.items()}
    require(values["rocketmq"] > 0, "RocketMQ acknowledged nothing")
    return values | {f"{name}_ratio": values[name] / values["rocketmq"] for name in arrangements}


def slowest_answer(broker: wire.Peer, seconds: float) -> float:
    """Of questions and pulls, which need no replica."""
    slowest, deadline = 0.0, time.perf_counter() + seconds
    while (began := time.perf_counter()) < deadline:
        broker.ask(wire.queue_end(TOPIC, 0)).required()
        broker.ask(wire.pull_one(TOPIC, 0, 0)).required()
        slowest = max(slowest, time.perf_counter() - began)
        time.sleep(0.002)
    return slowest


def pause_replica(pair: Pair, pauses: int) -> Values:
    session = pair.session
    acknowledged(session.load(topic=TOPIC, messages=1000))
    end_before = log_end(session.site)
    with (
        wire.Peer(session.site.broker_port) as broker,
        session.loading(topic=TOPIC, rate=5000, duration="1h", warmup="0s") as running,
    ):
        wait_until(lambda: log_end(session.site) > end_before, "the load to begin")
        slowest_answer(broker, LEAD_IN_SECONDS)
        slowest = 0.0
        for _ in range(pauses):
            pair.replica.pause()
            slowest = max(slowest, slowest_answer(broker, PAUSE_SECONDS))
            pair.replica.resume()
            time.sleep(LEAD_IN_SECONDS)
        sent = running.interrupt().report["sent"]
    return {
        "errors": sent["errors"],
        "send_ms": sent["latency_us"]["max"] / 1000,
        "other_ms": 1000 * slowest,
    }


def catch_up(pair: Pair, size: int) -> Values:
    master = pair.session.server
    pair.replica.stop()
    fill(pair.session, size, topic=TOPIC)
    os.sync()
    before = peak = master.own_memory_bytes()

    def has_caught_up() -> bool:
        nonlocal peak
        peak = max(peak, master.own_memory_bytes())
        return pair.has_caught_up()

    began = time.perf_counter()
    pair.start_replica()
    wait_until(has_caught_up, "the replica to catch up", pause_seconds=0.02)
    return {
        "seconds": time.perf_counter() - began,
        "memory_mib": before / 2**20,
        "growth_mib": (peak - before) / 2**20,
    }


def on_classic(work: Callable[[Pair, int], Values], rig: Rig, size: int) -> Values:
    # A sync master would refuse to be filled while its slave is away.
    with classic(rig, Ramjet(rig.program), is_sync=work is not catch_up) as pair:
        return work(pair, size)


def on_elected(work: Callable[[Pair, int], Values], rig: Rig, size: int) -> Values:
    with elected(rig, 3) as pair:
        return work(pair, size)


PAUSE_FIGURES = [
    Figure("errors", "sends that failed", "{:,.0f}", NONE),
    time_taken("send_ms", "the slowest send", at_least(450, " ms")),
    Figure("other_ms", "the slowest query and pull meanwhile", "{:,.1f} ms", under(50, " ms")),
]
CATCH_UP_FIGURES = [
    Figure("seconds", "time", "{:,.1f} s"),
    Figure("memory_mib", "the master's own memory before", "{:,.0f} MiB"),
    Figure("growth_mib", "its growth, at the peak", "{:,.1f} MiB", under(16, " MiB")),
]

TRIALS = [
    Trial(
        "rate",
        "1 KiB sends with one synchronous replica",
        compare_rates,
        45,
        [
            Figure("rocketmq", f"RocketMQ {peers.SERVER_VERSION}", "{:,.0f}/s"),
            Figure("sync", "a sync master", "{:,.0f}/s"),
            Figure("sync_ratio", "against RocketMQ", "{:,.1f}x", at_least(4, "x")),
            Figure("elected", "an elected master", "{:,.0f}/s"),
            Figure("elected_ratio", "against RocketMQ", "{:,.1f}x", at_least(4, "x")),
        ],
    ),
    Trial(
        "slow-slave",
        "A sync master's slave paused for 500 ms",
        partial(on_classic, pause_replica),
        10,
        PAUSE_FIGURES,
    ),
    Trial(
        "slow-member",
        "An elected replica paused for 500 ms",
        partial(on_elected, pause_replica),
        10,
        PAUSE_FIGURES,
    ),
    Trial(
        "late-slave",
        "A slave catching up 2 GB",
        partial(on_classic, catch_up),
        2 * GB,
        CATCH_UP_FIGURES,
    ),
    Trial(
        "late-member",
        "An elected replica catching up 2 GB",
        partial(on_elected, catch_up),
        2 * GB,
        CATCH_UP_FIGURES,
    ),
]
