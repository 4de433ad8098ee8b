"""Runs Ramjet and RocketMQ in turn on the same work, and holds Ramjet to its targets."""

import argparse
import json
import os
import signal
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tools import failover, peers, scale
from tools.contenders import Contender, LoadError, add_place_options, resolve_places
from tools.output import markdown_table, say, verdict
from tools.process import ServerError
from tools.servers import Flush, Ramjet, RocketMQ
from tools.workloads import WORKLOADS, Figure, Values, Workload

# By broker, then by workload: what each run measured.
Results = dict[str, dict[str, list[Values]]]


@dataclass(frozen=True)
class Row:
    workload: Workload
    figure: Figure
    # By broker.
    runs: dict[str, list[float]]

    def median(self, broker: str) -> float | None:
        return statistics.median(self.runs[broker]) if broker in self.runs else None

    def cell(self, broker: str) -> str:
        return self.figure.pattern.format(self.median(broker)) if broker in self.runs else ""

    @property
    def ratio(self) -> float | None:
        ours, theirs = self.median("ramjet"), self.median("rocketmq")
        return ours / theirs if ours is not None and theirs else None

    @property
    def met(self) -> bool | None:
        """None if there is no target, or if a broker that it speaks of did not run."""
        target = self.figure.target
        if target is None:
            return None
        value = self.ratio if target.is_relative else self.median("ramjet")
        return None if value is None else target.holds(value)


def plan_sessions(contender: Contender, runs: Sequence[Workload]) -> list[list[Workload]]:
    """Groups the runs that one start of the broker serves."""
    if contender.warmup_seconds == 0:
        return [[run] for run in runs]
    sessions: dict[tuple[Flush, bool], list[Workload]] = {}
    for run in runs:
        sessions.setdefault((run.flush, run.is_secure), []).append(run)
    return list(sessions.values())


def measure(
    contender: Contender, workloads: Sequence[Workload], options: argparse.Namespace
) -> dict[str, list[Values]]:
    if contender.name != "ramjet":
        workloads = [workload for workload in workloads if not workload.is_ramjet_only]
    results: dict[str, list[Values]] = {workload.name: [] for workload in workloads}
    runs = [workload for workload in workloads for _ in range(options.repeats)]
    for session_runs in plan_sessions(contender, runs):
        flush, is_secure = session_runs[0].flush, session_runs[0].is_secure
        if contender.warmup_seconds > 0:
            security = ", access control and TLS" if is_secure else ""
            say(f"{contender.title}: starting with {flush} flush{security}, and warming up")
        with contender.session(flush, options.program, options.dir, is_secure=is_secure) as session:
            for workload in session_runs:
                done = results[workload.name]
                if contender.warmup_seconds > 0 and workload.needs_own_warmup and not done:
                    workload.run(session, contender.warmup_seconds / 3)
                # So that no run pays for writing out what the one before it left in memory.
                os.sync()
                done.append(workload.run(session, options.duration))
                figures = ", ".join(f.pattern.format(done[-1][f.key]) for f in workload.figures)
                say(f"{contender.title}: {workload.title}, run {len(done)}: {figures}")
    return results


def rows_of(workloads: Sequence[Workload], results: Results) -> Iterator[Row]:
    for workload in workloads:
        for figure in workload.figures:
            runs = {
                broker: [values[figure.key] for values in by_workload[workload.name]]
                for broker, by_workload in results.items()
                if workload.name in by_workload
            }
            yield Row(workload, figure, runs)


def errors_of(runs: Sequence[Values]) -> int:
    return sum(int(values.get("errors", 0)) for values in runs)


def ratio_text(ratio: float | None) -> str:
    if not ratio:
        return ""
    return f"{ratio:,.1f}x" if ratio >= 1 else f"1/{1 / ratio:,.1f}"


def to_markdown(contenders: Sequence[Contender], rows: Sequence[Row], results: Results) -> str:
    headings = ["Work", "Figure", *(each.title for each in contenders), "Ratio", "Target", "Result"]
    table = []
    for row in rows:
        figure = row.figure
        table.append(
            [
                row.workload.title,
                figure.title,
                *(row.cell(each.name) for each in contenders),
                ratio_text(row.ratio),
                figure.target.text if figure.target else "",
                verdict(row.met),
            ]
        )
    lines = [markdown_table(headings, table)]

    for contender in contenders:
        for name, runs in results[contender.name].items():
            if errors := errors_of(runs):
                lines += ["", f"{contender.title} answered with {errors:,} errors in `{name}`."]
    return "\n".join(lines)


def to_json(rows: Sequence[Row], results: Results) -> str:
    def side(row: Row, broker: str) -> dict[str, object] | None:
        if broker not in row.runs:
            return None
        errors = errors_of(results[broker][row.workload.name])
        return {"median": row.median(broker), "runs": row.runs[broker], "errors": errors}

    figures = [
        {
            "workload": row.workload.name,
            "figure": row.figure.key,
            "ramjet": side(row, "ramjet"),
            "rocketmq": side(row, "rocketmq"),
            "ratio": row.ratio,
            "target": row.figure.target.text if row.figure.target else None,
            "met": row.met,
        }
        for row in rows
    ]
    return json.dumps({"figures": figures}, indent=2)


def parse_options() -> argparse.Namespace:
    epilog = (
        "`./dev bench scale` measures Ramjet alone on large work, and `./dev bench failover` "
        "measures replication. Each has its own --help."
    )
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=epilog)
    add = parser.add_argument
    names = [workload.name for workload in WORKLOADS]
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(names)}; by default all")
    add("--only", choices=["ramjet", "rocketmq"], help="run just one of the brokers")
    add("--duration", type=float, default=5, metavar="SECONDS", help="of each run (%(default)s)")
    add("--repeats", type=int, default=3, metavar="N", help="runs per median (%(default)s)")
    add("--warmup", type=float, default=45, metavar="SECONDS", help="of RocketMQ (%(default)s)")
    add_place_options(parser)
    add("--json", action="store_true", help="print JSON instead of a Markdown table")
    options = parser.parse_args()

    if unknown := [name for name in options.workloads if name not in names]:
        parser.error(f"there is no workload {unknown[0]!r}; choose from {', '.join(names)}")
    if not (options.duration > 0 and options.repeats > 0 and options.warmup >= 0):
        parser.error("--duration and --repeats must be more than 0, and --warmup at least 0")
    options.workloads = options.workloads or names
    resolve_places(options)
    return options


def main() -> None:
    options = parse_options()
    workloads = [workload for workload in WORKLOADS if workload.name in options.workloads]
    rocketmq_title = f"RocketMQ {peers.SERVER_VERSION}"
    everyone = [
        Contender("ramjet", "Ramjet", Ramjet(options.program)),
        Contender("rocketmq", rocketmq_title, RocketMQ(tuned=True), options.warmup),
    ]
    contenders = [each for each in everyone if options.only in (None, each.name)]

    results = {each.name: measure(each, workloads, options) for each in contenders}
    rows = list(rows_of(workloads, results))
    print(to_json(rows, results) if options.json else to_markdown(contenders, rows, results))


if __name__ == "__main__":
    # So that it too leaves no store behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if sys.argv[1:2] == ["scale"]:
            scale.main(sys.argv[2:])
        elif sys.argv[1:2] == ["failover"]:
            failover.main(sys.argv[2:])
        else:
            main()
    except (LoadError, ServerError, OSError) as error:
        sys.exit(f"./dev bench: {error}")
    except KeyboardInterrupt:
        sys.exit("./dev bench: interrupted")
