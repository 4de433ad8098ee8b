"""mqadmin's commands for whole brokers: their figures, exports, replicas and clean-ups."""

import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from tests.interop.clients import Clients, eventually
from tests.interop.driver import Library
from tests.interop.messages import now_ms
from tests.interop.mqadmin import (
    Backlog,
    Mqadmin,
    both_releases,
    disk_used_ratio,
    rocketmq_fails_4,
    since_5,
)
from tools import wire
from tools.servers import SLAVE_ROLE, Implementation


def log_end(backlog: Backlog) -> int:
    return int(backlog.receipts[1][2].offset_id[-16:], 16) + backlog.stored(1, 2).stored_bytes


@both_releases
def test_a_brokers_status_has_true_figures(
    subject: Implementation, own: Clients, library: Library
) -> None:
    before_ms = now_ms()
    with subject.serve(own.site), own:
        ready_ms, backlog = now_ms(), Backlog(own)
        status = Mqadmin(own, library).fields(f"brokerStatus -b {own.site.broker}")
        expected = {
            "brokerVersionDesc": "V5_5_0",
            "brokerActive": "true",
            "commitLogMinOffset": "0",
            "commitLogMaxOffset": str(log_end(backlog)),
            "msgPutTotalTodayNow": "8",
            "msgGetTotalTodayNow": "4",
            "putMessageSizeTotal": str(backlog.stored_bytes()),
        }
        first_stored_ms = backlog.stored(0, 0).stored_at_ms

    assert {key: status[key] for key in expected} == expected
    assert before_ms <= int(status["bootTimestamp"]) <= ready_ms
    assert before_ms <= int(status["earliestMessageTimeStamp"]) <= first_stored_ms
    used = disk_used_ratio(own.site.folder)
    assert float(status["commitLogDiskRatio"]) == pytest.approx(used, abs=0.03)


@rocketmq_fails_4
def test_the_cluster_is_listed_with_its_traffic(library: Library, fresh: Clients) -> None:
    mqadmin, site = Mqadmin(fresh, library), fresh.site
    Backlog(fresh)

    def has_traffic(rows: list[list[str]]) -> bool:
        return [float(load.partition("(")[0]) > 0 for load in rows[0][5:7]] == [True, True]

    (row,) = eventually(lambda: mqadmin.rows("clusterList"), has_traffic)
    assert row[:5] == [site.cluster, site.broker_name, "0", site.broker, "V5_5_0"]
    # In and out, yesterday and today. Midnight may have passed.
    ((*names, in_before, out_before, in_today, out_today),) = mqadmin.rows("clusterList -m")
    assert names == [site.cluster, site.broker_name]
    assert (int(in_before) + int(in_today), int(out_before) + int(out_today)) == (8, 4)


@both_releases
def test_a_queues_entries_point_into_the_log(mqadmin: Mqadmin, backlog: Backlog) -> None:
    output = mqadmin(f"queryCq -t {backlog.topic} -q 1 -i 1 -c 5")

    assert "max: 3, min: 0" in output
    entries = [line.partition(", extend")[0] for line in output.splitlines() if "physic" in line]
    # Java's hash of "blue".
    assert entries == [
        f"ConsumeQueueData{{physicOffset={int(backlog.receipts[1][offset].offset_id[-16:], 16)}, "
        f"physicSize={backlog.stored(1, offset).stored_bytes}, tagsCode=3027034"
        for offset in (1, 2)
    ]


@both_releases
def test_topics_and_groups_are_exported(library: Library, fresh: Clients, tmp_path: Path) -> None:
    backlog = Backlog(fresh)
    Mqadmin(fresh, library).succeed(f"exportMetadata -c {fresh.site.cluster} -f {tmp_path}")

    exported = json.loads((tmp_path / "metadata.json").read_text())
    assert list(exported["topicConfigTable"]) == [backlog.topic]
    assert exported["topicConfigTable"][backlog.topic]["writeQueueNums"] == 2
    assert list(exported["subscriptionGroupTable"]) == [backlog.group]


@rocketmq_fails_4
def test_settings_are_exported(clients: Clients, mqadmin: Mqadmin, tmp_path: Path) -> None:
    site = clients.site
    mqadmin.succeed(f"exportConfigs -c {site.cluster} -f {tmp_path}")

    exported = json.loads((tmp_path / "configs.json").read_text())
    expected = {
        "brokerClusterName": site.cluster,
        "brokerName": site.broker_name,
        "brokerId": "0",
        "brokerRole": "ASYNC_MASTER",
        "flushDiskType": "ASYNC_FLUSH",
        "fileReservedTime": "72",
        "maxMessageSize": "4194304",
        "messageDelayLevel": site.broker_conf["messageDelayLevel"],
        "msgTraceTopicName": "RMQ_SYS_TRACE_TOPIC",
        "traceTopicEnable": "true",
        "autoCreateTopicEnable": "true",
        "autoCreateSubscriptionGroup": "true",
        "useTLS": "false",
    }
    assert {key: exported["brokerConfigs"][site.broker_name][key] for key in expected} == expected
    assert exported["clusterScale"]["masterBrokerSize"] == 1


@rocketmq_fails_4
def test_figures_are_exported(library: Library, fresh: Clients, tmp_path: Path) -> None:
    backlog = Backlog(fresh)
    Mqadmin(fresh, library).succeed(f"exportMetrics -c {fresh.site.cluster} -f {tmp_path}")

    exported = json.loads((tmp_path / "metrics.json").read_text())
    report = exported["evaluateReport"][fresh.site.broker_name]
    quota = report["runtimeQuota"]
    assert (quota["topicSize"], quota["groupSize"]) == (1, 1)
    assert float(quota["messageAverageSize"]) == pytest.approx(backlog.stored_bytes() / 8, abs=0.01)
    assert int(report["runtimeEnv"]["cpuNum"]) >= 1


@since_5
def test_a_master_and_its_slave_report_their_link(
    subject: Implementation, fresh: Clients, library: Library
) -> None:
    mqadmin, master = Mqadmin(fresh, library), fresh.site
    slave = master.slave(SLAVE_ROLE)
    end = str(log_end(Backlog(fresh)))

    def status_of(address: str) -> dict[str, str]:
        return mqadmin.fields(f"haStatus -b {address}", "\t")

    assert status_of(master.broker)["#SlaveNum"] == "0"
    with subject.broker(slave):
        # Its address, the offset that it has acknowledged, and how far that is behind.
        eventually(
            lambda: mqadmin.rows(f"haStatus -b {master.broker}"),
            lambda rows: [row[1:3] + row[4:5] for row in rows] == [[end, "0", "OK"]],
        )
        assert status_of(master.broker) == {
            "#MasterAddr": master.broker,
            "#MasterCommitLogMaxOffset": end,
            "#SlaveNum": "1",
            "#InSyncSlaveNum": "1",
        }
        status = status_of(slave.broker)
        assert status["#MasterAddr"] == f"127.0.0.1:{master.broker_port + 1}"
        assert status["#CommitLogMaxOffset"] == end


@both_releases
def test_clean_ups_take_what_has_expired_and_nothing_else(
    subject: Implementation, own: Clients, library: Library
) -> None:
    # Everything expires at once, but it is never the hour to delete it.
    hour = (datetime.now().hour + 12) % 24
    conf = {"fileReservedTime": 0, "deleteWhen": f"{hour:02}", "cleanResourceInterval": 100}
    conf |= {"diskMaxUsedSpaceRatio": 95, "cleanFileForciblyEnable": "false"}
    site = replace(own.site, segment_bytes=1 << 20, broker_conf=conf)
    segments = site.store / "commitlog"

    with subject.serve(site), own, wire.Peer(site.broker_port) as broker:
        mqadmin, old, live = Mqadmin(own, library), own.new_topic(1), own.new_topic(1)
        for _ in range(5):
            broker.ask(wire.send(old, 0, bytes(300_000))).required()
        broker.ask(wire.send(live, 0, b"live")).required()
        assert own.reader(old).min_offset() == 0

        mqadmin.succeed(f"deleteExpiredCommitLog -b {site.broker}")
        eventually(lambda: (segments / f"{0:020}").exists(), lambda exists: not exists)
        eventually(own.reader(old).min_offset, lambda offset: offset == 3)

        def queue_files() -> list[Path]:
            return list(site.store.glob(f"consumequeue/{old}/*/*"))

        eventually(queue_files, bool)
        mqadmin.succeed(f"deleteTopic -c {site.cluster} -t {old}")
        mqadmin.succeed(f"cleanExpiredCQ -b {site.broker}")
        mqadmin.succeed(f"cleanUnusedTopic -b {site.broker}")
        eventually(queue_files, lambda left: not left)
        assert broker.ask(wire.pull_one(live, 0, 0)).first_message() == (0, 0, b"live")
