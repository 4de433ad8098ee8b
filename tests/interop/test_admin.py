import pytest

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import JAVA, ClientError, Library
from tests.interop.messages import in_order, samples

pytestmark = pytest.mark.parametrize("library", JAVA)


def succeed(clients: Clients, library: Library, command: str) -> None:
    output = clients.mqadmin(command, library)
    assert "success" in output
    assert "Exception" not in output


def test_mqadmin_creates_changes_and_deletes_a_topic(clients: Clients, library: Library) -> None:
    topic, cluster = unique("topic"), clients.site.cluster

    def shape() -> tuple[int, int, int] | None:
        route = clients.route(topic, library)
        return (route["readQueueNums"], route["writeQueueNums"], route["perm"]) if route else None

    succeed(clients, library, f"updateTopic -c {cluster} -t {topic} -r 3 -w 2")
    eventually(shape, lambda seen: seen == (3, 2, 6))
    assert topic in clients.mqadmin("topicList", library).split()

    succeed(clients, library, f"updateTopic -c {cluster} -t {topic} -r 5 -w 5 -p 4")
    eventually(shape, lambda seen: seen == (5, 5, 4))
    consumer = clients.pull_consumer(library, topic)
    assert consumer.pull(0, queue=4).status == "NO_NEW_MSG"

    succeed(clients, library, f"deleteTopic -c {cluster} -t {topic}")
    assert shape() is None
    assert topic not in clients.mqadmin("topicList", library).split()
    with pytest.raises(ClientError, match="CODE: 17"):
        consumer.pull(0)


def test_a_topic_that_is_created_again_starts_empty(clients: Clients, library: Library) -> None:
    topic, cluster, producer = clients.new_topic(1), clients.site.cluster, clients.producer(library)
    consumer = clients.pull_consumer(library, topic)
    producer.send(topic, samples(5, "old"))
    consumer.read(5)

    succeed(clients, library, f"deleteTopic -c {cluster} -t {topic}")
    succeed(clients, library, f"updateTopic -c {cluster} -t {topic} -r 1 -w 1")
    messages = samples(2, "new")
    assert [receipt.offset for receipt in producer.send(topic, messages)] == [0, 1]
    assert in_order(consumer.read(2)) == messages


def test_mqadmin_creates_and_deletes_a_group(clients: Clients, library: Library) -> None:
    topic, group, broker = clients.new_topic(queues=1), unique("group"), clients.site.broker

    succeed(clients, library, f"updateSubGroup -b {broker} -g {group} --consumeEnable false")
    consumer = clients.pull_consumer(library, topic, group)
    with pytest.raises(ClientError, match="CODE: 16"):
        consumer.pull(0)

    # The next pull creates the group again, with the defaults.
    succeed(clients, library, f"deleteSubGroup -b {broker} -g {group}")
    assert consumer.pull(0).status == "NO_NEW_MSG"


def test_the_name_server_lists_the_cluster(clients: Clients, library: Library) -> None:
    site = clients.site
    rows = [line.split()[:4] for line in clients.mqadmin("clusterList", library).splitlines()]
    assert [site.cluster, site.broker_name, "0", site.broker] in rows


def test_a_setting_on_the_name_server_is_served_until_deleted(
    clients: Clients, library: Library
) -> None:
    topic, setting = clients.new_topic(queues=4), f"{clients.site.broker_name}:4"
    key, query = f"-s ORDER_TOPIC_CONFIG -k {topic}", f"updateOrderConf -m get -t {topic}"

    succeed(clients, library, f"updateKvConfig {key} -v {setting}")
    assert f"orderConf=[{setting}]" in clients.mqadmin(query, library)
    succeed(clients, library, f"deleteKvConfig {key}")
    assert "CODE: 22" in clients.mqadmin(query, library)
