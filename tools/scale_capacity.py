"""How much Ramjet can hold, for `./dev bench scale`: stored bytes, topics, queues and clients."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from tools import wire
from tools.confinement import with_descriptors, with_memory
from tools.figures import (
    FAILED_SENDS,
    NONE,
    Figure,
    Values,
    at_least,
    at_most,
    medians,
    peak_memory,
    ratio,
    time_taken,
    under,
)
from tools.loads import (
    BODY_BYTES,
    FEW_QUEUES,
    GB,
    QUEUES_PER_TOPIC,
    TOPIC,
    acknowledged,
    check_all_read,
    check_queue_ends,
    fill,
    require,
    timed_load,
)
from tools.process import wait_until
from tools.session import Session
from tools.trials import Rig, Trial
from tools.wire import Peer

STORED_BYTES_PER_QUEUE = 10_000_000
DESCRIPTORS = 1024
# Long enough for a checkpoint, which is where many queues cost most.
SPREAD_SECONDS = 5
CONTAINER_MIB = 512


def milliseconds_to_start(session: Session) -> float:
    started = time.perf_counter()
    session.start_server()
    session.site.ask(wire.queue_end(TOPIC, 0)).required()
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


MEMORY = peak_memory(CONTAINER_MIB)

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
            ratio("create_ratio", "of a last, against a first", at_most(1.2, "x")),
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
            ratio("rate_ratio", "rate, against 16 queues", at_least(0.8, "x")),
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
]
