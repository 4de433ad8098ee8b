"""Rewinding a group, on the server and through its members."""

from collections.abc import Iterator

import pytest

from tests.interop.clients import Clients, PushConsumer, eventually, unique
from tests.interop.driver import JAVA, Drivers, Library
from tests.interop.messages import by_body, now_ms, samples
from tools.servers import Implementation, Site

OLD, NEW = samples(4, "before"), samples(3, "since")


class History:
    """A group that has consumed OLD and NEW from one queue. NEW was stored from `since_ms` on."""

    def __init__(self, clients: Clients, library: Library) -> None:
        self._clients, self._library = clients, library
        self.topic, self._group = clients.new_topic(queues=1), unique("group")
        self.producer = clients.producer()
        self.producer.send(self.topic, OLD)
        last_old_ms = now_ms()
        self.since_ms = eventually(now_ms, lambda now: now > last_old_ms)
        self.producer.send(self.topic, NEW)

        self.consumer = self.join()
        self.consumer.receive(7)
        place = (clients.site.broker_name, self.topic, self._group)
        eventually(lambda: self.producer.committed_offset(*place), lambda offset: offset == 7)

    def join(self) -> PushConsumer:
        return self._clients.push_consumer(self._library, self.topic, self._group)

    def reset(self, target: str, admin: Library = Library.JAVA_5) -> None:
        command = f"resetOffsetByTime -g {self._group} -t {self.topic} {target}"
        output = self._clients.mqadmin(command, admin)
        assert "Exception" not in output, output


@pytest.fixture(scope="module")
def client_side_site(
    subject: Implementation, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Site]:
    folder = tmp_path_factory.mktemp("client-side")
    site = Site(folder, segment_bytes=8 << 20, broker_conf={"useServerSideResetOffset": "false"})
    with subject.serve(site):
        yield site


@pytest.fixture
def client_side(drivers: Drivers, client_side_site: Site) -> Iterator[Clients]:
    """Clients of a broker that leaves a reset to the group's members."""
    with Clients(drivers, client_side_site) as clients:
        yield clients


@pytest.mark.parametrize("library", JAVA)
def test_the_server_rewinds_a_running_group_by_time(clients: Clients, library: Library) -> None:
    history, waker = History(clients, library), samples(1, "waker")
    history.reset(f"-s {history.since_ms}", library)
    # RocketMQ leaves a parked pull parked.
    history.producer.send(history.topic, waker)

    assert by_body(history.consumer.receive(11)[7:]) == NEW + waker


def test_the_server_rewinds_a_running_group_to_an_offset(clients: Clients) -> None:
    history, waker = History(clients, Library.JAVA_5), samples(1, "waker")
    history.reset(f"-s now -b {clients.site.broker} -q 0 -o 5")
    history.producer.send(history.topic, waker)

    assert by_body(history.consumer.receive(10)[7:]) == NEW[1:] + waker


@pytest.mark.parametrize("target", ["time", "offset"])
def test_the_server_rewinds_a_stopped_group(clients: Clients, target: str) -> None:
    history = History(clients, Library.JAVA_5)
    history.consumer.close()
    by_offset = f"-s now -b {clients.site.broker} -q 0 -o {len(OLD)}"
    history.reset(f"-s {history.since_ms}" if target == "time" else by_offset)

    assert by_body(history.join().receive(3)) == NEW


@pytest.mark.parametrize("library", [*JAVA, Library.GO, Library.CPP])
def test_a_running_member_is_told_to_rewind(client_side: Clients, library: Library) -> None:
    history = History(client_side, library)
    # RocketMQ must be told that the members are C++, with a flag that only 4.9's mqadmin has.
    flag = " -c true" if library is Library.CPP else ""
    history.reset(f"-s {history.since_ms}{flag}", Library.JAVA_4)

    assert by_body(history.consumer.receive(10)[7:]) == NEW


def test_mqadmin_rewinds_a_stopped_group_by_itself(client_side: Clients) -> None:
    history = History(client_side, Library.JAVA_5)
    history.consumer.close()
    history.reset(f"-s {history.since_ms}")

    assert by_body(history.join().receive(3)) == NEW
