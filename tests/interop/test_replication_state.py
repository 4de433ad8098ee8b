"""Topics, offsets and routes, between Ramjet and RocketMQ 5.5.0's brokers and name server."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tools import wire
from tools.group import Group
from tools.process import Server, wait_until
from tools.servers import SLAVE_ROLE, Ramjet, RocketMQ, Site

pytestmark = pytest.mark.ramjet_only

# More than one page of RocketMQ's.
OLD_TOPICS = [f"old-{number}" for number in range(2500)]
PLACE = ("old-7", 0, "TOOLS_CONSUMER")


def pair_of_sites(folder: Path) -> tuple[Site, Site]:
    """The master has old topics."""
    master = Site(folder / "master", segment_bytes=8 << 20)
    table = {name: {"topicName": name, "perm": 6} for name in OLD_TOPICS}
    (master.store / "config").mkdir(parents=True)
    (master.store / "config/topics.json").write_text(json.dumps({"topicConfigTable": table}))
    return master, master.slave(SLAVE_ROLE)


def ask(site: Site, *requests: wire.Request) -> wire.Reply:
    with wire.Peer(site.broker_port) as broker:
        return [reply.required() for reply in broker.ask_all(requests)][-1]


def old_topics(site: Site) -> dict[str, Any]:
    table = json.loads(ask(site, wire.Request(21)).body)["topicConfigTable"]
    return {name: config for name, config in table.items() if name.startswith("old-")}


def commit(site: Site, offset: int) -> None:
    ask(site, wire.commit_offset(*PLACE, offset))


def members(site: Site) -> dict[int, str]:
    with wire.Peer(site.nameserver_port) as nameserver:
        group = {"clusterName": site.cluster, "brokerName": site.broker_name}
        body = nameserver.ask(wire.Request(901, group)).required().body.decode()
    return {int(each): address for each, address in re.findall(r'(\d+)"?:"([\d.:]+)"', body)}


def await_copy(condition: Callable[[], bool], what: str) -> None:
    wait_until(condition, what, pause_seconds=0.2)


def test_a_slave_keeps_up_with_all_of_rocketmqs_topics(ramjet: Ramjet, tmp_path: Path) -> None:
    master, slave = pair_of_sites(tmp_path)
    with ramjet.nameserver(master), RocketMQ().broker(master), ramjet.broker(slave) as follower:
        commit(master, 5)
        await_copy(lambda: slave.committed_offset(*PLACE) == 5, "the offset")
        assert old_topics(slave).keys() == set(OLD_TOPICS)

        ask(master, wire.create_topic("old-999", 3, order="false", attributes="+message.type=FIFO"))
        ask(master, wire.Request(215, {"topic": "old-7"}))
        await_copy(lambda: "old-7" not in old_topics(slave), "the deletion")
        assert old_topics(slave) == old_topics(master)
        assert old_topics(slave)["old-999"]["attributes"] == {"message.type": "FIFO"}
        assert b"old-7@" not in ask(slave, wire.Request(43)).body
        follower.stop()


def test_a_returning_master_takes_the_progress_made_on_rocketmq(
    ramjet: Ramjet, tmp_path: Path
) -> None:
    master, slave = pair_of_sites(tmp_path)
    with ramjet.nameserver(master), ramjet.broker(master) as first:
        ask(master, *[wire.send("old-7", 0, b"x")] * 10)
        commit(master, 3)
        with RocketMQ().broker(slave):
            await_copy(lambda: slave.committed_offset(*PLACE) == 3, "the offset")
            assert old_topics(slave) == old_topics(master)
            first.stop()
            commit(slave, 8)
            with ramjet.broker(master) as second:
                assert master.committed_offset(*PLACE) == 8
                second.stop()


class UnderRocketMQ(Ramjet):
    def nameserver(self, site: Site) -> Server:
        return RocketMQ().nameserver(site)


def test_rocketmqs_name_server_takes_a_successor_and_not_the_paused_master(
    ramjet: Ramjet, tmp_path: Path
) -> None:
    site = Site(tmp_path, segment_bytes=8 << 20)
    brokers = UnderRocketMQ(ramjet.program, ramjet.extra_settings)
    with Group(brokers.having({"broker.register_interval": "100ms"}), site) as group:
        first = group.settle()
        await_copy(lambda: members(site).get(0) == group.sites[first].broker, "the master")
        ask(group.sites[first], wire.create_topic("orders", 4))

        group.members[first].pause()
        heirs = {group.sites[each].broker for each in group.others(first)}
        await_copy(lambda: members(site).get(0) in heirs, "a successor")
        successor = members(site)[0]
        group.members[first].resume()

        def has_rejoined() -> bool:
            found = members(site)
            assert found[0] == successor
            return first in found

        wait_until(has_rejoined, "the deposed master to come back as a replica")
        assert len(set(members(site).values())) == len(members(site)) == 3
        with wire.Peer(site.nameserver_port) as nameserver:
            (queues,) = json.loads(nameserver.ask(wire.route("orders")).body)["queueDatas"]
        assert (queues["writeQueueNums"], queues["perm"]) == (4, 6)
