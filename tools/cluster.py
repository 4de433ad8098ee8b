"""Runs etcd, a name server and an elected group of three brokers here, until Ctrl-C."""

import argparse
import os
import shlex
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from tools.group import Group
from tools.output import say
from tools.process import ServerError
from tools.servers import Ramjet, Site
from tools.workspace import add_place_options, resolve_places

RESTART_SECONDS = 10


def introduce(group: Group, program: Path) -> None:
    ramjet = shlex.quote(os.path.relpath(program))
    members = "\n".join(
        f"  Member {each}     {site.broker} (process {group.members[each].pid})"
        for each, site in group.sites.items()
    )
    master = group.settle()
    print(
        f"""The cluster is ready

  Name server  {group.site.nameserver}
  etcd         {group.etcd_url}
{members}
  Files        {group.site.folder} (stores and logs, removed at the end)

Try these in another terminal, from {Path.cwd()}:

  export NAMESRV_ADDR={group.site.nameserver}
  {ramjet} cluster status
  {ramjet} topic create demo
  {ramjet} message send demo 'Hello, Ramjet'
  kill -9 {group.members[master].pid}    # the master; it is started again after {RESTART_SECONDS} s
  {ramjet} message consume demo
  {ramjet} cluster promote {group.site.broker_name} {master}

Ctrl-C ends it all.
""",
        flush=True,
    )


def supervise(group: Group) -> NoReturn:
    """Tells of each new master, and starts again the members that end."""
    known_epoch = 0
    restarts: dict[int, float] = {}
    while True:
        for each, status in group.statuses(group.ids).items():
            if status["isMaster"] and status["epoch"] > known_epoch:
                known_epoch = status["epoch"]
                say(f"Member {each} is the master, in epoch {known_epoch}")
        for each in group.ids:
            if group.members[each].running:
                continue
            if each not in restarts:
                say(f"Member {each} has ended")
                restarts[each] = time.monotonic() + RESTART_SECONDS
            elif time.monotonic() >= restarts[each]:
                del restarts[each]
                group.start(each)
                say(f"Member {each} is back, as process {group.members[each].pid}")
        time.sleep(0.2)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev cluster", description=__doc__)
    add = parser.add_argument
    add("--port", type=int, default=9876, help="the name server's (%(default)s)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for Ramjet")
    add_place_options(parser)
    options = parser.parse_args()
    if wrong := [each for each in options.set if "=" not in each]:
        parser.error(f"--set: {wrong[0]!r} is not KEY=VALUE")
    if not 0 < options.port < 65536:
        parser.error("--port must be from 1 to 65535")
    resolve_places(options)

    ramjet = Ramjet(options.program, dict(each.split("=", 1) for each in options.set))
    with tempfile.TemporaryDirectory(prefix="cluster-", dir=options.dir) as folder:
        site = Site(Path(folder), segment_bytes=64 << 20, nameserver_port=options.port)
        with Group(ramjet, site) as group:
            introduce(group, options.program)
            supervise(group)


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            main()
        say("\nThe cluster has stopped, and its files are gone")
    except (ServerError, OSError) as error:
        sys.exit(f"./dev cluster: {error}")
