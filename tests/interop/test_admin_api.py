"""The calls of DefaultMQAdminExt that RocketMQ's dashboard and exporter make.

The exporter is built on a 4.9 client, and the dashboard on a 5.x one.
"""

import re
from contextlib import suppress

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import ClientError, Library
from tests.interop.messages import in_order, now_ms, samples
from tests.interop.mqadmin import Backlog, both_releases, by_queue, since_5
from tools import wire
from tools.servers import Implementation, Ramjet

WHOLE, DECIMAL = r"-?\d+", r"-?\d+(\.\d+)?([eE]-?\d+)?"
SIZE = r"\d+(\.\d+)? (B|[KMGTPE]iB)"
RATES = rf"{DECIMAL}( ({DECIMAL})?){{0,2}}"

# The exporter gives up on all of a broker's figures if one of these is absent or has another form.
RUNNING_FIGURES = {
    **{
        f"msg{way}Total{time}": WHOLE
        for way in ("Put", "Get")
        for time in ("YesterdayMorning", "TodayMorning", "TodayNow")
    },
    **{
        f"{pool}ThreadPoolQueue{figure}": WHOLE
        for pool in ("send", "pull", "query")
        for figure in ("Size", "Capacity", "HeadWaitTimeMills")
    },
    **{
        f"{kind}Tps": RATES for kind in ("put", "getMiss", "getFound", "getTotal", "getTransferred")
    },
    "bootTimestamp": WHOLE,
    "brokerVersion": WHOLE,
    "commitLogDirCapacity": rf"Total : {SIZE}, Free : {SIZE}\.",
    "commitLogDiskRatio": DECIMAL,
    "commitLogMaxOffset": WHOLE,
    "commitLogMinOffset": WHOLE,
    "consumeQueueDiskRatio": DECIMAL,
    "dispatchBehindBytes": WHOLE,
    "dispatchMaxBuffer": WHOLE,
    "earliestMessageTimeStamp": WHOLE,
    "getMessageEntireTimeMax": WHOLE,
    "pageCacheLockTimeMills": WHOLE,
    "putMessageAverageSize": DECIMAL,
    "putMessageDistributeTime": r"null|(\[[^] :]+\]:\d+ ?)+",
    "putMessageEntireTimeMax": WHOLE,
    "putMessageSizeTotal": WHOLE,
    "putMessageTimesTotal": WHOLE,
    "remainHowManyDataToFlush": SIZE,
    "remainTransientStoreBufferNumbs": WHOLE,
    "startAcceptSendRequestTimeStamp": WHOLE,
}


@both_releases
def test_the_running_figures_have_the_forms_that_the_exporter_parses(
    subject: Implementation, fresh: Clients, library: Library
) -> None:
    admin = fresh.admin(library)

    def faulty() -> dict[str, str | None]:
        table = admin.call("fetchBrokerRuntimeStats", fresh.site.broker)["table"]
        return {
            key: table.get(key)
            for key, form in RUNNING_FIGURES.items()
            if not re.fullmatch(form, table.get(key, ""))
        }

    Backlog(fresh)
    # RocketMQ's rates are blank for its first ten seconds, and 5.5.0 has dropped a key.
    expected = {} if isinstance(subject, Ramjet) else {"brokerVersion": None}
    eventually(faulty, lambda found: found == expected)


@both_releases
def test_the_statistics_count_messages_and_bytes(fresh: Clients, library: Library) -> None:
    admin, site, backlog = fresh.admin(library), fresh.site, Backlog(fresh)
    reading = f"{backlog.topic}@{backlog.group}"
    expected = {
        ("TOPIC_PUT_NUMS", backlog.topic): 8,
        ("TOPIC_PUT_SIZE", backlog.topic): backlog.stored_bytes(),
        ("GROUP_GET_NUMS", reading): 4,
        ("GROUP_GET_SIZE", reading): backlog.pulled_bytes,
        ("BROKER_PUT_NUMS", site.cluster): 8,
        ("BROKER_GET_NUMS", site.cluster): 4,
    }

    def last_minute() -> dict[tuple[str, str], dict[str, float]]:
        return {
            key: admin.call("viewBrokerStatsData", site.broker, *key)["statsMinute"]
            for key in expected
        }

    minute = eventually(
        last_minute, lambda seen: {k: v["sum"] for k, v in seen.items()} == expected
    )
    assert all(figures["tps"] > 0 for figures in minute.values())
    with pytest.raises(ClientError, match="CODE: 1 "):
        admin.call("viewBrokerStatsData", site.broker, "TOPIC_PUT_NUMS", "absent")


@both_releases
def test_messages_that_are_sent_back_are_counted(clients: Clients, library: Library) -> None:
    topic, group, admin = clients.new_topic(queues=1), unique("group"), clients.admin(library)
    clients.producer().send(topic, samples(2))
    clients.push_consumer(library, topic, group, failures=2).receive(2)

    def sent_back() -> object:
        key = f"{topic}@{group}"
        with suppress(ClientError):
            stats = admin.call("viewBrokerStatsData", clients.site.broker, "SNDBCK_PUT_NUMS", key)
            return stats["statsMinute"]["sum"]
        return None

    eventually(sent_back, lambda count: count == 2)


@both_releases
def test_a_backlog_is_described(clients: Clients, backlog: Backlog, library: Library) -> None:
    admin, site, topic, group = clients.admin(library), clients.site, backlog.topic, backlog.group
    times = [[backlog.stored(q, at).stored_at_ms for at in range(n)] for q, n in enumerate([5, 3])]

    assert admin.call("examineBrokerClusterInfo")["clusterAddrTable"] == {
        site.cluster: [site.broker_name]
    }
    assert topic in admin.call("fetchAllTopicList")["topicList"]
    assert admin.call("examineTopicRouteInfo", topic)["queueDatas"][0]["readQueueNums"] == 2
    assert admin.call("queryTopicConsumeByWho", topic)["groupList"] == [group]
    assert by_queue(admin.call("examineTopicStats", topic)["offsetTable"]) == {
        0: {"minOffset": 0, "maxOffset": 5, "lastUpdateTimestamp": times[0][4]},
        1: {"minOffset": 0, "maxOffset": 3, "lastUpdateTimestamp": times[1][2]},
    }

    progress = by_queue(admin.call("examineConsumeStats", group, topic)["offsetTable"])
    keys = ("brokerOffset", "consumerOffset", "lastTimestamp")
    assert {queue: [each[key] for key in keys] for queue, each in progress.items()} == {
        0: [5, 2, times[0][1]],
        1: [3, 3, times[1][2]],
    }

    spans = {
        each["messageQueue"]["queueId"]: each
        for each in admin.call("queryConsumeTimeSpan", topic, group)
    }
    keys = ("minTimeStamp", "maxTimeStamp", "consumeTimeStamp")
    assert {queue: [each[key] for key in keys] for queue, each in spans.items()} == {
        0: [times[0][0], times[0][4], times[0][1]],
        1: [times[1][0], times[1][2], times[1][2]],
    }
    assert spans[1]["delayTime"] == 0
    assert 0 < spans[0]["delayTime"] <= now_ms() - times[0][2]


@both_releases
def test_members_and_producers_are_described(
    clients: Clients, backlog: Backlog, library: Library
) -> None:
    admin, topic, group = clients.admin(library), backlog.topic, backlog.group
    consumer = clients.push_consumer(library, topic, group, tags="plain || blue")
    consumer.receive(3)
    backlog.producer.announce(topic)

    connections = admin.call("examineConsumerConnectionInfo", group)
    (member,) = connections["connectionSet"]
    assert member["clientId"].endswith(consumer.name)
    assert sorted(connections["subscriptionTable"][topic]["tagsSet"]) == ["blue", "plain"]
    running = admin.call("getConsumerRunningInfo", group, member["clientId"], False)
    assert topic in running["statusTable"]
    eventually(
        lambda: by_queue(admin.call("getConsumeStatus", topic, group, "")[member["clientId"]]),
        lambda offsets: offsets == {0: 5, 1: 3},
    )

    listed = eventually(
        lambda: admin.call("getAllProducerInfo", clients.site.broker)["data"],
        lambda groups: backlog.producer_group in groups,
    )
    (producer,) = listed[backlog.producer_group]
    assert producer["clientId"].endswith(backlog.producer.name)
    assert 0 <= now_ms() - producer["lastUpdateTimestamp"] < 120_000
    connections = admin.call("examineProducerConnectionInfo", backlog.producer_group, topic)
    assert [each["clientId"] for each in connections["connectionSet"]] == [producer["clientId"]]


@since_5
def test_a_message_is_tracked_and_consumed_again(
    clients: Clients, backlog: Backlog, library: Library
) -> None:
    admin, topic, group = clients.admin(library), backlog.topic, backlog.group
    plain, blue = backlog.receipts[0][4].offset_id, backlog.receipts[1][0].offset_id

    def track(offset_id: str) -> dict[str, str]:
        tracks = admin.call("messageTrackDetail", topic, offset_id)
        return {each["consumerGroup"]: each["trackType"] for each in tracks}

    assert track(plain) == {group: "NOT_ONLINE"}
    consumer = clients.push_consumer(library, topic, group, tags="plain")
    consumer.receive(3)
    eventually(lambda: track(plain), lambda tracks: tracks == {group: "CONSUMED"})
    assert track(blue) == {group: "CONSUMED_BUT_FILTERED"}

    assert admin.call("queryTopicsByConsumer", group)["topicList"].count(topic) == 1
    assert admin.call("querySubscription", group, topic)["subString"] == "plain"
    (member,) = admin.call("examineConsumerConnectionInfo", group)["connectionSet"]
    result = admin.call("consumeMessageDirectly", group, member["clientId"], topic, blue)
    assert result["consumeResult"] == "CR_SUCCESS"
    assert in_order(consumer.received()[3:]) == backlog.messages[1][:1]


@since_5
def test_offsets_are_copied_and_reset(clients: Clients, backlog: Backlog, library: Library) -> None:
    admin, topic, group, clone = (
        clients.admin(library),
        backlog.topic,
        backlog.group,
        unique("group"),
    )
    admin.call("createAndUpdateSubscriptionGroupConfig", clients.site.broker, {"groupName": clone})

    admin.call("cloneGroupOffset", group, clone, topic, True)
    assert backlog.offsets(clone) == [2, 3]
    rolled_back = admin.call("resetOffsetByTimestampOld", group, topic, 0, True)
    assert sorted((each["queueId"], each["consumerOffset"]) for each in rolled_back) == [
        (0, 2),
        (1, 3),
    ]
    assert backlog.offsets() == [0, 0]
    assert by_queue(admin.call("resetOffsetByTimestamp", topic, group, -1, True)) == {0: 5, 1: 3}
    assert backlog.offsets() == [5, 3]


def correction(backlog: Backlog, **fields: str) -> dict[int, int]:
    """Of the backlog's group, beside another that stands at offsets 4 and 1."""
    other = unique("group")
    backlog.ask(wire.create_group(other))
    backlog.commit([4, 1], other)

    request = wire.Request(308, {"topic": backlog.topic, "compareGroup": backlog.group, **fields})
    # RocketMQ leaves the numbers that are keys unquoted.
    found = re.findall(rb'(\d+)"?:(\d+)', backlog.ask(request).body)
    return {int(queue): int(offset) for queue, offset in found}


def test_a_correction_has_each_queues_lowest_offset(backlog: Backlog) -> None:
    assert correction(backlog) == {0: 2, 1: 1}


@pytest.mark.ramjet_only
def test_a_group_that_a_correction_leaves_out_keeps_its_offsets(backlog: Backlog) -> None:
    assert correction(backlog, filterGroups=backlog.group) == {0: 2**63 - 1, 1: 1}
    assert backlog.offsets() == [2, 3]


@since_5
def test_topics_and_groups_are_managed_through_the_vip_port(
    clients: Clients, library: Library
) -> None:
    admin, site, topic, group = (
        clients.admin(library, vip=True),
        clients.site,
        unique("t"),
        unique("g"),
    )

    def names() -> set[str]:
        topics = admin.call("getAllTopicConfig", site.broker, 20_000)["topicConfigTable"]
        groups = admin.call("getAllSubscriptionGroup", site.broker, 20_000)
        return {topic, group} & {*topics, *groups["subscriptionGroupTable"]}

    config = {"topicName": topic, "readQueueNums": 3, "writeQueueNums": 3, "perm": 6}
    admin.call("createAndUpdateTopicConfig", site.broker, config)
    retries = {"groupName": group, "retryMaxTimes": 3}
    admin.call("createAndUpdateSubscriptionGroupConfig", site.broker, retries)
    assert names() == {topic, group}
    assert config.items() <= admin.call("examineTopicConfig", site.broker, topic).items()
    assert admin.call("examineSubscriptionGroupConfig", site.broker, group)["retryMaxTimes"] == 3
    assert admin.call("getBrokerConfig", site.broker)["brokerName"] == site.broker_name
    eventually(lambda: clients.route(topic), bool)

    admin.call("deleteSubscriptionGroup", site.broker, group, True)
    admin.call("deleteTopicInBroker", [site.broker], topic)
    admin.call("deleteTopicInNameServer", [site.nameserver], topic)
    assert names() == set()
    assert clients.route(topic) is None
