"""The faults of `./dev bench failover`: each strikes an elected group under stock clients."""

import itertools
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from tools import wire
from tools.figures import NONE, Figure, Target, Values, under
from tools.group import Group
from tools.ledger import QUEUES, Ledger, Place, read_all
from tools.loads import require
from tools.namespaces import Namespaces
from tools.output import say
from tools.process import ServerError, wait_until
from tools.servers import Ramjet, Site
from tools.session import LoadError
from tools.traffic import Event, Traffic
from tools.trials import Rig, Trial

# Well past the default replication.failover_timeout.
OUTAGE_SECONDS = 5
DEFAULT_ROUTE_SECONDS = 30


@dataclass
class Scene:
    """A group, with a ledger of all that its clients are told."""

    group: Group
    program: Path
    namespaces: Namespaces | None
    cleanup: ExitStack
    traffic: list[Traffic] = field(default_factory=list)
    _probes: Iterator[int] = field(default_factory=itertools.count)

    def add_traffic(self, route_interval_ms: int | None, senders: int) -> None:
        topic = f"Ledger{len(self.traffic)}"
        with self.group.peer(self.group.settle()) as master:
            master.ask(wire.create_topic(topic, QUEUES)).required()
        with wire.Peer(self.group.site.nameserver_port) as nameserver:
            wait_until(lambda: nameserver.ask(wire.route(topic)).is_success, "a route")
        traffic = Traffic(
            self.group.site, topic, route_interval_ms=route_interval_ms, senders=senders, pause_ms=1
        )
        self.traffic.append(self.cleanup.enter_context(traffic))

    def settle(self) -> int:
        """Returns the master, once all are in sync and the clients are at work again."""
        self.group.settle()
        for each in self.traffic:
            each.await_flow(500)
        return self.group.settle()

    def is_acknowledged_by(self, members: Sequence[int]) -> bool:
        """Tries a send on each. Unlike a stock client, it does not wait to hear of a new master."""
        ledger = self.traffic[0].ledger
        for member in members:
            label = f"probe-{next(self._probes)}"
            with suppress(OSError, ServerError), self.group.peer(member, timeout=1) as peer:
                reply = peer.ask(wire.send(ledger.topic, 0, label.encode()))
                if reply.is_success:
                    ledger.note_acknowledgement(label, (0, int(reply.fields["queueOffset"])))
                    return True
        return False

    def seconds_to_acknowledge(self, members: Sequence[int], fault: Callable[[], object]) -> float:
        began = time.perf_counter()
        fault()
        wait_until(lambda: self.is_acknowledged_by(members), "an acknowledged send")
        return time.perf_counter() - began

    def audit(self) -> Values:
        master = self.settle()
        totals: Values = dict.fromkeys(["acknowledged", "differing", "repeats"], 0)
        for traffic in self.traffic:
            traffic.finish()
            ledger = traffic.ledger
            with self.group.peer(master) as peer:
                stored, ends = read_all(peer, ledger.topic), peer.queue_ends(ledger.topic, QUEUES)
            counts = asdict(ledger.audit(stored))
            counts |= {"acknowledged": ledger.acknowledged, "repeats": ledger.repeats}
            counts["differing"] = sum(
                self._copy_on(each, ledger, ends) != stored for each in self.group.others(master)
            )
            totals |= {key: totals.get(key, 0) + count for key, count in counts.items()}
        harm = {key: totals[key] for key in ("lost", "reused", "undelivered", "differing")}
        require(not any(harm.values()), f"the ledger does not hold: {harm}")
        return totals

    def _copy_on(self, replica: int, ledger: Ledger, ends: list[int]) -> dict[Place, str]:
        with self.group.peer(replica) as peer:
            wait_until(lambda: peer.queue_ends(ledger.topic, QUEUES) == ends, "a replica's queues")
            return read_all(peer, ledger.topic)


@contextmanager
def keeping_logs(folder: Path) -> Iterator[None]:
    """After a failure, the logs outlive the folder."""
    try:
        yield
    except (LoadError, ServerError, OSError):
        kept = folder.with_name(f"{folder.name}-logs")
        shutil.copytree(folder, kept, ignore=shutil.ignore_patterns("store", "etcd"))
        say(f"The logs are in {kept}")
        raise


@contextmanager
def stage(rig: Rig, *, is_networked: bool = False) -> Iterator[Scene]:
    with ExitStack() as cleanup:
        scratch = tempfile.TemporaryDirectory(prefix="bench-failover-", dir=rig.directory)
        folder = Path(cleanup.enter_context(scratch))
        cleanup.enter_context(keeping_logs(folder))
        namespaces = cleanup.enter_context(Namespaces(3, folder)) if is_networked else None
        site = Site(folder, segment_bytes=64 << 20)
        group = cleanup.enter_context(Group(Ramjet(rig.program), site, namespaces=namespaces))
        scene = Scene(group, rig.program, namespaces, cleanup)
        scene.add_traffic(route_interval_ms=1000, senders=8)
        yield scene


# Is given the master and the round's number, and leaves all running again. It returns the seconds
# until a send was acknowledged.
Fault = Callable[[Scene, int, int], float]


def kill(scene: Scene, master: int, _round: int) -> float:
    group = scene.group
    seconds = scene.seconds_to_acknowledge(group.others(master), group.members[master].kill)
    group.start(master)
    return seconds


def promote(scene: Scene, master: int, round_: int) -> float:
    site, heir = scene.group.site, scene.group.others(master)[round_ % 2]
    command = [str(scene.program), "cluster", "promote", site.broker_name, str(heir)]
    began = time.perf_counter()
    with subprocess.Popen([*command, "-n", site.nameserver], stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: scene.is_acknowledged_by([heir]), "an acknowledged send")
        seconds = time.perf_counter() - began
    require(process.returncode == 0, "`ramjet cluster promote` failed")
    return seconds


def terminate(scene: Scene, master: int, _round: int) -> float:
    server = scene.group.members[master]
    seconds = scene.seconds_to_acknowledge(scene.group.others(master), server.terminate)
    server.await_clean_exit()
    scene.group.start(master)
    return seconds


def freeze(scene: Scene, master: int, _round: int) -> float:
    server = scene.group.members[master]
    seconds = scene.seconds_to_acknowledge(scene.group.others(master), server.pause)
    server.resume()
    # Whatever it acknowledges on waking goes into the ledger.
    scene.is_acknowledged_by([master])
    return seconds


def partition(scene: Scene, master: int, round_: int) -> float:
    assert scene.namespaces
    replicas, hub = scene.group.others(master), Namespaces.HUB
    outward = [(master, each) for each in replicas]
    inward = [(each, master) for each in replicas]
    # The links that are cut, and who may then acknowledge. Clients and etcd are at the hub.
    kinds = [
        ([*outward, *inward, (master, hub), (hub, master)], replicas),
        ([*outward, *inward], replicas),
        (outward, replicas),
        (inward, replicas),
        ([outward[0], inward[0]], scene.group.ids),
    ]
    links, candidates = kinds[round_ % len(kinds)]
    with ExitStack() as repairs:
        cut = partial(repairs.enter_context, scene.namespaces.cut(links))
        seconds = scene.seconds_to_acknowledge(candidates, cut)
        time.sleep(max(0, OUTAGE_SECONDS - seconds))
    return seconds


def lose_etcd(scene: Scene, master: int, _round: int) -> float:
    group, (traffic,) = scene.group, scene.traffic
    failures = traffic.failures.total()
    group.etcd.kill()
    time.sleep(OUTAGE_SECONDS)
    traffic.await_flow()
    require(traffic.failures.total() == failures, "sends failed while only etcd was down")

    group.members[master].kill()
    time.sleep(OUTAGE_SECONDS)
    require(not scene.is_acknowledged_by(group.others(master)), "a replica led without etcd")
    seconds = scene.seconds_to_acknowledge(group.others(master), group.start_etcd)
    group.start(master)
    return seconds


def kill_everything(scene: Scene, _master: int, _round: int) -> float:
    group = scene.group
    everything = [*group.members.values(), group.etcd, group.nameserver]
    for server in everything:
        server.pause()
    for server in everything:
        server.kill()
    return scene.seconds_to_acknowledge(group.ids, group.start_all)


def spread(name: str, seconds: Sequence[float]) -> Values:
    return {f"{name}_median": statistics.median(seconds), f"{name}_max": max(seconds)}


def strike(fault: Fault, rig: Rig, rounds: int) -> Values:
    with stage(rig, is_networked=fault is partition) as scene:
        seconds = [fault(scene, scene.settle(), each) for each in range(rounds)]
        return {"rounds": rounds} | spread("seconds", seconds) | scene.audit()


def watch_clients(rig: Rig, rounds: int) -> Values:
    events: list[Event] = ["acknowledged", "delivered"]
    gaps: dict[str, list[float]] = {}
    phases = random.Random(1)
    with stage(rig) as scene:
        scene.add_traffic(route_interval_ms=None, senders=2)
        for each in range(rounds):
            scene.settle()
            # Otherwise each kill would come just after the clients have asked for routes.
            time.sleep(phases.uniform(0, DEFAULT_ROUTE_SECONDS))
            began = time.time()
            kill(scene, scene.group.settle(), each)
            scene.settle()
            for name, traffic in zip(["short", "default"], scene.traffic, strict=True):
                for event in events:
                    gaps.setdefault(f"{name}_{event}", []).append(traffic.longest_gap(event, began))
        values = {"rounds": float(rounds)} | scene.audit()
    for name, seconds in gaps.items():
        values |= spread(name, seconds)
    return values


def timing(key: str, title: str, target: Target | None = None) -> list[Figure]:
    return [
        Figure(f"{key}_median", f"{title}, median", "{:.2f} s"),
        Figure(f"{key}_max", "the longest", "{:.2f} s", target),
    ]


def with_audit(timings: Sequence[Figure]) -> list[Figure]:
    count = "{:,.0f}"
    return [
        Figure("rounds", "rounds", count),
        *timings,
        Figure("acknowledged", "messages acknowledged", count),
        Figure("lost", "lost", count, NONE),
        Figure("reused", "offsets reused", count, NONE),
        Figure("undelivered", "never consumed", count, NONE),
        Figure("repeats", "consumed again", count),
        Figure("differing", "replicas that differ", count, NONE),
    ]


def trial(name: str, title: str, fault: Fault, rounds: int, target: Target | None = None) -> Trial:
    figures = with_audit(timing("seconds", "to the first acknowledged send", target))
    return Trial(name, title, partial(strike, fault), rounds, figures)


TRIALS = [
    trial("kill", "kill -9 of the master", kill, 100, under(3, " s")),
    trial("promote", "ramjet cluster promote", promote, 20, under(0.5, " s")),
    trial("terminate", "SIGTERM to the master", terminate, 20, under(0.5, " s")),
    trial("freeze", "SIGSTOP of the master", freeze, 10),
    trial("partition", "Partitions of five kinds", partition, 20),
    trial("etcd", "etcd's return, after the master died without it", lose_etcd, 5),
    trial("everything", "A start, after kill -9 of everything", kill_everything, 10),
    Trial(
        "clients",
        "What stock clients see of kill -9",
        watch_clients,
        5,
        with_audit(
            [
                *timing("default_acknowledged", "no send succeeds, routes every 30 s"),
                *timing("default_delivered", "nothing is consumed, routes every 30 s"),
                *timing("short_acknowledged", "no send succeeds, routes every 1 s"),
                *timing("short_delivered", "nothing is consumed, routes every 1 s"),
            ]
        ),
    ),
]
