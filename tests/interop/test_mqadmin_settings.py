"""Reading and changing a running server's settings."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import Library
from tests.interop.mqadmin import Mqadmin, both_releases, skip_if_disk_is_empty
from tools import wire
from tools.servers import Implementation, Ramjet, Settings, Site

TOPIC = "orders"


def routed_permission(site: Site) -> int | None:
    with wire.Peer(site.nameserver_port) as nameserver:
        reply = nameserver.ask(wire.route(TOPIC))
    return json.loads(reply.body)["queueDatas"][0]["perm"] if reply.is_success else None


def pull_as_new_group(site: Site) -> int:
    return site.ask(wire.pull(TOPIC, 0, 0, 1, unique("group"))).code


def send_to_new_topic(site: Site) -> int:
    return site.ask(wire.send(unique("topic"), 0, b"body", defaultTopic="TBW102")).code


def send_large(site: Site) -> int:
    return site.ask(wire.send(TOPIC, 0, bytes(5000))).code


def send_half(site: Site) -> int:
    half = {"TRAN_MSG": "true", "PGROUP": "producers", "UNIQ_KEY": unique("id")}
    properties = wire.pack_properties(half)
    return site.ask(wire.send(TOPIC, 0, b"body", properties=properties, sysFlag=4)).code


def recall_nothing(site: Site) -> int:
    fields = {"topic": TOPIC, "producerGroup": "producers", "recallHandle": "nothing"}
    return site.ask(wire.Request(370, fields)).code


@dataclass(frozen=True)
class Change:
    key: str
    value: str
    observe: Callable[[Site], object]
    effect: object


CHANGES = [
    Change("autoCreateTopicEnable", "false", send_to_new_topic, 17),
    Change("autoCreateSubscriptionGroup", "false", pull_as_new_group, 26),
    Change("maxMessageSize", "4096", send_large, 13),
    Change("rejectTransactionMessage", "true", send_half, 16),
    Change("recallMessageEnable", "false", recall_nothing, 16),
    Change("brokerPermission", "4", routed_permission, 4),
]


def prepare(site: Site) -> None:
    assert site.ask(wire.create_topic(TOPIC, 1)).code == 0
    eventually(lambda: routed_permission(site), bool)
    assert site.ask(wire.send(TOPIC, 0, b"body")).code == 0


def update(mqadmin: Mqadmin, key: str, value: object) -> str:
    broker = mqadmin.clients.site.broker
    return mqadmin.attempt(f"updateBrokerConfig -b {broker} -k {key} -v {value}")


def settings(mqadmin: Mqadmin) -> dict[str, str]:
    return mqadmin.fields(f"getBrokerConfig -b {mqadmin.clients.site.broker}", " = ")


def await_effect(site: Site, change: Change) -> None:
    eventually(lambda: change.observe(site), lambda seen: seen == change.effect)


@both_releases
def test_changes_take_effect_at_once(
    subject: Implementation, own: Clients, library: Library
) -> None:
    site = replace(own.site, broker_conf={"recallMessageEnable": "true"})
    mqadmin = Mqadmin(own, library)
    with subject.serve(site):
        prepare(site)
        for change in CHANGES:
            assert change.observe(site) != change.effect, change
            assert "success" in update(mqadmin, change.key, change.value), change
            await_effect(site, change)
            assert settings(mqadmin)[change.key] == change.value


@both_releases
def test_order_topics_are_switched_on_in_the_name_server(library: Library, fresh: Clients) -> None:
    mqadmin, topic, order = Mqadmin(fresh, library), fresh.new_topic(4), "broker-a:2"
    mqadmin.succeed(f"updateOrderConf -m put -t {topic} -v {order}")
    assert mqadmin.fields("getNamesrvConfig", " = ")["orderMessageEnable"] == "false"
    assert order not in mqadmin(f"topicRoute -t {topic}")

    mqadmin.succeed("updateNamesrvConfig -k orderMessageEnable -v true")
    assert mqadmin.fields("getNamesrvConfig", " = ")["orderMessageEnable"] == "true"
    assert order in mqadmin(f"topicRoute -t {topic}")
    path = fresh.site.folder / "elsewhere.json"
    assert "CODE: 16 " in mqadmin.attempt(f"updateNamesrvConfig -k kvConfigPath -v {path}")


# RocketMQ keeps a change by rewriting its broker.conf, which these tests write anew at each start.
@pytest.mark.ramjet_only
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_changes_outlast_a_restart(subject: Implementation, own: Clients, ending: str) -> None:
    mqadmin = Mqadmin(own, Library.JAVA_5)
    values = {"fileReservedTime": "24", "deleteWhen": "02;14", "defaultTopicQueueNums": "3"}
    values |= {"diskMaxUsedSpaceRatio": "70", "cleanFileForciblyEnable": "false"}
    values |= {"diskSpaceCleanForciblyRatio": "80", "diskSpaceWarningLevelRatio": "89"}
    values |= {change.key: change.value for change in CHANGES}
    with subject.serve(own.site) as server:
        prepare(own.site)
        for key, value in values.items():
            assert "success" in update(mqadmin, key, value), key
        mqadmin.succeed("updateNamesrvConfig -k orderMessageEnable -v true")
        getattr(server, ending)()

    with subject.serve(own.site):
        now = settings(mqadmin)
        assert {key: now[key] for key in values} == values
        assert mqadmin.fields("getNamesrvConfig", " = ")["orderMessageEnable"] == "true"
        await_effect(own.site, CHANGES[-1])
        # Or every send would be refused for that reason.
        assert "success" in update(mqadmin, "brokerPermission", 6)
        for change in CHANGES[:-1]:
            assert change.observe(own.site) == change.effect, change


@pytest.mark.ramjet_only
def test_a_new_value_in_the_configuration_ends_a_change(ramjet: Ramjet, own: Clients) -> None:
    mqadmin = Mqadmin(own, Library.JAVA_5)
    with ramjet.serve(own.site):
        assert "success" in update(mqadmin, "store.retention", "24h")
        assert "success" in update(mqadmin, "broker.default_queues", 3)

    with ramjet.having({"store.retention": "48h"}).serve(own.site):
        now = settings(mqadmin)
        assert (now["fileReservedTime"], now["defaultTopicQueueNums"]) == ("48", "3")


@pytest.mark.ramjet_only
def test_new_topics_get_the_new_number_of_queues(fresh: Clients) -> None:
    topic = unique("topic")
    assert "success" in update(Mqadmin(fresh, Library.JAVA_5), "defaultTopicQueueNums", 3)
    send = wire.send(topic, 0, b"body", defaultTopic="TBW102", defaultTopicQueueNums=16)
    assert fresh.site.ask(send).code == 0
    eventually(lambda: fresh.route(topic), lambda route: route and route["writeQueueNums"] == 3)


LENIENT = {"store.clean_percent": 100, "store.force_percent": 100, "store.clean_interval": "50ms"}
NOT_YET = {"store.retention": "0s", "store.delete_hours": (datetime.now().hour + 12) % 24}


@pytest.mark.ramjet_only
@pytest.mark.parametrize(
    ("before", "key", "value"),
    [
        ({}, "fileReservedTime", 0),
        ({}, "store.max_size", "3MiB"),
        (NOT_YET, "deleteWhen", ";".join(map(str, range(24)))),
        (NOT_YET, "store.clean_percent", 1),
        ({}, "store.force_percent", 1),
        (
            {"store.force_percent": 1, "store.force_clean": "false"},
            "cleanFileForciblyEnable",
            "true",
        ),
    ],
    ids=["age", "size", "hours", "clean", "force", "switch"],
)
def test_a_tighter_limit_removes_segments(
    ramjet: Ramjet, own: Clients, before: Settings, key: str, value: object
) -> None:
    site = replace(own.site, segment_bytes=1 << 20)
    skip_if_disk_is_empty(site.folder)
    with ramjet.having({**LENIENT, **before}).serve(site), own:
        prepare(site)
        for _ in range(15):
            assert site.ask(wire.send(TOPIC, 0, bytes(300_000))).code == 0
        reader = own.reader(TOPIC)
        assert reader.min_offset() == 0

        assert "success" in update(Mqadmin(own, Library.JAVA_5), key, value)
        eventually(reader.min_offset, lambda offset: offset > 0)


@pytest.mark.ramjet_only
def test_other_keys_and_wrong_values_are_refused(fresh: Clients) -> None:
    mqadmin, site = Mqadmin(fresh, Library.JAVA_5), fresh.site
    before, elsewhere = settings(mqadmin), site.folder / "elsewhere"

    for key in ["storePathRootDir", "storePathCommitLog", "brokerConfigPath", "store.dir"]:
        assert re.search(f"CODE: 16 .*{key}", update(mqadmin, key, elsewhere))
    for key in ["brokerName", "brokerId", "listenPort", "nameserver.kv_file", "noSuchKey"]:
        assert re.search(f"CODE: 16 .*{key}", update(mqadmin, key, 1))
    for key in ["fileReservedTime", "autoCreateTopicEnable", "store.refuse_percent"]:
        assert re.search(f"CODE: .*{key}", update(mqadmin, key, "soon"))
    # One bad key spoils the request, and each server takes only its own keys.
    mixed = f"fileReservedTime=24\nstorePathRootDir={elsewhere}\n".encode()
    assert site.ask(wire.Request(25, body=mixed)).code == 16
    assert "CODE: 16 " in mqadmin.attempt("updateNamesrvConfig -k fileReservedTime -v 24")

    assert settings(mqadmin) == before
    assert not elsewhere.exists()


@pytest.mark.ramjet_only
def test_a_password_is_not_shown(ramjet: Ramjet, own: Clients) -> None:
    login = {"replication.etcd_user": "ada", "replication.etcd_password": "sesame"}
    with ramjet.having(login).serve(own.site):
        broker = own.mqadmin(f"getBrokerConfig -b {own.site.broker}")
        nameserver = own.mqadmin("getNamesrvConfig")
    assert re.search(r"etcd_user += +ada", broker)
    assert "sesame" not in broker + nameserver
