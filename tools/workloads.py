"""The work that `./dev bench` gives each broker, and the targets that Ramjet is held to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tools.figures import (
    Figure,
    Target,
    Values,
    fraction_at_most,
    peak_memory,
    time_taken,
    times_at_least,
    under,
)
from tools.measurements import (
    fan_out,
    hold_leases,
    hold_timers,
    let_leases_expire,
    read_backlog,
    release_burst,
    send,
    send_and_commit,
    send_and_receive,
    spend_on_sends,
    stay_idle,
    time_the_start,
)
from tools.servers import Flush, Settings
from tools.session import Session
from tools.stock_producer import send_from_java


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


def rate(target: Target | None = None) -> Figure:
    return Figure("per_second", "rate", "{:,.0f}/s", target)


def cpu(target: Target | None = None) -> Figure:
    return Figure("cpu_us_per_message", "CPU per message", "{:,.2f} µs", target)


def p99(target: Target | None = None) -> Figure:
    return Figure("p99_us", "p99", "{:,.0f} µs", target)


def time_until_ready(key: str, after: str) -> Figure:
    return time_taken(key, f"time until ready after {after}", under(3000, " ms"))


MEDIAN = Figure("p50_us", "median", "{:,.0f} µs")
MEMORY = peak_memory(128)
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
        [rate(times_at_least(0.9)), cpu(), GENERATOR],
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
        time_the_start,
        [time_taken("milliseconds", "time until ready", under(200, " ms"))],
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
            peak_memory(256),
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
