"""Counts Ramjet's allocations and system calls for each message."""

import argparse
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.contenders import Contender
from tools.output import markdown_table
from tools.servers import Ramjet
from tools.session import LoadError, Session
from tools.workspace import add_place_options, resolve_places

MESSAGES = 500_000
READ = {"connections": 0, "consumers": 4}
WORK: dict[str, Mapping[str, object]] = {
    "1 KiB sends": {"messages": MESSAGES},
    "Reading them back": READ,
    "Pop and acknowledge": READ | {"pop": "1m", "group": "ramjet-poppers"},
    "128 B in batches of 32": {"messages": MESSAGES, "size": 128, "batch": 32},
    "One send in flight": {"messages": MESSAGES // 50, "connections": 1, "window": 1},
}


def count(session: Session, counter: Path, flags: Mapping[str, object]) -> list[str]:
    def allocations() -> int:
        return int.from_bytes(counter.read_bytes(), sys.byteorder)

    # It starts disabled, and says when it has been enabled.
    perf = ["perf", "stat", "-x,", "-e", "raw_syscalls:sys_enter", "-p", str(session.server.pid)]
    perf += ["--delay=-1", "--control=fd:0,1"]
    pipe = subprocess.PIPE
    with subprocess.Popen(perf, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as tracer:
        assert tracer.stdin is not None
        assert tracer.stdout is not None
        try:
            print("enable", file=tracer.stdin, flush=True)
            tracer.stdout.readline()
            before = allocations()
            report = session.load(**flags).report
            allocated = allocations() - before
        finally:
            tracer.send_signal(signal.SIGINT)
        said = tracer.communicate()[1]
    calls = [line.split(",")[0] for line in said.splitlines() if ",raw_syscalls:" in line]
    if not calls or not calls[0].isdigit():
        raise LoadError(f"perf cannot count system calls, which takes root:\n{said}")
    messages = (report["sent"] or report["received"])["messages"]
    return [f"{total / messages:.3f}" for total in (allocated, int(calls[0]))]


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench overheads", description=__doc__)
    add_place_options(parser)
    options = parser.parse_args(arguments)
    resolve_places(options)
    with tempfile.NamedTemporaryFile(dir=options.dir) as file:
        counter = Path(file.name)
        counter.write_bytes(bytes(8))
        preload = options.program.with_name("liballocation_counter.so")
        launcher = ["env", f"LD_PRELOAD={preload}", f"RAMJET_ALLOCATIONS={counter}"]
        # Each look of a spinning core is a system call, and no message's.
        ramjet = Ramjet(options.program, {"runtime.spin": "false"}, launcher)
        with Contender("ramjet", "Ramjet", ramjet).session(
            "async", options.program, options.dir
        ) as session:
            if not any(counter.read_bytes()):
                raise LoadError(f"{preload} has counted nothing")
            rows = [[title, *count(session, counter, flags)] for title, flags in WORK.items()]
    print(markdown_table(["Work", "Allocations", "System calls"], rows))
    print("\nEach is per message, with runtime.spin off.")
