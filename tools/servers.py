"""Ramjet and RocketMQ behind one interface, so that the same work can run on either."""

import json
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from tools import peers, wire
from tools.process import Server, free_port
from tools.security import ADMIN, CACHED_CHECKS_CONF, Tls

Flush = Literal["async", "sync"]
Settings = Mapping[str, object]

SLAVE_ROLE = {"brokerRole": "SLAVE", "brokerId": 1}


@dataclass(frozen=True)
class Site:
    """What a name server and its broker keep across restarts, whoever implements them."""

    folder: Path
    flush: Flush = "async"
    segment_bytes: int = 1 << 30
    cluster: str = "DefaultCluster"
    broker_name: str = "broker-a"
    nameserver_port: int = field(default_factory=free_port)
    nameserver_http_port: int = field(default_factory=free_port)
    """Of a Ramjet name server that runs without a broker."""
    broker_host: str = "127.0.0.1"
    broker_port: int = field(default_factory=free_port)
    broker_conf: Settings = field(default_factory=dict)
    """Further lines of RocketMQ's broker.conf, which Ramjet reads too."""
    tls: Tls | None = None
    """Without it, the servers take plain connections, and TLS with a self-signed certificate."""

    @property
    def nameserver(self) -> str:
        return f"127.0.0.1:{self.nameserver_port}"

    @property
    def broker(self) -> str:
        return f"{self.broker_host}:{self.broker_port}"

    @property
    def http_port(self) -> int:
        """Where the broker serves its metrics on 127.0.0.1. free_port() keeps it free."""
        return self.broker_port - 1

    @property
    def store(self) -> Path:
        return self.folder / "store"

    @property
    def rocketmq_conf(self) -> Path:
        """The whole broker.conf with which RocketMQ last started here."""
        return self.folder / "rocketmq-broker/broker.conf"

    def slave(self, broker_conf: Settings) -> Self:
        """For a second broker of the same name. `broker_conf` must give it its role and id."""
        folder = self.folder / "slave"
        return replace(self, folder=folder, broker_port=free_port(), broker_conf=broker_conf)

    def connect(self, port: int) -> wire.Peer:
        return wire.Peer(port, tls=self.tls.identity.client_context() if self.tls else None)

    def ask(self, request: wire.Request) -> wire.Reply:
        """Asks the broker on a connection of its own, so brokers may come and go in between."""
        with self.connect(self.broker_port) as broker:
            return broker.ask(request)

    def administer(self, *requests: wire.Request) -> list[wire.Reply]:
        """Has the broker carry these out in turn, signed by ADMIN."""
        with self.connect(self.broker_port) as broker:
            return [broker.ask(each.signed_by(ADMIN)).required() for each in requests]

    def runtime_info(self) -> dict[str, str]:
        (reply,) = self.administer(wire.runtime_info())
        return dict(json.loads(reply.body)["table"])

    def committed_offset(self, topic: str, queue: int, group: str) -> int | None:
        reply = self.ask(wire.committed_offset(topic, queue, group))
        return reply.offset if reply.is_success else None


def write_conf(path: Path, settings: Settings) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return path


class Servable(ABC):
    @abstractmethod
    def serve(self, site: Site) -> AbstractContextManager[Server]:
        """Yields the process that takes the sends."""


class Implementation(Servable):
    @abstractmethod
    def nameserver(self, site: Site) -> Server: ...

    @abstractmethod
    def broker(self, site: Site) -> Server:
        """Starts a broker, which registers with the site's name server."""

    @contextmanager
    def serve(self, site: Site) -> Iterator[Server]:
        """Runs both roles, and yields the process that holds the broker."""
        with self.nameserver(site), self.broker(site) as broker:
            yield broker


@dataclass(frozen=True)
class Ramjet(Implementation):
    program: Path
    extra_settings: Settings = field(default_factory=dict)
    launcher: Sequence[str] = ()
    """Goes before the program on a server's command line."""

    def having(self, settings: Settings) -> Self:
        return replace(self, extra_settings={**self.extra_settings, **settings})

    def nameserver(self, site: Site) -> Server:
        return self._start("nameserver", site, self._nameserver_settings(site))

    def broker(self, site: Site) -> Server:
        settings = self._broker_settings(site) | {"broker.nameservers": site.nameserver}
        return self._start("broker", site, settings)

    @contextmanager
    def serve(self, site: Site) -> Iterator[Server]:
        settings = self._nameserver_settings(site) | self._broker_settings(site)
        with self._start("serve", site, settings) as server:
            yield server

    def take_over(self, site: Site, settings: Settings) -> Server:
        """Starts a broker on nothing but RocketMQ's broker.conf, an HTTP port and `settings`."""
        http = {"http.listen": f"127.0.0.1:{site.http_port}"}
        return self._start_on(site.rocketmq_conf, "broker", site, {**http, **settings})

    def hand_back(self, site: Site) -> Any:
        """Returns the command's report."""
        command: list[str | Path] = [self.program, "store", "hand-back", site.store, "--json"]
        command += ["--config", site.rocketmq_conf]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    @staticmethod
    def _nameserver_settings(site: Site) -> dict[str, object]:
        return {
            "nameserver.listen": site.nameserver,
            "nameserver.kv_file": site.folder / "kv.json",
            "http.listen": f"127.0.0.1:{site.nameserver_http_port}",
        }

    @staticmethod
    def _broker_settings(site: Site) -> dict[str, object]:
        return {
            "broker.listen": site.broker,
            "broker.cluster": site.cluster,
            "broker.name": site.broker_name,
            "http.listen": f"127.0.0.1:{site.http_port}",
            "store.dir": site.store,
            "store.flush": site.flush,
            "store.segment_size": f"{site.segment_bytes >> 20}MiB",
        }

    def _start(self, role: str, site: Site, settings: Settings) -> Server:
        has_conf = site.broker_conf and role != "nameserver"
        conf = write_conf(site.folder / "broker.conf", site.broker_conf) if has_conf else None
        tls = site.tls.ramjet_settings() if site.tls else {}
        return self._start_on(conf, role, site, {**settings, **tls})

    def _start_on(self, conf: Path | None, role: str, site: Site, settings: Settings) -> Server:
        command: list[str | Path] = [*self.launcher, self.program, role]
        if conf:
            command += ["--config", conf]
        for key, value in {**settings, **self.extra_settings}.items():
            command += ["--set", f"{key}={value}"]
        return Server(command, ready="is ready", log=site.folder / f"ramjet-{role}.log")


@dataclass(frozen=True)
class RocketMQ(Implementation):
    """By default a small JVM that starts soon. With `tuned`, the broker is set up for speed."""

    tuned: bool = False
    extra_broker_settings: Settings = field(default_factory=dict)

    def nameserver(self, site: Site) -> Server:
        settings = {"listenPort": site.nameserver_port}
        return self._start("namesrv", site, settings, peers.JAVA_QUICK_START)

    def broker(self, site: Site) -> Server:
        settings = {
            "brokerClusterName": site.cluster,
            "brokerName": site.broker_name,
            "brokerIP1": "127.0.0.1",
            "brokerIP2": "127.0.0.1",
            "listenPort": site.broker_port,
            "haListenPort": site.broker_port + 1,
            "namesrvAddr": site.nameserver,
            "storePathRootDir": site.store,
            "flushDiskType": f"{site.flush.upper()}_FLUSH",
            "mappedFileSizeCommitLog": site.segment_bytes,
            **site.broker_conf,
            **self.extra_broker_settings,
        }
        if self.tuned:
            binary_replies = "-Drocketmq.serialize.type=ROCKETMQ"
            if "authenticationEnabled" in settings:
                settings |= CACHED_CHECKS_CONF
            # As in RocketMQ's binary release, the proxy's jars bring BoringSSL to the broker.
            jars = f"proxy-{peers.SERVER_VERSION}" if site.tls else peers.SERVER_VERSION
            return self._start(
                "broker", site, settings, [*peers.JAVA_TUNED_HEAP, binary_replies], jars
            )
        # Otherwise a crowded machine makes the broker answer "busy".
        settings["brokerFastFailureEnable"] = "false"
        # Otherwise it goes on checking a transaction for 3 s after its end.
        settings["transactionOpBatchInterval"] = 50
        return self._start("broker", site, settings, peers.JAVA_QUICK_START)

    @staticmethod
    def proxy(site: Site, grpc_port: int, settings: Settings, *java_options: str) -> Server:
        """The site's broker must be up. No setting keeps a proxy's two ports to loopback."""
        home = site.folder / "rocketmq-proxy"
        home.mkdir()
        usual = {
            "proxyMode": "cluster",
            "rocketMQClusterName": site.cluster,
            "namesrvAddr": site.nameserver,
            "localServeAddr": "127.0.0.1",
            "grpcServerPort": grpc_port,
            "remotingListenPort": grpc_port + 1,
        }
        config = home / "proxy.json"
        config.write_text(json.dumps({**usual, **settings}))
        command = [
            *RocketMQ._java(home, site, [*peers.JAVA_QUICK_START, *java_options]),
            *("-cp", peers.rocketmq_jars(f"proxy-{peers.SERVER_VERSION}")),
            "org.apache.rocketmq.proxy.ProxyStartup",
            *("-pc", str(config)),
        ]
        return Server(command, ready="startup successfully", log=site.folder / "rocketmq-proxy.log")

    @staticmethod
    def _java(home: Path, site: Site, options: list[str]) -> list[str]:
        return [
            "java",
            *options,
            *peers.JAVA_OPENS,
            f"-Duser.home={home}",
            f"-Djava.io.tmpdir={home}",
            f"-Drocketmq.home.dir={home}",
            # Without a name server, RocketMQ asks an outside host for one.
            f"-Drocketmq.namesrv.addr={site.nameserver}",
        ]

    @staticmethod
    def _start(
        role: str,
        site: Site,
        settings: Settings,
        java_options: list[str],
        jars: str = peers.SERVER_VERSION,
    ) -> Server:
        home = site.folder / f"rocketmq-{role}"
        config = write_conf(home / f"{role}.conf", {**settings, "bindAddress": "127.0.0.1"})
        command = [
            *RocketMQ._java(home, site, java_options),
            *(site.tls.java_options() if site.tls else []),
            *("-cp", peers.rocketmq_jars(jars)),
            f"org.apache.rocketmq.{role}.{role.capitalize()}Startup",
            *("-c", str(config)),
        ]
        log = site.folder / f"rocketmq-{role}.log"
        return Server(command, ready="boot success", log=log, clean_exit=128 + signal.SIGTERM)
