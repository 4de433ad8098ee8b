"""The work that `./dev bench` gives each broker, and the targets that Ramjet is held to."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tools import wire
from tools.contenders import Load, LoadError, Session, milliseconds
from tools.servers import Flush, Settings
from tools.stock_producer import send_from_java

LEAD_IN_SECONDS = 1
BACKLOG_MESSAGES = 400_000
PENDING_TIMERS = 5_000_000
BURST_TIMERS = 1_000_000
LEASES = 1_000_000
TIMER_BODY_BYTES = 128
SENDS_BESIDE_BURST_PER_SECOND = 2000

# By the key of their Figure. "errors" counts what the broker refused, lost or released early.
Values = dict[str, float]


@dataclass(frozen=True)
class Target:
    text: str
    # Is given Ramjet's value divided by its rival's, or else Ramjet's value itself.
    holds: Callable[[float], bool]
    is_relative: bool = True


def times_at_least(factor: int) -> Target:
    return Target(f"at least {factor}x", lambda ratio: ratio >= factor)


def fraction_at_most(denominator: int) -> Target:
    return Target(f"at most 1/{denominator}", lambda ratio: ratio * denominator <= 1)


def under(limit: float, unit: str) -> Target:
    return Target(f"under {limit:,g}{unit}", lambda value: value < limit, is_relative=False)


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    # For str.format.
    pattern: str
    target: Target | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    # Is given the seconds to measure for.
    run: Callable[[Session, float], Values]
    figures: Sequence[Figure]
    flush: Flush = "async"
    # Whether it takes paths through the broker that a warm-up of sends leaves cold.
    needs_own_warmup: bool = False
    # Whether it sends at a set rate. It then needs little memory, and would measure the
    # host's pauses to take back what was touched ahead.
    is_paced: bool = False
    # The contender that Ramjet takes turns with.
    rival: str | None = "rocketmq"
    # For Ramjet.
    settings: Settings = field(default_factory=dict)
    # Whether the broker has authentication, authorization and TLS on.
    is_secure: bool = False


def timed_load(session: Session, seconds: float, **flags: object) -> Load:
    times = {"warmup": milliseconds(LEAD_IN_SECONDS), "duration": milliseconds(seconds)}
    return session.load(**(times | flags))


def send(session: Session, seconds: float, **flags: object) -> Values:
    load = timed_load(session, seconds, **flags)
    sent = load.report["sent"]
    return {
        "per_second": sent["per_second"],
        "cpu_us_per_message": load.report["broker_cpu_us_per_message"],
        "p50_us": sent["latency_us"]["p50"],
        "memory_mib": load.peak_memory_bytes / 2**20,
        "generator_percent": 100 * load.report["generator_utilisation"],
        "errors": sent["errors"],
    }


def spend_on_sends(session: Session, seconds: float) -> Values:
    report = timed_load(session, seconds).report
    cpu = report["broker_cpu_us_per_message"]
    return {"cpu_us_per_message": cpu, "errors": report["sent"]["errors"]}


def fan_out(session: Session, seconds: float) -> Values:
    load = timed_load(session, seconds, topic="RamjetFanOut", consumers=2, groups=4)
    sent, received = load.report["sent"], load.report["received"]
    return {
        "per_second": received["per_second"],
        "generator_percent": 100 * load.report["generator_utilisation"],
        "errors": sent["errors"] + received["errors"],
    }


def read_backlog(session: Session, seconds: float, *, pops: bool = False) -> Values:
    topic = "RamjetBacklog"
    if topic not in session.filled_topics:
        session.load(topic=topic, messages=BACKLOG_MESSAGES)
        session.filled_topics.add(topic)
        os.sync()

    passes = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        # RocketMQ remembers where a group has popped to, whatever its offsets say.
        flags = {"pop": "1m", "group": f"ramjet-pop-{time.time_ns()}"} if pops else {}
        passes.append(session.load(topic=topic, connections=0, consumers=4, **flags).report)
    messages = sum(each["received"]["messages"] for each in passes)
    cpu = sum(each["received"]["messages"] * each["broker_cpu_us_per_message"] for each in passes)
    return {
        "per_second": messages / sum(each["seconds"] for each in passes),
        "cpu_us_per_message": cpu / messages,
        "generator_percent": 100 * max(each["generator_utilisation"] for each in passes),
        "errors": sum(each["received"]["errors"] for each in passes),
    }


def send_and_receive(session: Session, seconds: float, **flags: object) -> Values:
    load = timed_load(session, seconds, rate=10_000, consumers=4, **flags)
    sent, received = load.report["sent"], load.report["received"]
    return {
        "p50_us": received["latency_us"]["p50"],
        "p99_us": received["latency_us"]["p99"],
        "memory_mib": load.peak_memory_bytes / 2**20,
        "errors": sent["errors"] + received["errors"],
    }


def stay_idle(session: Session, seconds: float) -> Values:
    # A broker that has never had work may have no timers running yet.
    session.load(messages=1000, consumers=1)
    time.sleep(LEAD_IN_SECONDS)
    # The kernel reports CPU time in steps of 10 ms, so a small share needs a longer look.
    seconds *= 2
    before = session.server.cpu_seconds()
    time.sleep(seconds)
    return {"cpu_percent": 100 * (session.server.cpu_seconds() - before) / seconds}


def start(session: Session, _seconds: float) -> Values:
    return {"milliseconds": 1000 * session.server.start_seconds}


def hold_timers(session: Session, _seconds: float) -> Values:
    load = session.load(messages=PENDING_TIMERS, size=TIMER_BODY_BYTES, delay="1h", spread="48h")
    memory = [load.peak_memory_bytes]

    def restart() -> float:
        session.start_server()
        # So that what the broker puts off until it is ready counts too.
        time.sleep(LEAD_IN_SECONDS)
        memory.append(session.server.own_memory_bytes())
        return 1000 * session.server.start_seconds

    # The kill comes first, while the most is unsaved.
    session.server.kill()
    after_kill = restart()
    session.server.stop()
    after_stop = restart()
    return {
        "memory_mib": max(memory) / 2**20,
        "after_stop_ms": after_stop,
        "after_kill_ms": after_kill,
        "errors": load.report["sent"]["errors"],
    }


def hold_leases(session: Session, _seconds: float) -> Values:
    topic = "RamjetLeases"
    session.load(topic=topic, messages=LEASES, size=TIMER_BODY_BYTES)
    load = session.load(topic=topic, connections=0, consumers=4, pop="1h", no_ack=True)
    memory = [load.peak_memory_bytes]
    # Until they have all grown old, and moved into the log.
    for _ in range(15):
        time.sleep(1)
        memory.append(session.server.own_memory_bytes())
    return {"memory_mib": max(memory) / 2**20, "errors": load.report["received"]["errors"]}


def let_leases_expire(session: Session, seconds: float) -> Values:
    """One message goes round, each time to a pop that is waiting for it."""
    topic, invisible_ms = "RamjetRedelivery", 30
    session.load(topic=topic, messages=1)
    place = {"consumerGroup": "ramjet-redelivery", "topic": topic, "queueId": -1}
    pop = wire.Request(200050, place | {"invisibleTime": invisible_ms, "pollTime": 5000})
    lateness: list[float] = []
    with wire.Peer(session.site.broker_port) as broker:
        reply = broker.ask(pop).required()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            expiry_ms = int(reply.fields["popTime"]) + invisible_ms
            reply = broker.ask(pop).required()
            lateness.append(time.time() * 1000 - expiry_ms)
    return {"worst_ms": max(lateness), "errors": sum(each < 0 for each in lateness)}


def try_burst(session: Session, timers: int, lead_seconds: float) -> Values | None:
    """Returns None unless the broker had taken in every timer well before they were due."""
    started = time.time()
    # RocketMQ fires a second's timers when it has ended, so a whole second costs it no wait.
    due = math.ceil(started + lead_seconds)
    last_call = due - LEAD_IN_SECONDS
    with session.loading(
        topic="RamjetBurst", messages=timers, size=TIMER_BODY_BYTES, due_at=1000 * due, watch=True
    ) as burst:
        behind_until = started
        while (remaining := last_call - time.time()) > 0:
            time.sleep(min(remaining, 0.5))
            if session.timers_not_indexed() > 0:
                behind_until = time.time()
        with session.loading(
            rate=SENDS_BESIDE_BURST_PER_SECOND,
            warmup=milliseconds(max(0, due - time.time())),
            duration="1h",
        ) as others:
            report = burst.finish().report
            # Even the shortest release must have some sends beside it.
            time.sleep(max(0, due + 0.25 - time.time()))
            beside = others.interrupt().report["sent"]

    intake_seconds = max(report["sent"]["seconds"], behind_until - started)
    if started + intake_seconds >= last_call:
        return None
    return {
        "per_second": report["visible"]["per_second"],
        "p99_us": beside["latency_us"]["p99"],
        "intake_seconds": intake_seconds,
        "errors": report["sent"]["errors"] + report["visible"]["errors"] + beside["errors"],
    }


def burst_in_time(session: Session, timers: int, lead_seconds: float) -> Values:
    for factor in (1, 2, 4):
        if values := try_burst(session, timers, factor * lead_seconds):
            return values
    raise LoadError(f"the broker did not take in {timers:,} timers in {4 * lead_seconds:.0f} s")


def release_burst(session: Session, _seconds: float) -> Values:
    # A rehearsal at a tenth of the size warms the broker, and shows how far ahead to aim.
    rehearsal = burst_in_time(session, BURST_TIMERS // 10, 6)
    return burst_in_time(session, BURST_TIMERS, 12 * rehearsal["intake_seconds"] + 3)


def send_and_commit(session: Session, seconds: float) -> Values:
    # No lead-in: commits left over from it would be counted without their halves.
    report = session.load(
        topic="RamjetTransactions", transactions=True, duration=milliseconds(seconds), timeout="10s"
    ).report
    sent, visible = report["sent"], report["visible"]
    if visible["messages"] == 0:
        raise LoadError("no commit became visible")
    cpu = report["broker_cpu_us_per_message"] * sent["messages"]
    return {
        "per_second": visible["per_second"],
        "cpu_us_per_message": cpu / visible["messages"],
        "errors": sent["errors"] + visible["errors"],
    }


def rate(target: Target | None = None) -> Figure:
    return Figure("per_second", "rate", "{:,.0f}/s", target)


def cpu(target: Target | None = None) -> Figure:
    return Figure("cpu_us_per_message", "CPU per message", "{:,.2f} µs", target)


def p99(target: Target | None = None) -> Figure:
    return Figure("p99_us", "p99", "{:,.0f} µs", target)


def time_until_ready(key: str, after: str) -> Figure:
    return Figure(key, f"time until ready after {after}", "{:,.0f} ms", under(3000, " ms"))


MEDIAN = Figure("p50_us", "median", "{:,.0f} µs")
MEMORY = Figure("memory_mib", "peak memory of its own", "{:,.0f} MiB", under(128, " MiB"))
# Its one thread would be the limit at 100%.
GENERATOR = Figure("generator_percent", "the generator's share of a core", "{:.0f}%")
ONE_IN_FLIGHT = partial(send, connections=1, window=1)

WORKLOADS = [
    Workload(
        "async",
        "1 KiB sends, async flush",
        send,
        [rate(times_at_least(7)), cpu(fraction_at_most(12)), MEMORY, GENERATOR],
    ),
    Workload(
        "floor",
        "1 KiB sends, beside the floor",
        send,
        [rate(Target("at least 0.9x", lambda ratio: ratio >= 0.9)), cpu(), GENERATOR],
        rival="floor",
    ),
    Workload(
        "kafka",
        "1 KiB sends, beside Kafka's batches",
        spend_on_sends,
        [cpu(Target("under 1x", lambda ratio: ratio < 1))],
        rival="kafka",
    ),
    Workload(
        "direct",
        "1 KiB sends, direct writes",
        send,
        [rate(), cpu()],
        rival=None,
        settings={"store.io": "direct"},
    ),
    Workload(
        "small",
        "128 B sends",
        partial(send, size=128),
        [rate(times_at_least(12)), cpu(), GENERATOR],
    ),
    Workload(
        "batches",
        "128 B in batches of 32",
        partial(send, size=128, batch=32),
        [rate(times_at_least(8)), cpu(), GENERATOR],
        needs_own_warmup=True,
    ),
    Workload(
        "single",
        "One send in flight, async flush",
        ONE_IN_FLIGHT,
        [replace(MEDIAN, target=fraction_at_most(2))],
    ),
    Workload("java", "1 KiB sends from the stock Java producer", send_from_java, [rate(), cpu()]),
    Workload(
        "sync",
        "1 KiB sends, sync flush",
        send,
        [rate(times_at_least(4)), cpu(), GENERATOR],
        flush="sync",
    ),
    Workload(
        "single-sync",
        "One send in flight, sync flush",
        ONE_IN_FLIGHT,
        [replace(MEDIAN, target=fraction_at_most(4))],
        flush="sync",
    ),
    Workload(
        "secure",
        "1 KiB sends, signed and over TLS",
        send,
        [rate(times_at_least(3)), cpu()],
        is_secure=True,
    ),
    Workload(
        "backlog",
        "Reading a cached backlog",
        read_backlog,
        [rate(times_at_least(5)), cpu(), GENERATOR],
        needs_own_warmup=True,
    ),
    Workload(
        "fanout",
        "Four groups tailing one topic",
        fan_out,
        [rate(times_at_least(5)), GENERATOR],
        needs_own_warmup=True,
    ),
    Workload(
        "latency",
        "Send to receipt at 10,000/s",
        partial(send_and_receive, topic="RamjetLatency"),
        [MEDIAN, p99(fraction_at_most(20)), MEMORY],
        is_paced=True,
        needs_own_warmup=True,
    ),
    Workload(
        "idle",
        "Idle",
        stay_idle,
        [Figure("cpu_percent", "share of a core", "{:.1f}%", under(0.5, "%"))],
    ),
    Workload(
        "start",
        "Start on an empty store",
        start,
        [Figure("milliseconds", "time until ready", "{:,.0f} ms", under(200, " ms"))],
    ),
    # These come last because they leave RocketMQ work to do in the background.
    Workload(
        "queues",
        "1 KiB sends over 10,000 queues",
        partial(send, topic="RamjetQueues", queues=10_000),
        [rate(times_at_least(6)), cpu(), GENERATOR],
        needs_own_warmup=True,
    ),
    Workload(
        "timers",
        "Timer lateness at 10,000 due/s",
        partial(send_and_receive, topic="RamjetTimers", delay="3s", warmup="4s"),
        [MEDIAN, p99(under(20_000, " µs"))],
        is_paced=True,
        needs_own_warmup=True,
    ),
    Workload(
        "pending",
        "5 million pending timers",
        hold_timers,
        [
            replace(MEMORY, target=under(256, " MiB")),
            time_until_ready("after_stop_ms", "a stop"),
            time_until_ready("after_kill_ms", "kill -9"),
        ],
        rival=None,
    ),
    Workload(
        "burst",
        "1 million timers due at once",
        release_burst,
        [rate(times_at_least(4)), replace(p99(), title="p99 of other sends")],
    ),
    Workload(
        "pop",
        "Pop and acknowledge, 1 KiB",
        partial(read_backlog, pops=True),
        [rate(times_at_least(5)), cpu()],
        needs_own_warmup=True,
    ),
    Workload("leases", "A million leases in flight", hold_leases, [MEMORY], rival=None),
    Workload(
        "redelivery",
        "From a lease's expiry to the next pop",
        let_leases_expire,
        [Figure("worst_ms", "worst", "{:,.1f} ms", under(100, " ms"))],
        rival=None,
    ),
    Workload(
        "transactions",
        "Send and commit, 1 KiB",
        send_and_commit,
        [rate(times_at_least(4)), cpu()],
        needs_own_warmup=True,
    ),
]
