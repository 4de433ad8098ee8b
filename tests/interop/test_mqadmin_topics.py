"""mqadmin's commands for topics, and for the name server's routes and settings."""

import json
from pathlib import Path

import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import ClientError, Library
from tests.interop.messages import in_order, samples
from tests.interop.mqadmin import Backlog, Mqadmin, both_releases, printed_time, since_5


def await_shape(mqadmin: Mqadmin, topic: str, reads: int, writes: int, permission: int) -> None:
    expected = {"readQueueNums": reads, "writeQueueNums": writes, "perm": permission}
    eventually(
        lambda: mqadmin.clients.route(topic, mqadmin.library),
        lambda route: route and expected.items() <= route.items(),
    )


@both_releases
def test_a_topic_is_created_changed_and_deleted(clients: Clients, mqadmin: Mqadmin) -> None:
    topic, cluster = unique("topic"), clients.site.cluster

    mqadmin.succeed(f"updateTopic -c {cluster} -t {topic} -r 3 -w 2")
    await_shape(mqadmin, topic, 3, 2, 6)
    assert [topic] in mqadmin.rows("topicList")

    mqadmin.succeed(f"updateTopic -c {cluster} -t {topic} -r 5 -w 5 -p 4")
    await_shape(mqadmin, topic, 5, 5, 4)
    consumer = clients.pull_consumer(mqadmin.library, topic)
    assert consumer.pull(0, queue=4).status == "NO_NEW_MSG"

    mqadmin.succeed(f"deleteTopic -c {cluster} -t {topic}")
    assert clients.route(topic, mqadmin.library) is None
    assert [topic] not in mqadmin.rows("topicList")
    with pytest.raises(ClientError, match="CODE: 17"):
        consumer.pull(0)


@both_releases
def test_a_topic_that_is_created_again_starts_empty(clients: Clients, mqadmin: Mqadmin) -> None:
    topic, cluster = clients.new_topic(1), clients.site.cluster
    producer = clients.producer(mqadmin.library)
    consumer = clients.pull_consumer(mqadmin.library, topic)
    producer.send(topic, samples(5, "old"))
    consumer.read(5)

    mqadmin.succeed(f"deleteTopic -c {cluster} -t {topic}")
    mqadmin.succeed(f"updateTopic -c {cluster} -t {topic} -r 1 -w 1")
    messages = samples(2, "new")
    assert [receipt.offset for receipt in producer.send(topic, messages)] == [0, 1]
    assert in_order(consumer.read(2)) == messages


@since_5
def test_topics_are_created_from_a_file(clients: Clients, mqadmin: Mqadmin, tmp_path: Path) -> None:
    first, second = unique("topic"), unique("topic")
    typed = {"attributes": {"+message.type": "FIFO"}}
    topics = [
        {"topicName": first, "readQueueNums": 3, "writeQueueNums": 2, "perm": 6, **typed},
        {"topicName": second, "readQueueNums": 1, "writeQueueNums": 1, "perm": 4},
    ]
    (tmp_path / "topics.json").write_text(json.dumps(topics))

    mqadmin.succeed(f"updateTopicList -b {clients.site.broker} -f {tmp_path}/topics.json")
    await_shape(mqadmin, first, 3, 2, 6)
    await_shape(mqadmin, second, 1, 1, 4)
    config = clients.admin().call("examineTopicConfig", clients.site.broker, first)
    assert config["attributes"] == {"message.type": "FIFO"}


@both_releases
def test_a_topic_loses_its_read_permission(clients: Clients, mqadmin: Mqadmin) -> None:
    topic = clients.new_topic(queues=3)
    consumer = clients.pull_consumer(mqadmin.library, topic)
    assert consumer.pull(0).status == "NO_NEW_MSG"

    mqadmin.succeed(f"updateTopicPerm -b {clients.site.broker} -t {topic} -p 2")
    await_shape(mqadmin, topic, 3, 3, 2)
    with pytest.raises(ClientError, match="CODE: 16"):
        consumer.pull(0)


@both_releases
def test_a_topics_status_has_each_queues_range_and_last_time(
    clients: Clients, mqadmin: Mqadmin, backlog: Backlog
) -> None:
    name = clients.site.broker_name

    def last_update(queue: int, offset: int) -> list[str]:
        time_ms = backlog.stored(queue, offset).stored_at_ms
        day, time = printed_time(time_ms)
        return [day, f"{time},{time_ms % 1000:03}"]

    assert mqadmin.rows(f"topicStatus -t {backlog.topic}", name) == [
        [name, "0", "0", "5", *last_update(0, 4)],
        [name, "1", "0", "3", *last_update(1, 2)],
    ]
    empty = clients.new_topic(queues=1)
    assert mqadmin.rows(f"topicStatus -t {empty}", name) == [[name, "0", "0", "0"]]


@both_releases
def test_a_topic_is_placed_in_its_cluster(library: Library, fresh: Clients) -> None:
    mqadmin, site, backlog = Mqadmin(fresh, library), fresh.site, Backlog(fresh)

    assert mqadmin.rows(f"topicRoute -l -t {backlog.topic}", site.cluster) == [
        [site.cluster, site.broker_name, f"{{0={site.broker}}}", "2", "2", "6"]
    ]
    assert mqadmin.rows(f"topicClusterList -t {backlog.topic}") == [[site.cluster]]
    listed = [row for row in mqadmin.rows("topicList -c") if backlog.topic in row]
    assert listed == [[site.cluster, backlog.topic, backlog.group]]


@both_releases
def test_queues_are_dealt_out_on_paper(clients: Clients, mqadmin: Mqadmin) -> None:
    topic = clients.new_topic(queues=3)
    shares = json.loads(mqadmin(f"allocateMQ -t {topic} -i one,two"))["result"]
    ids = {name: [queue["queueId"] for queue in queues] for name, queues in shares.items()}
    assert sorted(ids["one"] + ids["two"]) == [0, 1, 2]
    assert (len(ids["one"]), len(ids["two"])) == (2, 1)


@both_releases
def test_a_broker_is_drained_and_brought_back(library: Library, fresh: Clients) -> None:
    mqadmin, topic = Mqadmin(fresh, library), fresh.new_topic(queues=2)

    assert " OK, " in mqadmin(f"wipeWritePerm -b {fresh.site.broker_name}")
    await_shape(mqadmin, topic, 2, 2, 4)
    assert " OK, " in mqadmin(f"addWritePerm -b {fresh.site.broker_name}")
    await_shape(mqadmin, topic, 2, 2, 6)


@both_releases
def test_a_setting_on_the_name_server_is_served_until_deleted(
    clients: Clients, mqadmin: Mqadmin
) -> None:
    topic, broker = clients.new_topic(queues=4), clients.site.broker_name
    key, query = f"-s ORDER_TOPIC_CONFIG -k {topic}", f"updateOrderConf -m get -t {topic}"

    mqadmin.succeed(f"updateKvConfig {key} -v {broker}:4")
    assert f"orderConf=[{broker}:4]" in mqadmin(query)
    mqadmin.succeed(f"updateOrderConf -m put -t {topic} -v {broker}:2")
    assert f"orderConf=[{broker}:2]" in mqadmin(query)
    mqadmin.succeed(f"deleteKvConfig {key}")
    assert "CODE: 22" in mqadmin.attempt(query)
