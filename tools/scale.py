"""Gives Ramjet large work, at its full size and at a tenth of it, and holds it to its targets."""

import argparse
from collections.abc import Sequence

from tools import scale_capacity, scale_latency
from tools.output import markdown_table
from tools.session import LoadError
from tools.trials import SIZES, Rig, attempt, parse_and_check, parser_for, rows_of

TRIALS = [*scale_capacity.TRIALS, *scale_latency.TRIALS]


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = parser_for(TRIALS, "./dev bench scale", __doc__)
    add = parser.add_argument
    add("--only", choices=SIZES, help="run just one of the sizes")
    add("--repeats", type=int, default=3, metavar="N", help="of each timing (%(default)s)")
    return parse_and_check(parser, TRIALS, arguments)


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
