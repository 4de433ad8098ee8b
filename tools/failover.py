"""Kills, pauses and cuts off replicated brokers under load, and holds Ramjet to its targets."""

import argparse
import os
import sys
from collections.abc import Sequence

from tools import failover_faults, failover_speed, peers
from tools.figures import NONE
from tools.namespaces import ISOLATED, enable_loopback
from tools.output import markdown_table
from tools.session import LoadError
from tools.trials import Rig, attempt, parse_and_check, parser_for, rows_of

TRIALS = [*failover_faults.TRIALS, *failover_speed.TRIALS]


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = parser_for(TRIALS, "./dev bench failover", __doc__)
    add = parser.add_argument
    add("--small", action="store_true", help="a tenth of the rounds, the bytes and the warm-up")
    add("--repeats", type=int, default=3, metavar="N", help="of each rate (%(default)s)")
    add("--isolated", action="store_true", help=argparse.SUPPRESS)
    return parse_and_check(parser, TRIALS, arguments)


def main(arguments: Sequence[str]) -> None:
    options = parse_options(arguments)
    if options.isolated:
        enable_loopback()
    elif "partition" in options.rows:
        # While there is still a network to download it from.
        peers.java_driver(peers.SERVER_VERSION)
        again = [sys.executable, "-m", "tools.compare", "failover", *arguments]
        os.execvp(ISOLATED[0], [*ISOLATED, *again, "--isolated", f"--program={options.program}"])

    rig = Rig(options.program, options.dir, options.repeats)
    size = "tenth" if options.small else "full"
    results = [(each, attempt(each, rig, size)) for each in TRIALS if each.name in options.rows]
    rows = [row for trial, values in results for row in rows_of(trial, {size: values})]
    print(markdown_table(["Work", "Figure", "Measured", "Target", "Result"], rows))
    for trial, values in results:
        if values is None or any(values[each.key] for each in trial.figures if each.target is NONE):
            raise LoadError(f"`{trial.name}` failed")
