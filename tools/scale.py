"""Gives Ramjet large work, at its full size and at a tenth of it, and holds it to its targets."""

import argparse
import time
from collections.abc import Iterator, Sequence

from tools.contenders import LoadError, add_place_options, resolve_places
from tools.output import markdown_table, say, verdict
from tools.process import ServerError
from tools.scale_trials import TRIALS, Rig, Trial
from tools.workloads import Values

# By name: what the full size is divided by.
SIZES = {"tenth": 10, "full": 1}

# By size; None if the run failed.
Runs = dict[str, Values | None]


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


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench scale", description=__doc__)
    names = [trial.name for trial in TRIALS]
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(names)}; by default all")
    add("--only", choices=SIZES, help="run just one of the sizes")
    add("--repeats", type=int, default=3, metavar="N", help="of each timing (%(default)s)")
    add_place_options(parser)
    options = parser.parse_args(arguments)

    if unknown := [name for name in options.rows if name not in names]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(names)}")
    if options.repeats < 1:
        parser.error("--repeats must be more than 0")
    options.rows = options.rows or names
    resolve_places(options)
    return options


def main(arguments: Sequence[str]) -> None:
    options = parse_options(arguments)
    rig = Rig(options.program, options.dir, options.repeats)
    sizes = [size for size in SIZES if options.only in (None, size)]
    results = [
        (trial, {size: attempt(trial, rig, size) for size in sizes})
        for trial in TRIALS
        if trial.name in options.rows
    ]
    headings = ["Work", "Figure", *(f"{size.title()} size" for size in sizes), "Target", "Result"]
    print(markdown_table(headings, [row for each in results for row in rows_of(*each)]))
    if any(None in runs.values() for _, runs in results):
        raise LoadError("some runs failed")
