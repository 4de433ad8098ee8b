"""A server as a child process: started, watched, measured and stopped."""

import fcntl
import functools
import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from tools.workspace import CACHE

PATIENCE_SECONDS = 120

# A server must not outlive its runner, even one that is killed.
DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]


class ServerError(Exception):
    pass


def wait_until(condition: Callable[[], bool], what: str, pause_seconds: float = 0.005) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise ServerError(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(pause_seconds)


# Their servers may not have started yet, or be about to start again.
_ports_given: set[int] = set()


@functools.cache
def _port_claims() -> int:
    """A file in which each process that gives out a port locks that byte, until it ends."""
    CACHE.mkdir(exist_ok=True)
    return os.open(CACHE / "ports.lock", os.O_WRONLY | os.O_CREAT)


def free_port() -> int:
    """Returns a free loopback port. A broker takes port - 2 to port + 1, so they are all free."""
    for _ in range(100):
        # Below the ephemeral range, so that no outgoing connection takes it in the meantime.
        port = random.randrange(20000, 32000, 4)
        if port in _ports_given:
            continue
        with ExitStack() as sockets:
            try:
                fcntl.lockf(_port_claims(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
                for neighbour in range(port - 2, port + 2):
                    sockets.enter_context(socket.socket()).bind(("127.0.0.1", neighbour))
            except OSError:
                continue
            _ports_given.add(port)
            return port
    raise ServerError("found no free port")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """Is ready once constructed. As a context manager, it is killed on leaving."""

    def __init__(
        self, command: Sequence[str | Path], *, ready: str, log: Path, clean_exit: int = 0
    ) -> None:
        """Waits for a line of standard output that contains `ready`. All output goes to `log`."""
        log.parent.mkdir(parents=True, exist_ok=True)
        self.log = log
        self._clean_exit = clean_exit
        self._ready = False
        self._ready_or_ended = threading.Event()

        started = time.perf_counter()
        with log.open("ab") as errors:
            self._process = subprocess.Popen(
                [*DIE_WITH_PARENT, *command],
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                # Ctrl-C is for the runner, which ends its servers in order.
                process_group=0,
            )
        self._watcher = threading.Thread(target=self._watch, args=[ready.encode()], daemon=True)
        self._watcher.start()
        self._ready_or_ended.wait(PATIENCE_SECONDS)
        self.start_seconds = time.perf_counter() - started
        if not self._ready:
            self.kill()
            raise self._error("did not become ready")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """Asks for a clean stop, and raises unless there is one."""
        self.terminate()
        self.await_clean_exit()

    def terminate(self) -> None:
        self._process.terminate()

    def await_clean_exit(self) -> None:
        try:
            status = self._process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise self._error("ignored SIGTERM") from None
        if status != self._clean_exit:
            raise self._error(f"exited with status {status}")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._watcher.join()

    def pause(self) -> None:
        """Returns once every thread has stopped."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def cpu_seconds(self) -> float:
        """User and system time so far, of all threads. These include io_uring's kernel workers."""
        after_name = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        user_ticks, system_ticks = after_name[11:13]
        return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")

    def own_memory_bytes(self) -> int:
        """Resident memory that no file backs, so without the page cache."""
        return self._counter("status", "RssAnon") * 1024

    def disk_read_bytes(self) -> int:
        """What it has read so far that was not in the page cache."""
        return self._counter("io", "read_bytes")

    def _counter(self, file: str, name: str) -> int:
        for line in Path(f"/proc/{self.pid}/{file}").read_text().splitlines():
            if line.startswith(f"{name}:"):
                return int(line.split()[1])
        raise self._error("has ended")

    def _watch(self, ready: bytes) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines, self.log.open("ab", buffering=0) as log:
            for line in lines:
                log.write(line)
                if ready in line:
                    self._ready = True
                    self._ready_or_ended.set()
        self._ready_or_ended.set()

    def _error(self, what: str) -> ServerError:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-60:])
        return ServerError(f"{self.log.stem} {what}; {self.log} ends with:\n{tail}")
