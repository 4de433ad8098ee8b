"""Runs mixed work on one Ramjet while its log turns over, and fails on a leak or a lost message."""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tools import wire
from tools.loads import acknowledged, check_all_read, require
from tools.output import markdown_table, say
from tools.session import QUEUES, Session, milliseconds
from tools.trials import Rig
from tools.workspace import add_place_options, resolve_places

ROUND_SECONDS = 20
LOG_BYTES = 2 << 30
SETTINGS = {"store.segment_size": "64MiB", "store.max_size": LOG_BYTES}
# From the second quarter of the run to the last. The first fills the caches.
MOST_GROWTH = 1.1

# By topic. Every round has new connections, and reads all that it sends.
WORK: dict[str, Mapping[str, object]] = {
    "sends": {"rate": 10_000, "groups": 2, "verify": True},
    "batches": {"rate": 20_000, "size": 128, "batch": 32, "verify": True},
    "large": {"rate": 20, "size": "512KiB", "window": 2, "verify": True},
    "pops": {"rate": 2000, "pop": "1m", "verify": True},
    "timers": {"rate": 1000, "delay": "1s", "spread": "1s", "verify": True},
    "transactions": {"rate": 1000, "transactions": True, "verify": True},
}


@dataclass(frozen=True)
class Sample:
    memory_mib: float
    descriptors: int


def run_round(session: Session, sent: Counter[str]) -> Sample:
    common = {"duration": milliseconds(ROUND_SECONDS), "connections": 2, "consumers": 2}
    with ExitStack() as stack:
        running = {
            topic: stack.enter_context(session.loading(topic=topic, group=topic, **common, **flags))
            for topic, flags in WORK.items()
        }
        loads = {topic: each.finish() for topic, each in running.items()}
    for topic, load in loads.items():
        messages = acknowledged(load)
        check_all_read(load, messages * int(str(WORK[topic].get("groups", 1))))
        sent[topic] += messages
    peak_memory = max(load.peak_memory_bytes for load in loads.values())
    return Sample(peak_memory / 2**20, len(list(Path(f"/proc/{session.server.pid}/fd").iterdir())))


def check_nothing_else_was_stored(session: Session, sent: Counter[str]) -> None:
    with wire.Peer(session.site.broker_port) as broker:
        for topic, messages in sent.items():
            stored = sum(broker.queue_ends(topic, QUEUES))
            require(stored == messages, f"{topic} has had {stored:,} messages, not {messages:,}")


def soak(session: Session, minutes: float) -> None:
    sent: Counter[str] = Counter()
    samples: list[Sample] = []
    started = time.monotonic()
    while (elapsed := (time.monotonic() - started) / 60) < minutes or len(samples) < 4:
        samples.append(last := run_round(session, sent))
        held = f"{last.memory_mib:.0f} MiB, {last.descriptors} descriptors"
        say(f"{elapsed:.1f} min: {sent.total():,} messages, {held}")
    check_nothing_else_was_stored(session, sent)
    session.server.stop()
    log_start = min(int(path.name) for path in (session.site.store / "commitlog").glob("0*"))

    quarter = len(samples) // 4
    quarters = [samples[index * quarter :][:quarter] for index in range(3)] + [samples[-quarter:]]
    memory = [statistics.median(each.memory_mib for each in part) for part in quarters]
    descriptors = [statistics.median(each.descriptors for each in part) for part in quarters]
    figures = {"Peak memory of its own, MiB": memory, "Descriptors between rounds": descriptors}
    rows = [[title, *(f"{value:.0f}" for value in values)] for title, values in figures.items()]
    print(markdown_table(["Median in each quarter", "1", "2", "3", "4"], rows))
    print(f"\nIn {elapsed:.0f} minutes, all {sent.total():,} messages were read exactly once.")
    print(f"The log turned over {log_start / LOG_BYTES:.1f} times.")
    require(log_start > 0, "no segment expired: give it more --minutes")
    for title, values in figures.items():
        require(values[3] <= MOST_GROWTH * values[1], f"{title}: it has grown")


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, metavar="N", help="(%(default)s)")
    add_place_options(parser)
    options = parser.parse_args(arguments)
    resolve_places(options)
    with Rig(options.program, options.dir, repeats=1).session(settings=SETTINGS) as session:
        soak(session, options.minutes)
