"""Runs a stock client in a process of its own, so that one scenario serves every language.

A driver reads one JSON request per line, {"operation": ..., "name": ..., ...}, and answers each
with {"result": ...} or {"error": "..."}. The operations "producer", "push_consumer" and so on start
a client under that name, "close" ends it, and the rest go to it. clients.py has their fields.
"""

import json
import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from tools import peers
from tools.process import DIE_WITH_PARENT, PATIENCE_SECONDS


class Library(StrEnum):
    """A client library. Its requests have JSON headers, unless its name says binary."""

    JAVA_5 = "java-5.5.0"
    JAVA_4 = "java-4.9.8"
    JAVA_5_BINARY = "java-5.5.0-binary"
    JAVA_4_BINARY = "java-4.9.8-binary"
    GO = "go"
    CPP = "cpp"


class GrpcLibrary(StrEnum):
    """A client library that needs a proxy. proxy.py has the operations of its driver."""

    PYTHON = "grpc-python"
    JAVA = "grpc-java"


JAVA = [Library.JAVA_5, Library.JAVA_4]
JAVA_BINARY = [Library.JAVA_5_BINARY, Library.JAVA_4_BINARY]


class ClientError(Exception):
    """A client library reported a failure."""


class Driver:
    def __init__(
        self,
        library: Library | GrpcLibrary,
        home: Path,
        default_nameserver: str,
        java_options: Sequence[str] = (),
    ) -> None:
        """The library keeps its logs and files under `home`."""
        self._home = home
        self._library = library
        self._turn = threading.Lock()
        self._log = home / "driver.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*DIE_WITH_PARENT, *_command(library, home, java_options)],
                cwd=home,
                # A client that knows no name server asks an outside host for one.
                env=os.environ | {"HOME": str(home), "NAMESRV_ADDR": default_nameserver},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def call(self, operation: str, **fields: object) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with self._turn:
            print(json.dumps({"operation": operation, **fields}), file=requests, flush=True)
            answered, _, _ = select.select([replies], [], [], PATIENCE_SECONDS)
            line = replies.readline() if answered else ""
        if not line:
            self.kill()
            raise RuntimeError(f"{self._library} hung or died in {operation}; see {self._log}")
        reply = json.loads(line)
        if "error" in reply:
            raise ClientError(reply["error"])
        return reply.get("result")

    def times_logged(self, text: str) -> int:
        """Some libraries give the reason for a failure only in their own logs."""
        logs = (path for path in self._home.glob("logs/**/*") if path.is_file())
        return sum(log.read_bytes().count(text.encode()) for log in logs)

    def kill(self) -> None:
        if self.running:
            self._process.kill()
            self._process.communicate()


# Gives the process that runs that library's clients.
Drivers = Callable[[Library], Driver]


def _command(
    library: Library | GrpcLibrary, home: Path, java_options: Sequence[str]
) -> list[str | Path]:
    if library is Library.GO:
        return [peers.go_driver()]
    if library is Library.CPP:
        return [sys.executable, peers.DRIVERS / "cpp/driver.py"]
    if library is GrpcLibrary.PYTHON:
        # gRPC would otherwise go through an HTTP proxy that the environment names.
        settings = [f"PYTHONPATH={peers.grpc_python_client()}", "no_grpc_proxy=127.0.0.1"]
        return ["env", *settings, sys.executable, peers.DRIVERS / "grpc_python/driver.py"]
    if library is GrpcLibrary.JAVA:
        places = [f"-Duser.home={home}", f"-Djava.io.tmpdir={home}"]
        return ["java", *peers.JAVA_QUICK_START, *places, "-cp", peers.grpc_java_driver(), "Driver"]

    # RocketMQ 4.9's mqadmin does not start without this file.
    (home / "conf").mkdir()
    (home / "conf/logback_tools.xml").write_text("<configuration/>")
    _, version, *binary = library.split("-")
    return [
        "java",
        *peers.JAVA_QUICK_START,
        *peers.JAVA_OPENS,
        *java_options,
        f"-Duser.home={home}",
        f"-Djava.io.tmpdir={home}",
        f"-Drocketmq.home.dir={home}",
        f"-Drocketmq.serialize.type={'ROCKETMQ' if binary else 'JSON'}",
        *("-cp", peers.java_driver(version), "Driver"),
    ]
