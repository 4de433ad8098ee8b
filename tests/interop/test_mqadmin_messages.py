"""mqadmin's commands that send, print and find messages. test_trace.py has the traces."""

import re
from pathlib import Path

from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import Library
from tests.interop.messages import Message, in_order
from tests.interop.mqadmin import Backlog, Mqadmin, both_releases, fields_in, since_5


def bodies_in(output: str) -> list[str]:
    return re.findall(r" BODY: (.*)", output)


def show(mqadmin: Mqadmin, command: str) -> tuple[dict[str, str], dict[str, str]]:
    """Returns the one message's fields, and how far each group has got with it."""
    output = mqadmin(command)
    fields = fields_in(output)
    # mqadmin always puts the body under /tmp/rocketmq.
    body = Path(fields["Message Body Path"])
    fields["Body"] = body.read_text()
    body.unlink()
    return fields, dict(re.findall(r"consumerGroup=(.*?), trackType=(\w+)", output))


@both_releases
def test_a_message_is_shown_by_id_and_by_place(
    clients: Clients, mqadmin: Mqadmin, backlog: Backlog
) -> None:
    topic, site, receipt = backlog.topic, clients.site, backlog.receipts[1][2]
    eventually(lambda: backlog.producer.find_by_unique_key(topic, receipt.id), bool)
    expected = {
        "Topic": topic,
        "Tags": "[blue]",
        "Keys": "[order-2 键-2]",
        "Queue ID": "1",
        "Queue Offset": "2",
        "CommitLog Offset": str(int(receipt.offset_id[-16:], 16)),
        "Store Host": site.broker,
        "Body": backlog.messages[1][2].body,
    }
    for command in [
        f"queryMsgById -i {receipt.offset_id}" + (f" -t {topic}" if mqadmin.is_5 else ""),
        f"queryMsgByUniqueKey -t {topic} -i {receipt.id}",
        f"queryMsgByOffset -t {topic} -b {site.broker_name} -i 1 -o 2",
    ]:
        fields, tracks = show(mqadmin, command)
        assert {key: fields[key] for key in expected} == expected
        assert tracks[backlog.group] == "NOT_ONLINE"


@both_releases
def test_messages_are_listed_by_key(mqadmin: Mqadmin, backlog: Backlog) -> None:
    expected = [[backlog.receipts[queue][2].id, str(queue), "2"] for queue in (0, 1)]
    eventually(lambda: backlog.producer.find_by_key(backlog.topic, "键-2"), lambda f: len(f) == 2)
    rows = mqadmin.rows(f"queryMsgByKey -t {backlog.topic} -k order-2")
    assert sorted(row[:3] for row in rows) == sorted(expected)


@both_releases
def test_a_member_is_made_to_consume_a_message(
    clients: Clients, mqadmin: Mqadmin, backlog: Backlog
) -> None:
    topic, group, receipt = backlog.topic, unique("group"), backlog.receipts[0][3]
    consumer = clients.push_consumer(mqadmin.library, topic, group)
    consumer.receive(8)
    eventually(lambda: clients.route(f"%RETRY%{group}"), bool)
    members = mqadmin.rows(f"consumerConnection -g {group}")
    (client,) = (row[0] for row in members if row[0].endswith(consumer.name))

    command = f"queryMsgById -i {receipt.offset_id} -g {group} -d {client}"
    assert "CR_SUCCESS" in mqadmin(command + (f" -t {topic}" if mqadmin.is_5 else ""))
    assert in_order(consumer.received()[8:]) == [backlog.messages[0][3]]


@both_releases
def test_messages_are_printed(clients: Clients, mqadmin: Mqadmin, backlog: Backlog) -> None:
    first, second = ([message.body for message in queue] for queue in backlog.messages)
    topic, broker = backlog.topic, clients.site.broker_name

    assert sorted(bodies_in(mqadmin(f"printMsg -t {topic}"))) == first + second
    assert bodies_in(mqadmin(f"printMsg -t {topic} -s blue")) == second
    by_queue = f"printMsgByQueue -t {topic} -a {broker} -i 0 -p true -d true"
    assert bodies_in(mqadmin(by_queue)) == first
    some = f"consumeMessage -t {topic} -b {broker} -i 0 -o 1 -c 2"
    assert bodies_in(mqadmin(some)) == first[1:3]


@since_5
def test_a_segment_is_dumped(library: Library, fresh: Clients) -> None:
    backlog, segment = Backlog(fresh), fresh.site.store / "commitlog" / f"{0:020}"
    output = Mqadmin(fresh, library)(f"dumpCompactionLog -f {segment}")
    sent = [receipt.id for queue in backlog.receipts for receipt in queue]
    assert re.findall(rf"topic='{backlog.topic}'.*?UNIQ_KEY=(\w+)", output) == sent


@both_releases
def test_a_message_is_sent(clients: Clients, mqadmin: Mqadmin) -> None:
    topic, broker = clients.new_topic(queues=2), clients.site.broker_name
    (row,) = mqadmin.rows(f"sendMessage -t {topic} -b {broker} -i 1 -p hello -c red -k order-1")

    (delivery,) = clients.reader(topic).read(1, queue=1)
    assert row == [broker, "1", "SEND_OK", delivery.receipt.id]
    assert delivery.message == Message("hello", tag="red", keys="order-1")


@both_releases
def test_round_trips_are_timed(library: Library, fresh: Clients) -> None:
    mqadmin, site, topic = Mqadmin(fresh, library), fresh.site, fresh.new_topic(queues=1)
    name = site.broker_name

    rows = mqadmin.rows(f"checkMsgSendRT -t {topic} -a 3 -s 100", name)
    assert [row[1:3] for row in rows] == [["0", "true"]] * 3
    assert len(fresh.reader(topic).read(3)) == 3

    # These two send to the topic that has the broker's name, the first with one more to warm up.
    assert mqadmin(f"sendMsgStatus -b {name} -c 2").count("SEND_OK") == 2
    row = mqadmin.attempt("clusterRT -a 4 -i 3600", lines=2).splitlines()[1].split()
    assert row[:2] + row[3:] == [site.cluster, name, "4", "0"]
    assert len(fresh.reader(name).read(7)) == 7
