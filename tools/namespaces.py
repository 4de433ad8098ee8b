"""A network namespace for each broker, joined by a bridge, with links that can be cut."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tools.process import Server, ServerError

# What follows runs in a network of its own, where it may set up more. That takes no privilege.
ISOLATED = ["unshare", "--net", "--map-root-user"]

BRIDGE = "hub"
# No interface has it, so frames to it vanish.
NOBODY = "02:00:00:00:00:01"


def enable_loopback() -> None:
    subprocess.run(["ip", "link", "set", "dev", "lo", "up"], check=True)


class Namespaces(ExitStack):
    """For a process that was started under ISOLATED. Use it as a context manager."""

    # That process's own namespace. The others count from 1.
    HUB = 0

    def __init__(self, count: int, folder: Path) -> None:
        super().__init__()
        self._holders: dict[int, Server] = {}
        if json.loads(self._ip(self.HUB, "-json route")):
            raise ServerError("this network has routes, so it is not ours to change")
        self._ip(self.HUB, f"link add name {BRIDGE} type bridge")
        self.callback(self._ip, self.HUB, f"link delete dev {BRIDGE}")
        self._bring_up(self.HUB)
        for node in range(1, count + 1):
            hold = ["unshare", "--net", "sh", "-c", "echo held; exec sleep infinity"]
            holder = Server(hold, ready="held", log=folder / "namespaces.log")
            self._holders[node] = self.enter_context(holder)
            far_end = f"peer name eth0 netns {holder.pid}"
            self._ip(self.HUB, f"link add name to{node} up master {BRIDGE} type veth {far_end}")
            self.callback(self._ip, self.HUB, f"link delete dev to{node}")
            self._bring_up(node)

    @staticmethod
    def address(node: int) -> str:
        return f"192.0.2.{100 + node}"

    def launcher(self, node: int) -> list[str]:
        """What follows it on a command line runs in the node's namespace."""
        return [] if node == self.HUB else ["nsenter", f"--target={self._holders[node].pid}", "-n"]

    @contextmanager
    def cut(self, links: Iterable[tuple[int, int]]) -> Iterator[None]:
        """Meanwhile, all from the first of each pair to the second is lost, and nobody is told."""
        with ExitStack() as repairs:
            for source, target in links:
                entry = f"{self.address(target)} dev {self._device(source)}"
                self._ip(source, f"neighbour replace {entry} lladdr {NOBODY} nud permanent")
                repairs.callback(self._ip, source, f"neighbour delete {entry}")
            yield

    def _device(self, node: int) -> str:
        return BRIDGE if node == self.HUB else "eth0"

    def _bring_up(self, node: int) -> None:
        self._ip(node, f"address add {self.address(node)}/24 dev {self._device(node)}")
        for device in ("lo", self._device(node)):
            self._ip(node, f"link set dev {device} up")

    def _ip(self, node: int, words: str) -> str:
        command = [*self.launcher(node), "ip", *words.split()]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise ServerError(f"`ip {words}` failed: {done.stderr.strip()}")
        return done.stdout
