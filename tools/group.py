"""An elected group on this machine: etcd, a name server and brokers, each a process."""

import json
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Self

from tools import wire
from tools.namespaces import Namespaces
from tools.process import Server, ServerError, free_port, wait_until
from tools.servers import Ramjet, Site

# The body of Ramjet's answer about replication.
Status = dict[str, Any]


class Group(ExitStack):
    """As a context manager, it starts all on entering and kills all on leaving."""

    etcd: Server
    nameserver: Server

    def __init__(
        self, ramjet: Ramjet, site: Site, size: int = 3, namespaces: Namespaces | None = None
    ) -> None:
        """`site` has the name server, and the folder under which each member has its own."""
        super().__init__()
        self.site = site
        self.ids = list(range(1, size + 1))
        self.members: dict[int, Server] = {}
        self.sites = {
            each: replace(
                site,
                folder=site.folder / f"member-{each}",
                broker_host=namespaces.address(each) if namespaces else site.broker_host,
                broker_port=free_port(),
            )
            for each in self.ids
        }
        self._ramjet = ramjet
        self._namespaces = namespaces
        # How the members reach etcd and the name server.
        self._hub = namespaces.address(Namespaces.HUB) if namespaces else "127.0.0.1"
        self._etcd_port = free_port()

    def __enter__(self) -> Self:
        try:
            self.start_all()
        except BaseException:
            self.close()
            raise
        return self

    @property
    def etcd_url(self) -> str:
        return f"http://{self._hub}:{self._etcd_port}"

    def start_all(self) -> None:
        self.start_etcd()
        everywhere = {"nameserver.listen": f"0.0.0.0:{self.site.nameserver_port}"}
        nameserver = self._ramjet.having(everywhere) if self._namespaces else self._ramjet
        self.nameserver = self.enter_context(nameserver.nameserver(self.site))
        for each in self.ids:
            self.start(each)
        self.settle()

    def start_etcd(self) -> None:
        peer = f"http://127.0.0.1:{self._etcd_port + 1}"
        flags = {
            "data-dir": self.site.folder / "etcd",
            "listen-client-urls": self.etcd_url,
            "advertise-client-urls": self.etcd_url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "logger": "zap",
            "log-outputs": "stdout",
        }
        command = ["etcd", *(f"--{name}={value}" for name, value in flags.items())]
        log = self.site.folder / "etcd.log"
        self.etcd = self.enter_context(Server(command, ready="serving client traffic", log=log))

    def start(self, member: int) -> None:
        """The member must not be running."""
        ramjet = self._ramjet.having(
            {
                "broker.id": member,
                "broker.nameservers": f"{self._hub}:{self.site.nameserver_port}",
                "replication.role": "elected",
                "replication.etcd": self.etcd_url,
            }
        )
        if self._namespaces:
            ramjet = replace(ramjet, launcher=self._namespaces.launcher(member))
        self.members[member] = self.enter_context(ramjet.broker(self.sites[member]))

    def others(self, member: int) -> list[int]:
        return [each for each in self.ids if each != member]

    def peer(self, member: int, timeout: float = 5) -> wire.Peer:
        site = self.sites[member]
        return wire.Peer(site.broker_port, site.broker_host, timeout)

    def statuses(self, members: Iterable[int]) -> dict[int, Status]:
        """Of those that answer."""
        found = {}
        for each in members:
            with suppress(OSError, ServerError), self.peer(each, timeout=1) as peer:
                found[each] = json.loads(peer.ask(wire.replication_status()).required().body)
        return found

    def settle(self) -> int:
        """Waits until all are well and in the in-sync set of one master, and returns its id."""
        statuses: dict[int, Status] = {}

        def masters() -> list[int]:
            return [each for each, status in statuses.items() if status["isMaster"]]

        def is_settled() -> bool:
            nonlocal statuses
            statuses = self.statuses(self.ids)
            return (
                [each for each, status in statuses.items() if status["isHealthy"]] == self.ids
                and len({status["epoch"] for status in statuses.values()}) == 1
                and [sorted(statuses[each]["inSync"]) for each in masters()] == [self.ids]
            )

        try:
            wait_until(is_settled, "the group to settle", pause_seconds=0.05)
        except ServerError as error:
            raise ServerError(f"{error}: {statuses}") from None
        return masters()[0]
