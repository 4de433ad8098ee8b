"""What `./dev bench scale` and `./dev bench failover` share: trials, their options and reports."""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from tools.contenders import Contender
from tools.figures import Figure, Values, summary
from tools.output import say, verdict
from tools.process import ServerError
from tools.servers import Ramjet
from tools.session import LoadError, Session
from tools.workspace import add_place_options, resolve_places

# By name: what the full size is divided by.
SIZES = {"tenth": 10, "full": 1}

# By size; None if the run failed.
Runs = dict[str, Values | None]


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
        values = trial.run(rig, max(1, trial.size // SIZES[size]))
    except (LoadError, ServerError, OSError) as error:
        say(f"{trial.name}, {size} size, failed: {error}")
        return None
    figures = summary(trial.figures, values)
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
