"""mqadmin's commands for groups: their settings, members and progress."""

import json
from pathlib import Path

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import ClientError, Driver, Library
from tests.interop.mqadmin import (
    VERSION_NAMES,
    Backlog,
    Mqadmin,
    both_releases,
    fields_in,
    printed_time,
    rocketmq_fails_4,
    since_5,
)
from tools import wire


@since_5
def test_a_groups_consume_mode_is_set_for_a_topic(clients: Clients, mqadmin: Mqadmin) -> None:
    topic, group, site = clients.new_topic(queues=1), unique("group"), clients.site
    cases = [(f"-b {site.broker}", "POP", 8), (f"-c {site.cluster}", "PULL", 0)]

    with wire.Peer(site.broker_port) as broker:
        broker.ask(wire.create_group(group)).required()
        for where, mode, shared in cases:
            mqadmin.succeed(f"setConsumeMode {where} -t {topic} -g {group} -m {mode} -q {shared}")
            modes = json.loads(broker.ask(wire.Request(402)).required().body)
            stored = modes["messageRequestModeMap"][topic][group]
            assert (stored["mode"], stored["popShareQueueNum"]) == (mode, shared)


@both_releases
def test_a_group_is_created_and_deleted(clients: Clients, mqadmin: Mqadmin) -> None:
    topic, group, broker = clients.new_topic(queues=1), unique("group"), clients.site.broker

    mqadmin.succeed(f"updateSubGroup -b {broker} -g {group} -s false -q 2 -r 7")
    config = mqadmin.fields(f"getConsumerConfig -g {group}", "=")
    keys = ("groupName", "consumeEnable", "retryQueueNums", "retryMaxTimes")
    assert [config[key] for key in keys] == [group, "false", "2", "7"]
    consumer = clients.pull_consumer(mqadmin.library, topic, group)
    with pytest.raises(ClientError, match="CODE: 16"):
        consumer.pull(0)

    # The next pull creates the group again, with the defaults.
    mqadmin.succeed(f"deleteSubGroup -b {broker} -g {group}")
    assert consumer.pull(0).status == "NO_NEW_MSG"


@rocketmq_fails_4
def test_a_groups_offsets_go_with_it_on_request(
    clients: Clients, mqadmin: Mqadmin, backlog: Backlog
) -> None:
    mqadmin.succeed(f"deleteSubGroup -b {clients.site.broker} -g {backlog.group} -r true")
    assert backlog.offsets() == [None, None]


@since_5
def test_groups_are_created_from_a_file(clients: Clients, mqadmin: Mqadmin, tmp_path: Path) -> None:
    retries = {unique("group"): 3, unique("group"): 5}
    groups = [{"groupName": name, "retryMaxTimes": most} for name, most in retries.items()]
    (tmp_path / "groups.json").write_text(json.dumps(groups))

    mqadmin.succeed(f"updateSubGroupList -b {clients.site.broker} -f {tmp_path}/groups.json")
    for name, most in retries.items():
        assert mqadmin.fields(f"getConsumerConfig -g {name}", "=")["retryMaxTimes"] == str(most)


@both_releases
def test_a_groups_progress_is_given_by_queue(
    clients: Clients, mqadmin: Mqadmin, backlog: Backlog
) -> None:
    place, command = (
        [backlog.topic, clients.site.broker_name],
        f"consumerProgress -g {backlog.group}",
    )
    times = [printed_time(backlog.stored(*last).stored_at_ms) for last in [(0, 1), (1, 2)]]
    in_flight = [["2"], ["0"]] if mqadmin.is_5 else [[], []]

    assert mqadmin.rows(command, backlog.topic) == [
        [*place, "0", "5", "2", "3", *in_flight[0], *times[0]],
        [*place, "1", "3", "3", "0", *in_flight[1], *times[1]],
    ]
    assert mqadmin.fields(command)["Consume Diff Total" if mqadmin.is_5 else "Diff Total"] == "3"


@both_releases
def test_all_groups_progress_is_listed(library: Library, fresh: Clients) -> None:
    mqadmin, site, backlog = Mqadmin(fresh, library), fresh.site, Backlog(fresh)
    online = unique("group")
    backlog.ask(wire.create_group(online))
    backlog.commit([5, 3], online)
    eventually(fresh.push_consumer(library, backlog.topic, online).queues, bool)
    eventually(lambda: fresh.route(f"%RETRY%{online}"), bool)

    # Without the rates, which are the last but one.
    summaries = {row[0]: row[1:-2] + row[-1:] for row in mqadmin.rows("consumerProgress")}
    assert summaries[backlog.group] == ["0", "OFFLINE", "3"]
    assert summaries[online] == ["1", VERSION_NAMES[library], "PUSH", "CLUSTERING", "0"]

    command = f"brokerConsumeStats -b {site.broker}"
    assert sorted(row[1:7] for row in mqadmin.rows(command, backlog.topic)) == sorted(
        [
            [backlog.group, site.broker_name, "0", "5", "2", "3"],
            [backlog.group, site.broker_name, "1", "3", "3", "0"],
            [online, site.broker_name, "0", "5", "5", "0"],
            [online, site.broker_name, "1", "3", "3", "0"],
        ]
    )
    assert mqadmin.fields(command)["Diff Total"] == "3"


@both_releases
def test_a_topics_statistics_count_what_came_and_went(
    clients: Clients, mqadmin: Mqadmin, backlog: Backlog
) -> None:
    (row,) = eventually(
        lambda: mqadmin.rows(f"statsAll -t {backlog.topic}"),
        lambda rows: rows and rows[0][-2:] == ["8", "4"],
    )
    assert row[:3] == [backlog.topic, backlog.group, "3"]
    in_per_second, out_per_second = map(float, row[3:5])
    assert in_per_second > 0
    assert out_per_second > 0
    assert float(mqadmin.fields(f"consumerProgress -g {backlog.group}")["Consume TPS"]) > 0
    if mqadmin.is_5:
        # topicStatus drops this figure as it merges the brokers' answers.
        stats = clients.admin().call("examineTopicStats", clients.site.broker, backlog.topic)
        assert stats["topicPutTps"] > 0


@both_releases
def test_a_groups_members_are_listed_and_examined(clients: Clients, mqadmin: Mqadmin) -> None:
    topic, group = clients.new_topic(queues=2), unique("group")
    members = [
        clients.push_consumer(library, topic, group, tags="red || blue")
        for library in VERSION_NAMES
    ]
    eventually(lambda: [len(each.queues()) for each in members], lambda counts: counts == [1, 1])
    eventually(lambda: clients.route(f"%RETRY%{group}"), bool)

    output = mqadmin(f"consumerConnection -g {group}")
    rows = [line.split() for line in output.splitlines()]
    versions = {row[0]: row[3] for row in rows if row[2:3] == ["JAVA"]}
    names = {
        each.name: version for each, version in zip(members, VERSION_NAMES.values(), strict=True)
    }
    assert {client.partition("@")[2]: version for client, version in versions.items()} == names
    assert [topic, "red", "||", "blue"] in rows
    assert {
        "ConsumeType": "CONSUME_PASSIVELY",
        "MessageModel": "CLUSTERING",
        "ConsumeFromWhere": "CONSUME_FROM_FIRST_OFFSET",
    }.items() <= fields_in(output).items()

    # The broker passes these questions on to the members.
    summary = mqadmin(f"consumerStatus -g {group}")
    assert all(client in summary for client in versions)
    assert "Same subscription" in summary
    for client, version in versions.items():
        details = mqadmin.fields(f"consumerStatus -g {group} -i {client}")
        assert details["PROP_CLIENT_VERSION"] == version


@both_releases
def test_a_group_with_no_member_is_called_offline(clients: Clients, mqadmin: Mqadmin) -> None:
    group = clients.new_group(clients.new_topic(queues=1))
    eventually(
        lambda: mqadmin.attempt(f"consumerConnection -g {group}"), lambda out: "CODE: 206" in out
    )
    assert "CODE: 206" in mqadmin.attempt(f"consumerStatus -g {group}")


@both_releases
def test_a_producer_is_listed_until_it_leaves(clients: Clients, mqadmin: Mqadmin) -> None:
    topic, group = clients.new_topic(queues=1), unique("producers")
    producer, command = (
        clients.producer(mqadmin.library, group),
        f"producerConnection -g {group} -t {topic}",
    )

    def announced() -> str:
        producer.announce(topic)
        return mqadmin.attempt(command)

    _, client, address, *kind = eventually(announced, lambda out: "Exception" not in out).split()
    assert client.endswith(f"@{producer.name}")
    assert kind == ["JAVA", VERSION_NAMES[mqadmin.library]]
    listed = f"({group}) instance : clientId={client},remoteIP=/{address}, language=JAVA"
    assert listed in mqadmin(f"producer -b {clients.site.broker}")

    producer.close()
    assert "CODE: 1 " in mqadmin.attempt(command)
    assert f"({group})" not in mqadmin(f"producer -b {clients.site.broker}")


@both_releases
def test_offsets_are_cloned(clients: Clients, mqadmin: Mqadmin, backlog: Backlog) -> None:
    clone = unique("group")
    mqadmin.succeed(f"updateSubGroup -b {clients.site.broker} -g {clone}")
    mqadmin.succeed(f"cloneGroupOffset -s {backlog.group} -d {clone} -t {backlog.topic}")
    assert backlog.offsets(clone) == [2, 3]


@both_releases
def test_a_backlog_is_skipped_and_rewound(
    clients: Clients, mqadmin: Mqadmin, backlog: Backlog
) -> None:
    name, target = clients.site.broker_name, f"-g {backlog.group} -t {backlog.topic}"

    rows = mqadmin.rows(f"skipAccumulatedMessage {target}", name)
    assert sorted(rows) == [[name, "0", "5"], [name, "1", "3"]]
    assert backlog.offsets() == [5, 3]

    rows = mqadmin.rows(f"resetOffsetByTime {target} -s 0", name)
    assert sorted(rows) == [[name, "0", "0"], [name, "1", "0"]]
    assert backlog.offsets() == [0, 0]


@both_releases
def test_the_monitor_joins_its_group(library: Library, fresh: Clients, tmp_path: Path) -> None:
    # Its threads never end, so it gets a JVM of its own.
    (tmp_path / "monitor").mkdir()
    monitor = Driver(library, tmp_path / "monitor", fresh.site.nameserver)
    fresh.callback(monitor.kill)
    mqadmin = Mqadmin(Clients(lambda _: monitor, fresh.site), library)
    # On a busy machine, a new JVM's first request can take longer than the monitor allows.
    eventually(lambda: mqadmin.attempt("topicList"), lambda output: "OFFSET_MOVED_EVENT" in output)
    mqadmin("startMonitoring")

    command = f"consumerConnection -g __MONITOR_CONSUMER -b {fresh.site.broker}"
    eventually(lambda: fresh.mqadmin(command), lambda output: "OFFSET_MOVED_EVENT" in output)
