"""Runs Ramjet and a rival, mostly RocketMQ, in turn on the same work, against targets."""

import argparse
import mmap
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from tools import chart, failover, overheads, peers, scale, soak
from tools.compare_report import Results, bars_of, rows_of, to_json, to_markdown
from tools.contenders import Contender
from tools.figures import (
    Values,
    summary,
)
from tools.output import say
from tools.process import ServerError
from tools.servers import Ramjet, RocketMQ
from tools.session import LoadError, Session
from tools.workloads import WORKLOADS, Workload
from tools.workspace import add_place_options, resolve_places
from tools.yardsticks import Floor, Kafka, KafkaSession

CONTENDERS = ["ramjet", "rocketmq", "floor", "kafka"]
OTHER_BENCHMARKS = {
    "scale": scale.main,
    "failover": failover.main,
    "overheads": overheads.main,
    "soak": soak.main,
}


def contenders_for(workload: Workload, options: argparse.Namespace) -> list[Contender]:
    everyone = [
        Contender("ramjet", "Ramjet", Ramjet(options.program, workload.settings)),
        Contender(
            "rocketmq", f"RocketMQ {peers.SERVER_VERSION}", RocketMQ(tuned=True), options.warmup
        ),
        Contender("floor", "The floor", Floor(options.program.with_name("floor"))),
        Contender("kafka", f"Kafka {peers.KAFKA_VERSION}", Kafka(), options.warmup, KafkaSession),
    ]
    return [
        each
        for each in everyone
        if each.name in ("ramjet", workload.rival) and options.only in (None, each.name)
    ]


def touch_memory(gibibytes: int) -> None:
    """A virtual machine's host may back a page only at its first use, for more than a send costs.

    The pages are then freed, and are the next that the page cache gets.
    """
    if gibibytes == 0:
        return
    with mmap.mmap(-1, gibibytes << 30, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)


def level_the_field(pretouch_gibibytes: int) -> None:
    """No run must pay for writing out what its rival, or the run before it, left in memory."""
    os.sync()
    touch_memory(pretouch_gibibytes)


def measure_together(
    workloads: Sequence[Workload], options: argparse.Namespace, results: Results
) -> None:
    """They share one start of their rival, if that needs warming. The runs are interleaved."""
    with ExitStack() as cleanup:
        warmed: Session | None = None

        def start(contender: Contender) -> AbstractContextManager[Session]:
            flush, is_secure = workloads[0].flush, workloads[0].is_secure
            return contender.session(flush, options.program, options.dir, is_secure=is_secure)

        def run(contender: Contender, workload: Workload, *, is_first: bool) -> Values:
            nonlocal warmed
            pretouch = 0 if workload.is_paced else options.pretouch
            if contender.warmup_seconds == 0:
                with start(contender) as session:
                    level_the_field(pretouch)
                    return workload.run(session, options.duration)
            if warmed is None:
                say(f"{contender.title}: starting with {workload.flush} flush, and warming up")
                warmed = cleanup.enter_context(start(contender))
            with warmed.awake():
                if is_first and workload.needs_own_warmup:
                    workload.run(warmed, contender.warmup_seconds / 3)
                warmed.catch_up()
                level_the_field(pretouch)
                return workload.run(warmed, options.duration)

        for workload in workloads:
            for _ in range(options.repeats):
                for contender in reversed(contenders_for(workload, options)):
                    done = results[contender.name].setdefault(workload.name, [])
                    done.append(run(contender, workload, is_first=not done))
                    figures = summary(workload.figures, done[-1])
                    say(f"{contender.title}: {workload.title}, run {len(done)}: {figures}")


def measure(workloads: Sequence[Workload], options: argparse.Namespace) -> Results:
    by_rival: dict[object, list[Workload]] = defaultdict(list)
    for workload in workloads:
        by_rival[workload.rival, workload.flush, workload.is_secure].append(workload)
    results: Results = defaultdict(dict)
    for together in by_rival.values():
        measure_together(together, options, results)
    return results


def parse_options() -> argparse.Namespace:
    epilog = (
        "`./dev bench scale` measures Ramjet alone on large work, `failover` replication, and "
        "`overheads` allocations and system calls; `soak` looks for leaks. Each has its own --help."
    )
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=epilog)
    add = parser.add_argument
    names = [workload.name for workload in WORKLOADS]
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(names)}; by default all")
    add("--only", choices=CONTENDERS, help="run just one of the brokers")
    add("--duration", type=float, default=5, metavar="SECONDS", help="of each run (%(default)s)")
    add("--repeats", type=int, default=3, metavar="N", help="runs per median (%(default)s)")
    add("--warmup", type=float, default=45, metavar="SECONDS", help="of a JVM (%(default)s)")
    add("--pretouch", type=int, default=3, metavar="GIB", help="before each run (%(default)s)")
    add_place_options(parser)
    add("--json", action="store_true", help="print JSON instead of a Markdown table")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    options = parser.parse_args()

    if unknown := [name for name in options.workloads if name not in names]:
        parser.error(f"there is no workload {unknown[0]!r}; choose from {', '.join(names)}")
    if not (
        options.duration > 0 and options.repeats > 0 and min(options.warmup, options.pretouch) >= 0
    ):
        parser.error("--duration and --repeats must be more than 0, and the others at least 0")
    options.workloads = options.workloads or names
    resolve_places(options)
    return options


def main() -> None:
    options = parse_options()
    workloads = [workload for workload in WORKLOADS if workload.name in options.workloads]
    results = measure(workloads, options)
    rows = list(rows_of(workloads, results))
    print(to_json(rows, results, CONTENDERS) if options.json else to_markdown(rows, results))
    if options.chart:
        options.chart.write_text(chart.to_svg(list(bars_of(rows))))


if __name__ == "__main__":
    # So that it too leaves no store behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if len(sys.argv) > 1 and sys.argv[1] in OTHER_BENCHMARKS:
            OTHER_BENCHMARKS[sys.argv[1]](sys.argv[2:])
        else:
            main()
    except (LoadError, ServerError, OSError) as error:
        sys.exit(f"./dev bench: {error}")
    except KeyboardInterrupt:
        sys.exit("./dev bench: interrupted")
