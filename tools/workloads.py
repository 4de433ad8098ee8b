"""The work that `./dev bench` gives each broker, and the targets that Ramjet is held to."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tools.contenders import Load, Session, milliseconds
from tools.servers import Flush

LEAD_IN_SECONDS = 1
BACKLOG_MESSAGES = 400_000

# By the key of their Figure. "errors" counts what the broker refused, which no rate includes.
Values = dict[str, float]


@dataclass(frozen=True)
class Target:
    text: str
    # Is given Ramjet's value divided by RocketMQ's, or else Ramjet's value itself.
    holds: Callable[[float], bool]
    is_relative: bool = True


def times_at_least(factor: int) -> Target:
    return Target(f"at least {factor}x", lambda ratio: ratio >= factor)


def fraction_at_most(denominator: int) -> Target:
    return Target(f"at most 1/{denominator}", lambda ratio: ratio * denominator <= 1)


def under(limit: float, unit: str) -> Target:
    return Target(f"under {limit:g}{unit}", lambda value: value < limit, is_relative=False)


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


def timed_load(session: Session, seconds: float, **flags: object) -> Load:
    return session.load(
        warmup=milliseconds(LEAD_IN_SECONDS), duration=milliseconds(seconds), **flags
    )


def send(session: Session, seconds: float) -> Values:
    load = timed_load(session, seconds)
    return {
        "per_second": load.report["sent"]["per_second"],
        "cpu_us_per_message": load.report["broker_cpu_us_per_message"],
        "memory_mib": load.peak_memory_bytes / 2**20,
        "errors": load.report["sent"]["errors"],
    }


def read_backlog(session: Session, seconds: float) -> Values:
    topic = "RamjetBacklog"
    if topic not in session.filled_topics:
        session.load(topic=topic, messages=BACKLOG_MESSAGES)
        session.filled_topics.add(topic)
        os.sync()

    passes = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        passes.append(session.load(topic=topic, connections=0, consumers=4).report)
    messages = sum(each["received"]["messages"] for each in passes)
    cpu = sum(each["received"]["messages"] * each["broker_cpu_us_per_message"] for each in passes)
    return {
        "per_second": messages / sum(each["seconds"] for each in passes),
        "cpu_us_per_message": cpu / messages,
        "errors": sum(each["received"]["errors"] for each in passes),
    }


def send_and_receive(session: Session, seconds: float) -> Values:
    load = timed_load(session, seconds, topic="RamjetLatency", rate=10_000, consumers=4)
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


def rate(target: Target) -> Figure:
    return Figure("per_second", "rate", "{:,.0f}/s", target)


def cpu(target: Target | None = None) -> Figure:
    return Figure("cpu_us_per_message", "CPU per message", "{:,.2f} µs", target)


MEMORY = Figure("memory_mib", "peak memory of its own", "{:,.0f} MiB", under(128, " MiB"))

WORKLOADS = [
    Workload(
        "async",
        "1 KiB sends, async flush",
        send,
        [rate(times_at_least(4)), cpu(fraction_at_most(8)), MEMORY],
    ),
    Workload(
        "sync", "1 KiB sends, sync flush", send, [rate(times_at_least(3)), cpu()], flush="sync"
    ),
    Workload(
        "backlog",
        "Reading a cached backlog",
        read_backlog,
        [rate(times_at_least(3)), cpu()],
        needs_own_warmup=True,
    ),
    Workload(
        "latency",
        "Send to receipt at 10,000/s",
        send_and_receive,
        [
            Figure("p50_us", "median", "{:,.0f} µs"),
            Figure("p99_us", "p99", "{:,.0f} µs", fraction_at_most(5)),
            MEMORY,
        ],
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
]
