"""What `./dev bench scale` and `./dev bench failover` share: trials, their checks and reports."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from tools import wire
from tools.contenders import (
    Contender,
    Load,
    LoadError,
    Session,
    add_place_options,
    resolve_places,
)
from tools.output import say, verdict
from tools.process import ServerError
from tools.servers import Ramjet
from tools.wire import Peer
from tools.workloads import Figure, Target, Values

GB = 10**9
BODY_BYTES = 1024
TOPIC = "RamjetScale"
QUEUES_PER_TOPIC = 8
FEW_QUEUES = 16

# By name: what the full size is divided by.
SIZES = {"tenth": 10, "full": 1}

# By size; None if the run failed.
Runs = dict[str, Values | None]

NONE = Target("none", lambda count: count == 0, is_relative=False)
FAILED_SENDS = Figure("errors", "failed sends", "{:,.0f}", NONE)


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


def queue_ends(broker: Peer, topic: str, queues: int) -> list[int]:
    replies = broker.ask_all(wire.queue_end(topic, queue) for queue in range(queues))
    return [int(reply.required().fields["offset"]) for reply in replies]


def check_queue_ends(session: Session, queues: int, messages: int) -> None:
    """Reading all would take too long. The queues must add up, and serve their last messages."""
    with Peer(session.site.broker_port) as broker:
        ends = queue_ends(broker, TOPIC, queues)
        require(sum(ends) >= messages, f"the queues hold {sum(ends):,} of {messages:,} messages")
        places = [(queue, end - 1) for queue, end in enumerate(ends)]
        pulls = broker.ask_all(wire.pull_one(TOPIC, *place) for place in places)
        served = [reply.first_message()[:2] for reply in pulls]
        require(served == places, "a queue's last message belongs elsewhere")


def medians(runs: Sequence[Values]) -> Values:
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def ratio(key: str, title: str, target: Target | None = None) -> Figure:
    return Figure(key, title, "{:.2f}x", target)


def at_most(factor: float) -> Target:
    return Target(f"at most {factor:g}x", lambda value: value <= factor, is_relative=False)


def time_taken(key: str, title: str, target: Target | None = None) -> Figure:
    return Figure(key, title, "{:,.0f} ms", target)


def parser_for(
    trials: Sequence[Trial], prog: str, description: str | None
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=prog, description=description)
    names = ", ".join(trial.name for trial in trials)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{names}; by default all")
    return parser


def parse_and_check(
    parser: argparse.ArgumentParser, trials: Sequence[Trial], arguments: Sequence[str]
) -> argparse.Namespace:
    """The caller has given the parser --repeats, and any other options of its own."""
    names = [trial.name for trial in trials]
    add_place_options(parser)
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.rows if name not in names]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(names)}")
    if options.repeats < 1:
        parser.error("--repeats must be more than 0")
    options.rows = options.rows or names
    resolve_places(options)
    return options


def attempt(trial: Trial, rig: Rig, size: str) -> Values | None:
    """A failure is reported, and does not cost the other trials their results."""
    started = time.monotonic()
    try:
        values = trial.run(rig, trial.size // SIZES[size])
    except (LoadError, ServerError, OSError) as error:
        say(f"{trial.name}, {size} size, failed: {error}")
        return None
    figures = ", ".join(each.pattern.format(values[each.key]) for each in trial.figures)
    say(f"{trial.name}, {size} size, in {time.monotonic() - started:.0f} s: {figures}")
    return values


def rows_of(trial: Trial, runs: Runs) -> Iterator[list[str]]:
    title = trial.title
    for figure in trial.figures:
        values = [run[figure.key] if run else None for run in runs.values()]
        cells = ["failed" if value is None else figure.pattern.format(value) for value in values]
        target = figure.target
        met = None
        if target:
            met = all(value is not None and target.holds(value) for value in values)
        yield [title, figure.title, *cells, target.text if target else "", verdict(met)]
        title = ""
