"""The work of `./dev bench scale`, and the targets that Ramjet is held to."""

import json
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tools import wire
from tools.confinement import with_descriptors, with_memory
from tools.contenders import Contender, Load, LoadError, Session, milliseconds
from tools.process import wait_until
from tools.scrapes import Scrape, get
from tools.servers import Ramjet
from tools.wire import Peer
from tools.workloads import LEAD_IN_SECONDS, Figure, Target, Values, timed_load, under

GB = 10**9
BODY_BYTES = 1024
TOPIC = "RamjetScale"

STORED_BYTES_PER_QUEUE = 10_000_000
DESCRIPTORS = 1024
QUEUES_PER_TOPIC = 8
FEW_QUEUES = 16
# Long enough for a checkpoint, which is where many queues cost most.
SPREAD_SECONDS = 5
CONTAINER_MIB = 512
STEADY_LOAD = {"topic": "RamjetSteady", "rate": 10_000}
QUIET_SECONDS = 3
READING_GROUPS = 4
SCRAPES = 10


@dataclass(frozen=True)
class Rig:
    program: Path
    directory: Path
    repeats: int

    def session(
        self, launcher: Path | None = None, settings: Mapping[str, object] | None = None
    ) -> AbstractContextManager[Session]:
        broker = Contender("ramjet", "Ramjet", Ramjet(launcher or self.program, settings or {}))
        return broker.session("async", self.program, self.directory)


@dataclass(frozen=True)
class Trial:
    name: str
    title: str
    # Is given `size`, or a tenth of it.
    run: Callable[[Rig, int], Values]
    size: int
    figures: Sequence[Figure]


def require(condition: bool, failure: str) -> None:
    if not condition:
        raise LoadError(failure)


def acknowledged(load: Load) -> int:
    sent = load.report["sent"]
    require(sent["errors"] == 0, f"{sent['errors']:,} sends failed: {sent['first_error']}")
    return int(sent["messages"])


def fill(session: Session, size: int, **flags: object) -> int:
    return acknowledged(session.load(messages=size // BODY_BYTES, **flags))


def check_all_read(load: Load, messages: int) -> None:
    received = load.report["received"]
    require(received["errors"] == 0, f"pulls failed: {received['first_error']}")
    require(received["messages"] == messages, f"read {received['messages']:,} of {messages:,}")


def check_queue_ends(session: Session, queues: int, messages: int) -> None:
    """Reading all would take too long. The queues must add up, and serve their last messages."""
    with Peer(session.site.broker_port) as broker:
        replies = broker.ask_all(wire.queue_end(TOPIC, queue) for queue in range(queues))
        ends = [int(reply.required().header["extFields"]["offset"]) for reply in replies]
        require(sum(ends) >= messages, f"the queues hold {sum(ends):,} of {messages:,} messages")
        places = [(queue, end - 1) for queue, end in enumerate(ends)]
        pulls = broker.ask_all(wire.pull_one(TOPIC, *place) for place in places)
        served = [reply.first_message()[:2] for reply in pulls]
        require(served == places, "a queue's last message belongs elsewhere")


def milliseconds_to_start(session: Session) -> float:
    started = time.perf_counter()
    session.start_server()
    with Peer(session.site.broker_port) as broker:
        broker.ask(wire.queue_end(TOPIC, 0)).required()
    return 1000 * (time.perf_counter() - started)


def milliseconds_to_stop(session: Session) -> float:
    started = time.perf_counter()
    session.server.stop()
    return 1000 * (time.perf_counter() - started)


def kill_at_the_worst_moment(session: Session, queues: int) -> int:
    """That is when a checkpoint is about to replace the last. Returns the sends acknowledged."""
    draft = session.site.store / "ramjet/checkpoint.tmp"

    def is_paused_in_time() -> bool:
        if not draft.exists():
            return False
        session.server.pause()
        # A rename that has begun goes on.
        time.sleep(0.05)
        if draft.exists():
            return True
        session.server.resume()
        return False

    # A stop takes a checkpoint, which does away with the draft that an earlier kill left.
    session.server.stop()
    session.start_server()
    with session.loading(topic=TOPIC, queues=queues, duration="1h") as load:
        wait_until(is_paused_in_time, "a checkpoint", pause_seconds=0.0005)
        messages = int(load.interrupt().report["sent"]["messages"])
    session.server.kill()
    return messages


def start_on_a_large_store(rig: Rig, size: int) -> Values:
    queues = size // STORED_BYTES_PER_QUEUE
    after_stop, after_kill = [], []
    with rig.session() as session:
        messages = fill(session, size, topic=TOPIC, queues=queues)
        for _ in range(rig.repeats):
            session.server.stop()
            after_stop.append(milliseconds_to_start(session))
            check_queue_ends(session, queues, messages)
        for _ in range(rig.repeats):
            messages += kill_at_the_worst_moment(session, queues)
            after_kill.append(milliseconds_to_start(session))
            check_queue_ends(session, queues, messages)
    return {"after_stop_ms": max(after_stop), "after_kill_ms": max(after_kill)}


def create_topics(session: Session, topics: Sequence[str]) -> tuple[float, float]:
    """One at a time. Returns the microseconds of each, by the clock and of the broker's CPU."""
    with Peer(session.site.broker_port) as broker:
        started, cpu_before = time.perf_counter(), session.server.cpu_seconds()
        for topic in topics:
            broker.ask(wire.create_topic(topic, QUEUES_PER_TOPIC)).required()
        seconds, cpu = time.perf_counter() - started, session.server.cpu_seconds() - cpu_before
    return 1e6 * seconds / len(topics), 1e6 * cpu / len(topics)


def served_topics(session: Session, topics: Sequence[str]) -> Iterator[str]:
    """Yields those whose route leads to the broker, and whose message is their own name."""
    site = session.site
    with Peer(site.nameserver_port) as nameserver, Peer(site.broker_port) as broker:
        routes = nameserver.ask_all(map(wire.route, topics))
        pulls = broker.ask_all(wire.pull_one(topic, 0, 0) for topic in topics)
        for topic, route, pull in zip(topics, routes, pulls, strict=True):
            if route.is_success and pull.is_success:
                address = json.loads(route.body)["brokerDatas"][0]["brokerAddrs"]["0"]
                if address == site.broker and pull.first_message() == (0, 0, topic.encode()):
                    yield topic


def hold_many_topics(rig: Rig, count: int) -> Values:
    topics = [f"{TOPIC}{number:06}" for number in range(count)]
    tenth = count // 10
    with (
        with_descriptors(rig.program, rig.directory, DESCRIPTORS) as launcher,
        rig.session(launcher) as session,
    ):
        costs = [create_topics(session, topics[at : at + tenth]) for at in range(0, count, tenth)]
        with Peer(session.site.broker_port) as broker:
            for reply in broker.ask_all(wire.send(topic, 0, topic.encode()) for topic in topics):
                reply.required()
        served = set(served_topics(session, topics))
        memory = session.server.own_memory_bytes()

        stop_ms = milliseconds_to_stop(session)
        started = time.perf_counter()
        session.start_server()
        with Peer(session.site.nameserver_port) as nameserver:
            wait_until(lambda: nameserver.ask(wire.route(topics[-1])).is_success, "the routes")
        routed_ms = 1000 * (time.perf_counter() - started)
        served.intersection_update(served_topics(session, topics))

    (first_us, first_cpu_us), (last_us, last_cpu_us) = costs[0], costs[-1]
    return {
        "unserved": count - len(served),
        "create_us": first_us,
        "create_ratio": last_us / first_us,
        "cpu_ratio": last_cpu_us / first_cpu_us,
        "memory_mib": memory / 2**20,
        "stop_ms": stop_ms,
        "routed_ms": routed_ms,
    }


def medians(runs: Sequence[Values]) -> Values:
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def spread_sends(rig: Rig, queues: int) -> Values:
    def send_over(count: int) -> tuple[float, float]:
        with rig.session() as session:
            load = timed_load(session, SPREAD_SECONDS, topic=TOPIC, queues=count)
            check_queue_ends(session, count, acknowledged(load))
        return load.report["sent"]["per_second"], load.report["broker_cpu_us_per_message"]

    def compare() -> Values:
        (few_rate, few_cpu), (rate, cpu) = send_over(FEW_QUEUES), send_over(queues)
        return {"per_second": rate, "rate_ratio": rate / few_rate, "cpu_ratio": cpu / few_cpu}

    return medians([compare() for _ in range(rig.repeats)])


def fit_a_container(
    rig: Rig, size: int, *, cores: int, clients: int, window: int, body_bytes: int
) -> Values:
    shape = {"topic": TOPIC, "size": body_bytes, "queues": max(FEW_QUEUES, clients)}
    with (
        with_memory(rig.program, rig.directory, CONTAINER_MIB << 20) as launcher,
        rig.session(launcher, {"runtime.cores": cores}) as session,
    ):
        messages = size // body_bytes
        written = session.load(messages=messages, connections=clients, window=window, **shape)
        banner = session.server.log.read_text()
        require(f" {CONTAINER_MIB} MiB of memory" in banner, f"it missed the limit:\n{banner}")
        read = session.load(connections=0, consumers=clients, verify=True, **shape)
        check_all_read(read, written.report["sent"]["messages"])
        session.server.stop()
    return {
        "memory_mib": max(written.peak_memory_bytes, read.peak_memory_bytes) / 2**20,
        "errors": written.report["sent"]["errors"],
        "sent_per_second": written.report["sent"]["per_second"],
        "read_per_second": read.report["received"]["per_second"],
    }


def against_quiet(pairs: Sequence[tuple[Load, Load]]) -> Values:
    def compare(quiet: Load, busy: Load) -> Values:
        quiet_us, busy_us = (load.report["sent"]["latency_us"]["p99"] for load in (quiet, busy))
        seconds = busy.report["seconds"]
        return {"quiet_us": quiet_us, "p99_ratio": busy_us / quiet_us, "seconds": seconds}

    errors = sum(load.report["sent"]["errors"] for pair in pairs for load in pair)
    return medians([compare(*pair) for pair in pairs]) | {"errors": errors}


def holds_open(session: Session, file: Path) -> bool:
    descriptors = Path(f"/proc/{session.server.pid}/fd").iterdir()
    return any(os.path.realpath(each).startswith(str(file.resolve())) for each in descriptors)


def send_during_one_expiry(rig: Rig, segment_bytes: int) -> tuple[Load, Load]:
    settings = {"store.segment_size": f"{segment_bytes >> 20}MiB", "store.clean_interval": "50ms"}
    with rig.session(settings=settings) as session:
        messages = fill(session, segment_bytes, topic=TOPIC)
        session.server.stop()
        os.sync()
        oldest, second = sorted((session.site.store / "commitlog").iterdir())[:2]
        with second.open("rb") as file:
            oldest_ended = wire.store_time_ms(file.read(wire.RECORD_HEAD.size)) / 1000

        due = time.time() + QUIET_SECONDS + 3 * LEAD_IN_SECONDS
        retention = {"store.retention": milliseconds(due - oldest_ended)}
        session.implementation = Ramjet(rig.program, settings | retention)
        session.start_server()
        quiet = timed_load(session, QUIET_SECONDS, **STEADY_LOAD)
        require(time.time() < due and oldest.exists(), "the segment expired in the quiet run")

        lead_in = milliseconds(max(0, due - time.time()))
        with session.loading(warmup=lead_in, duration="1h", **STEADY_LOAD) as load:
            wait_until(lambda: not oldest.exists(), "the oldest segment to go")
            wait_until(lambda: not holds_open(session, oldest), "its space to be freed")
            # The file system may not be done with it.
            time.sleep(0.25)
            busy = load.interrupt()
        check_queue_ends(session, FEW_QUEUES, messages)
    return quiet, busy


def send_during_expiry(rig: Rig, size: int) -> Values:
    return against_quiet([send_during_one_expiry(rig, size) for _ in range(rig.repeats)])


def drop_from_page_cache(folder: Path) -> None:
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_backlogs(session: Session, backlogs: Mapping[str, int]) -> None:
    with ExitStack() as stack:
        flags = {"connections": 0, "consumers": 1, "verify": True}
        readers = [
            stack.enter_context(session.loading(topic=name, group=name, **flags))
            for name in backlogs
        ]
        for reader in readers:
            # They stand for other machines, so they should not take this one's CPUs.
            os.setpriority(os.PRIO_PROCESS, reader.generator.pid, 19)
        for reader, messages in zip(readers, backlogs.values(), strict=True):
            check_all_read(reader.finish(), messages)


def send_during_cold_reads(rig: Rig, size: int) -> Values:
    pairs = []
    with rig.session() as session:
        # A topic for each group, so that none finds what another has just read in the cache.
        topics = [f"{TOPIC}{number}" for number in range(READING_GROUPS)]
        backlogs = {name: fill(session, size // READING_GROUPS, topic=name) for name in topics}
        # A stop leaves nothing in memory that is not on disk.
        session.server.stop()
        session.start_server()
        for _ in range(rig.repeats):
            drop_from_page_cache(session.site.store)
            quiet = timed_load(session, QUIET_SECONDS, **STEADY_LOAD)
            read_before = session.server.disk_read_bytes()
            with session.loading(duration="1h", **STEADY_LOAD) as load:
                read_backlogs(session, backlogs)
                pairs.append((quiet, load.interrupt()))
            from_disk = session.server.disk_read_bytes() - read_before
            require(from_disk > 0.9 * size, f"only {from_disk:,} bytes came from the disk")
    return against_quiet(pairs)


def put_a_group_behind(session: Session, queues: int, group: str) -> None:
    """By the second of two messages in each queue."""
    topics = [f"{TOPIC}{number:06}" for number in range(queues // QUEUES_PER_TOPIC)]
    places = [(topic, queue) for topic in topics for queue in range(QUEUES_PER_TOPIC)]
    steps = [
        [wire.create_group(group), *(wire.create_topic(each, QUEUES_PER_TOPIC) for each in topics)],
        [wire.send(*place, bytes(BODY_BYTES)) for place in 2 * places],
        [wire.pull(*place, 0, 1, group) for place in places],
        [wire.commit_offset(*place, group, 1) for place in places],
    ]
    with Peer(session.site.broker_port) as broker:
        for requests in steps:
            for reply in broker.ask_all(requests):
                reply.required()


def milliseconds_to_scrape(session: Session) -> float:
    started = time.perf_counter()
    status, text = get(session.site.http_port, "/metrics")
    require(status == 200, f"/metrics gave status {status}: {text}")
    return 1000 * (time.perf_counter() - started)


def send_during_scrapes(rig: Rig, queues: int) -> Values:
    group = "RamjetBehind"

    def compare() -> Values:
        quiet = timed_load(session, QUIET_SECONDS, **STEADY_LOAD)
        times = []
        with session.loading(
            warmup=milliseconds(LEAD_IN_SECONDS), duration="1h", **STEADY_LOAD
        ) as load:
            # The two runs last as long as each other, since a longer one has a longer longest send.
            started = time.monotonic() + LEAD_IN_SECONDS
            for number in range(1, SCRAPES + 1):
                time.sleep(max(0, started + number * QUIET_SECONDS / SCRAPES - time.monotonic()))
                times.append(milliseconds_to_scrape(session))
            busy = load.interrupt()
        return {
            "scrape_ms": statistics.median(times),
            "slowest_scrape_ms": max(times),
            "quiet_max_us": quiet.report["sent"]["latency_us"]["max"],
            "busy_max_us": busy.report["sent"]["latency_us"]["max"],
            "errors": quiet.report["sent"]["errors"] + busy.report["sent"]["errors"],
        }

    with rig.session() as session:
        put_a_group_behind(session, queues, group)
        first_ms = milliseconds_to_scrape(session)
        runs = [compare() for _ in range(rig.repeats)]
        scrape = Scrape(session.site.http_port)
    lag = scrape.total("rocketmq_consumer_lag_messages", consumer_group=group)
    require(lag == queues, f"the scrape has a lag of {lag}, not of {queues:,}")
    return medians(runs) | {
        "first_scrape_ms": first_ms,
        "scrape_mib": len(scrape.text.encode()) / 2**20,
        "errors": sum(run["errors"] for run in runs),
    }


def ratio(key: str, title: str, target: Target | None = None) -> Figure:
    return Figure(key, title, "{:.2f}x", target)


def at_most(factor: float) -> Target:
    return Target(f"at most {factor:g}x", lambda value: value <= factor, is_relative=False)


def time_taken(key: str, title: str, target: Target | None = None) -> Figure:
    return Figure(key, title, "{:,.0f} ms", target)


NONE = Target("none", lambda count: count == 0, is_relative=False)
FAILED_SENDS = Figure("errors", "failed sends", "{:,.0f}", NONE)
MEMORY = Figure("memory_mib", "peak memory of its own", "{:,.0f} MiB", under(CONTAINER_MIB, " MiB"))
BESIDE_QUIET = [
    FAILED_SENDS,
    Figure("quiet_us", "p99 when quiet", "{:,.0f} µs"),
    ratio("p99_ratio", "p99, against quiet", at_most(2)),
    Figure("seconds", "time that it lasts", "{:.1f} s"),
]

TRIALS = [
    Trial(
        "start",
        "Start on 20 GB in 2,000 queues",
        start_on_a_large_store,
        20 * GB,
        [
            time_taken("after_stop_ms", "after a stop", under(500, " ms")),
            time_taken("after_kill_ms", "after kill -9", under(2000, " ms")),
        ],
    ),
    Trial(
        "topics",
        "100,000 topics with 1,024 descriptors",
        hold_many_topics,
        100_000,
        [
            Figure("unserved", "topics not routed or not read back", "{:,.0f}", NONE),
            Figure("create_us", "time of a first create", "{:,.0f} µs"),
            ratio("create_ratio", "of a last, against a first", at_most(1.2)),
            ratio("cpu_ratio", "its CPU, against a first's"),
            Figure("memory_mib", "memory of its own", "{:,.0f} MiB"),
            time_taken("stop_ms", "a stop"),
            time_taken("routed_ms", "a start, until all are routed"),
        ],
    ),
    Trial(
        "queues",
        "Sends over 10,000 queues",
        spread_sends,
        10_000,
        [
            Figure("per_second", "rate", "{:,.0f}/s"),
            ratio(
                "rate_ratio",
                "rate, against 16 queues",
                Target("at least 0.8x", lambda value: value >= 0.8, is_relative=False),
            ),
            ratio("cpu_ratio", "CPU per message, against 16 queues"),
        ],
    ),
    Trial(
        "memory",
        "5 GB written and read back in 512 MiB",
        partial(fit_a_container, cores=0, clients=4, window=64, body_bytes=BODY_BYTES),
        5 * GB,
        [
            MEMORY,
            FAILED_SENDS,
            Figure("sent_per_second", "rate of sends", "{:,.0f}/s"),
            Figure("read_per_second", "rate of reads", "{:,.0f}/s"),
        ],
    ),
    Trial(
        "crowd",
        "The same with 32 cores and 500 connections",
        partial(fit_a_container, cores=32, clients=500, window=32, body_bytes=16 * BODY_BYTES),
        5 * GB,
        # This many senders may overload it.
        [MEMORY, replace(FAILED_SENDS, title="sends refused", target=None)],
    ),
    Trial(
        "expiry",
        "10,000 sends/s while a segment of 1 GiB expires",
        send_during_expiry,
        1 << 30,
        BESIDE_QUIET,
    ),
    Trial(
        "cold",
        "10,000 sends/s while four groups read 4 GB from disk",
        send_during_cold_reads,
        4 * GB,
        BESIDE_QUIET,
    ),
    Trial(
        "scrape",
        "10,000 sends/s and scrapes, with a group behind in 10,000 queues",
        send_during_scrapes,
        10_000,
        [
            time_taken("first_scrape_ms", "the first scrape", under(200, " ms")),
            time_taken("scrape_ms", "a scrape beside the sends", under(200, " ms")),
            time_taken("slowest_scrape_ms", f"the slowest of {SCRAPES}"),
            Figure("scrape_mib", "its size", "{:.1f} MiB"),
            FAILED_SENDS,
            Figure("quiet_max_us", "longest send without scrapes", "{:,.0f} µs"),
            Figure("busy_max_us", "longest send with them", "{:,.0f} µs"),
        ],
    ),
]
