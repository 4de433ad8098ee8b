import pytest

from tests.interop.clients import Clients
from tests.interop.driver import JAVA, ClientError, Library
from tests.interop.messages import Message, by_body, samples


@pytest.mark.parametrize("library", [*JAVA, Library.GO])
def test_a_consumer_gets_what_its_filter_selects(clients: Clients, library: Library) -> None:
    topic, producer = clients.new_topic(queues=1), clients.producer()
    backlog, fresh = samples(10, "backlog", tag="red"), samples(10, "fresh", tag="green")
    unwanted = [*samples(10, "unwanted", tag="blue"), Message("no number", tag="red")]
    sql = "TAGS IN ('red', 'green') AND (number BETWEEN 2 AND 4 OR number > 8)"

    def selected(messages: list[Message]) -> list[Message]:
        return [messages[number] for number in (2, 3, 4, 9)]

    producer.send(topic, unwanted + backlog)
    consumer = clients.push_consumer(library, topic, sql=sql)
    assert by_body(consumer.receive(4)) == selected(backlog)
    producer.send(topic, unwanted + fresh)
    assert by_body(consumer.receive(8)) == selected(backlog) + selected(fresh)


@pytest.mark.parametrize("library", JAVA)
def test_a_consumer_with_a_wrong_filter_does_not_start(clients: Clients, library: Library) -> None:
    with pytest.raises(ClientError, match="CODE: 23"):
        clients.push_consumer(library, clients.new_topic(queues=1), sql="number > 'one'")
