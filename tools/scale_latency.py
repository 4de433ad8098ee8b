"""What other work costs steady sends, for `./dev bench scale`: expiry, cold reads and scrapes."""

import os
import statistics
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tools import wire
from tools.figures import FAILED_SENDS, Figure, Values, at_most, medians, ratio, time_taken, under
from tools.loads import (
    BODY_BYTES,
    FEW_QUEUES,
    GB,
    LEAD_IN_SECONDS,
    QUEUES_PER_TOPIC,
    TOPIC,
    check_all_read,
    check_queue_ends,
    fill,
    require,
    timed_load,
)
from tools.process import wait_until
from tools.scrapes import Scrape, get
from tools.servers import Ramjet
from tools.session import Load, Session, milliseconds
from tools.trials import Rig, Trial
from tools.wire import Peer

STEADY_LOAD = {"topic": "RamjetSteady", "rate": 10_000}
QUIET_SECONDS = 3
READING_GROUPS = 4
SCRAPES = 10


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


BESIDE_QUIET = [
    FAILED_SENDS,
    Figure("quiet_us", "p99 when quiet", "{:,.0f} µs"),
    ratio("p99_ratio", "p99, against quiet", at_most(2, "x")),
    Figure("seconds", "time that it lasts", "{:.1f} s"),
]

TRIALS = [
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
