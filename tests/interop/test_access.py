"""Stock clients, mqadmin and the proxy, with credentials and over TLS."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import pytest

from tests.interop import proxy, rules
from tests.interop.clients import Clients, eventually, unique
from tests.interop.driver import (
    JAVA,
    JAVA_BINARY,
    ClientError,
    Driver,
    Drivers,
    GrpcLibrary,
    Library,
)
from tests.interop.messages import Message, in_order, samples
from tests.interop.mqadmin import Mqadmin
from tools import wire
from tools.process import PATIENCE_SECONDS, ServerError, free_port
from tools.security import ACCESS_CONF, ADMIN, Identity, Tls, User
from tools.servers import SLAVE_ROLE, Implementation, Ramjet, RocketMQ, Site

CONF = {**rules.BROKER_CONF, **ACCESS_CONF}
SLAVE_CONF = CONF | SLAVE_ROLE
REFUSED = 16
# As the libraries for Java and Go put it.
REFUSAL = r"(?i)code\W+16\b"
# How Java ends depends on when it learns that its handshake has failed. In TLS 1.3 that may be
# after it has sent its request, for whose answer it then waits.
NO_CONNECTION = "Remoting(SendRequest|Connect|Timeout)Exception|No route info"
# The build of the C++ client that PyPI has is without TLS.
WITH_TLS = [*JAVA, Library.GO]


def new_site(folder: Path, tls: Tls | None = None) -> Site:
    return Site(folder, segment_bytes=8 << 20, broker_conf=CONF, tls=tls)


def new_user(role: str) -> User:
    return User(unique(role), unique("secret"))


def await_route(site: Site, topic: str, *brokers: str) -> None:
    with site.connect(site.nameserver_port) as nameserver:
        eventually(
            lambda: nameserver.ask(wire.route(topic)).body.decode(),
            lambda route: all(each in route for each in (site.broker, *brokers)),
        )


def answer_to(site: Site, user: User, request: wire.Request) -> int:
    return site.ask(request.signed_by(user)).code


@dataclass(frozen=True)
class Shop:
    """A topic and a group, with one user who may only send and one who may only consume."""

    topic: str
    group: str
    sender: User
    reader: User

    @classmethod
    def open_at(cls, site: Site) -> Self:
        shop = cls(unique("topic"), unique("group"), new_user("sender"), new_user("reader"))
        retry_topic = f"%RETRY%{shop.group}"
        site.administer(
            wire.create_topic(shop.topic, 1, attributes="+message.type=NORMAL"),
            wire.create_group(shop.group),
            wire.create_topic(retry_topic, 1),
            wire.create_user(shop.sender),
            wire.create_user(shop.reader),
            wire.allow(shop.sender, "Pub", f"Topic:{shop.topic}"),
            wire.allow(shop.reader, "Sub", f"Topic:{shop.topic}", f"Group:{shop.group}"),
        )
        await_route(site, shop.topic)
        await_route(site, retry_topic)
        return shop

    def check_a_message_arrives(
        self, clients: Clients, library: Library, *, tls: bool = False
    ) -> None:
        (message,) = samples(1, unique("message"))
        with clients.signing_as(self.sender, tls=tls) as senders:
            senders.producer(library).send(self.topic, [message])
        with clients.signing_as(self.reader, tls=tls) as readers:
            consumer = readers.push_consumer(library, self.topic, self.group)
            eventually(consumer.received, lambda so_far: message in in_order(so_far))

    def stored_count(self, site: Site) -> int:
        (reply,) = site.administer(wire.queue_end(self.topic, 0))
        return reply.offset


@pytest.fixture(scope="module")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Identity:
    return Identity.new_authority(tmp_path_factory.mktemp("certificates"), "authority")


@pytest.fixture(scope="module")
def site(subject: Implementation, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    site = new_site(tmp_path_factory.mktemp("access"))
    with subject.serve(site) as server:
        yield site
        server.stop()


@pytest.fixture(scope="module")
def tls_only_site(
    subject: Implementation, authority: Identity, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Site]:
    site = new_site(tmp_path_factory.mktemp("tls-only"), Tls(authority.issue("tls-only")))
    with subject.serve(site) as server:
        yield site
        server.stop()


@pytest.fixture
def admin(drivers: Drivers, site: Site) -> Iterator[Clients]:
    with Clients(drivers, site, ADMIN) as clients:
        yield clients


@pytest.fixture
def shop(site: Site) -> Shop:
    return Shop.open_at(site)


@pytest.mark.parametrize("library", Library)
def test_pub_is_enough_to_send_and_sub_to_consume_and_retry(
    admin: Clients, shop: Shop, library: Library
) -> None:
    messages = samples(1)
    admin.signing_as(shop.sender).producer(library).send(shop.topic, messages)
    readers = admin.signing_as(shop.reader)
    consumer = readers.push_consumer(library, shop.topic, shop.group, failures=1)

    first, retry = consumer.receive(2)
    assert in_order([first, retry]) == messages * 2
    # A client whose send-back is refused retries by itself, and the message is not stored again.
    assert (retry.retries, retry.stored_at_ms > first.stored_at_ms) == (1, True)


@pytest.mark.parametrize("library", [*JAVA, *JAVA_BINARY, Library.GO])
def test_no_key_a_wrong_secret_and_a_missing_right_are_refused(
    admin: Clients, shop: Shop, library: Library
) -> None:
    for user in (None, replace(shop.sender, secret="a guess"), shop.reader):
        with admin.signing_as(user) as clients, pytest.raises(ClientError, match=REFUSAL):
            clients.producer(library).send(shop.topic, samples(1))
    assert shop.stored_count(admin.site) == 0

    admin.site.administer(wire.send(shop.topic, 0, b"private"))
    for user in (None, replace(shop.reader, secret="a guess"), shop.sender):
        with admin.signing_as(user) as clients:
            consumer = clients.pull_consumer(library, shop.topic, shop.group)
            with pytest.raises(ClientError, match=REFUSAL):
                consumer.pull_all() if library is Library.GO else consumer.pull(0)


def test_the_cpp_client_is_refused_likewise(drivers: Drivers, admin: Clients, shop: Shop) -> None:
    def logged_refusals() -> int:
        return drivers(Library.CPP).times_logged("error code:16[processSendResponse")

    for user in (None, replace(shop.sender, secret="a guess"), shop.reader):
        before = logged_refusals()
        # Whatever went wrong, that is what it says. Only its log has the broker's answer.
        with admin.signing_as(user) as clients, pytest.raises(ClientError, match="No route info"):
            clients.producer(Library.CPP).send(shop.topic, samples(1))
        eventually(logged_refusals, before.__lt__)
    assert shop.stored_count(admin.site) == 0


@pytest.mark.parametrize("library", [*JAVA, *JAVA_BINARY])
def test_pub_is_enough_for_transactions_and_sub_to_query_by_key(
    subject: Implementation, admin: Clients, shop: Shop, library: Library
) -> None:
    if isinstance(subject, RocketMQ):
        # It checks a 5.x client's answer to a check against this topic, not the message's own.
        admin.site.administer(wire.allow(shop.sender, "Pub", "Topic:RMQ_SYS_TRANS_HALF_TOPIC"))
    committed, checked = samples(2)
    producer = admin.signing_as(shop.sender).producer(library)
    producer.announce(shop.topic)
    producer.send_in_transaction(shop.topic, committed, "COMMIT_MESSAGE")
    eventually(lambda: shop.stored_count(admin.site), lambda count: count == 1)
    producer.answer_next_check("COMMIT_MESSAGE")
    producer.send_in_transaction(shop.topic, checked, "UNKNOW")

    seeker = admin.signing_as(shop.reader).producer(library)
    found = eventually(lambda: seeker.find_by_key(shop.topic, "order-1"), bool)
    assert in_order(found) == [checked]
    assert in_order(seeker.find_by_key(shop.topic, "order-0")) == [committed]
    # The library turns a refusal into "no message".
    assert producer.find_by_key(shop.topic, "order-0") == []


def test_sub_is_enough_to_pop_retry_and_acknowledge(admin: Clients, shop: Shop) -> None:
    site, library, messages = admin.site, Library.JAVA_5, samples(1)
    where = f"-b {site.broker} -t {shop.topic} -g {shop.group}"
    Mqadmin(admin, Library.JAVA_5).succeed(f"setConsumeMode {where} -m POP")
    admin.signing_as(shop.sender).producer(library).send(shop.topic, messages)
    readers = admin.signing_as(shop.reader)
    consumer = readers.push_consumer(library, shop.topic, shop.group, failures=1, pop=True)

    first, retry = consumer.receive(2)
    assert in_order([first, retry]) == messages * 2
    assert "POP_CK" in first.all_properties
    assert retry.retries == 1
    # RocketMQ moves the offset at the pop. It refuses the ack, for want of a group of that name.
    progress = wire.committed_offset(f"%RETRY%{shop.group}_{shop.topic}", 0, shop.group)
    eventually(lambda: site.administer(progress)[0].fields["offset"], lambda offset: offset == "1")


@pytest.mark.parametrize("library", WITH_TLS)
def test_tls_works_with_the_default_certificate(
    admin: Clients, shop: Shop, library: Library
) -> None:
    shop.check_a_message_arrives(admin, library, tls=True)


@pytest.mark.parametrize("library", WITH_TLS)
def test_tls_works_where_it_is_enforced(
    drivers: Drivers, tls_only_site: Site, library: Library
) -> None:
    with Clients(drivers, tls_only_site) as clients:
        Shop.open_at(tls_only_site).check_a_message_arrives(clients, library, tls=True)


def test_enforced_tls_turns_a_plain_connection_away(tls_only_site: Site) -> None:
    for port in (tls_only_site.nameserver_port, tls_only_site.broker_port):
        with wire.Peer(port) as plain, pytest.raises((ServerError, ConnectionError)):
            plain.ask(wire.runtime_info().signed_by(ADMIN))


def test_a_required_certificate_admits_only_java_clients_that_have_one(
    subject: Implementation, drivers: Drivers, authority: Identity, tmp_path: Path
) -> None:
    site = new_site(tmp_path, Tls(authority.issue("server"), requires_certificate=True))
    options = authority.issue("client").java_client_options()
    with subject.serve(site), ExitStack() as stack:
        shop = Shop.open_at(site)
        certified: dict[Library, Driver] = {}
        for library in JAVA:
            (home := tmp_path / library).mkdir()
            certified[library] = Driver(library, home, site.nameserver, options)
            stack.callback(certified[library].kill)

        for library in JAVA:
            with Clients(certified.__getitem__, site) as clients:
                shop.check_a_message_arrives(clients, library, tls=True)
            with Clients(drivers, site, shop.sender, tls=True) as clients:
                producer = clients.producer(library)
                with pytest.raises(ClientError, match=NO_CONNECTION):
                    producer.send(shop.topic, samples(1))
        assert shop.stored_count(site) == len(JAVA)
        mqadmin = Clients(certified.__getitem__, site, ADMIN).mqadmin
        assert shop.sender.name in mqadmin(f"listUser -b {site.broker}")


def test_mqadmin_manages_users(admin: Clients, shop: Shop) -> None:
    site, mqadmin, user = admin.site, Mqadmin(admin, Library.JAVA_5), new_user("user")
    whom = f"-b {site.broker} -u {user.name}"
    send = wire.send(shop.topic, 0, b"body")

    mqadmin.succeed(f"createUser {whom} -p {user.secret} -t Super")
    assert mqadmin.rows(f"getUser {whom}") == [[user.name, user.secret, "Super", "enable"]]
    assert answer_to(site, user, send) == 0
    assert "CODE: 16 " in mqadmin.attempt(f"createUser {whom} -p another-secret")

    renewed = replace(user, secret="a-new-secret")
    mqadmin.succeed(f"updateUser {whom} -p {renewed.secret}")
    assert [answer_to(site, each, send) for each in (user, renewed)] == [REFUSED, 0]
    mqadmin.succeed(f"updateUser {whom} -t Normal")
    assert answer_to(site, renewed, send) == REFUSED
    site.administer(wire.allow(user, "Pub", f"Topic:{shop.topic}"))
    assert answer_to(site, renewed, send) == 0
    mqadmin.succeed(f"updateUser {whom} -s disable")
    assert answer_to(site, renewed, send) == REFUSED

    row = [user.name, renewed.secret, "Normal", "disable"]
    assert mqadmin.rows(f"listUser -b {site.broker} -f {user.name}") == [row]
    everyone = mqadmin.rows(f"listUser -b {site.broker}")
    assert row in everyone
    assert [ADMIN.name, ADMIN.secret, "Super", "enable"] in everyone

    mqadmin.succeed(f"updateUser {whom} -s enable")
    assert answer_to(site, renewed, send) == 0
    mqadmin.succeed(f"deleteUser {whom}")
    assert answer_to(site, renewed, send) == REFUSED
    assert mqadmin.rows(f"getUser {whom}") == []

    for stranger in (None, shop.sender):
        output = admin.signing_as(stranger).mqadmin(f"listUser -b {site.broker}")
        assert "CODE: 16 " in output
        assert ADMIN.secret not in output


def test_mqadmin_manages_acls(admin: Clients, shop: Shop) -> None:
    site, mqadmin, user = admin.site, Mqadmin(admin, Library.JAVA_5), new_user("user")
    subject, topic, group = f"User:{user.name}", f"Topic:{shop.topic}", f"Group:{shop.group}"
    whose = f"-b {site.broker} -s {subject}"
    send = wire.send(shop.topic, 0, b"body")
    assert "CODE: 16 " in mqadmin.attempt(f"createAcl {whose} -r {topic} -a Pub -d Allow")
    site.administer(wire.create_user(user))
    assert answer_to(site, user, send) == REFUSED

    def entries(command: str) -> list[str]:
        return sorted(" ".join(row[1:]) for row in mqadmin.rows(command, subject))

    mqadmin.succeed(f"createAcl {whose} -r {topic},{group} -a Pub,Sub -d Allow -i 127.0.0.0/8")
    assert answer_to(site, user, send) == 0
    both = [f"Custom {each} [Pub, Sub] [127.0.0.0/8] Allow" for each in (group, topic)]
    assert entries(f"getAcl {whose}") == both
    assert entries(f"listAcl -b {site.broker}") == both
    assert entries(f"listAcl {whose} -r {group}") == both[:1]

    mqadmin.succeed(f"updateAcl {whose} -r {topic} -a Pub -d Allow -i 192.0.2.1")
    assert answer_to(site, user, send) == REFUSED
    mqadmin.succeed(f"updateAcl {whose} -r Topic:* -a Pub -d Allow")
    assert answer_to(site, user, send) == 0
    mqadmin.succeed(f"updateAcl {whose} -r {topic} -a Pub -d Deny")
    assert answer_to(site, user, send) == REFUSED
    assert f"Custom {topic} [Pub] null Deny" in entries(f"getAcl {whose}")

    mqadmin.succeed(f"deleteAcl {whose} -r {topic}")
    assert answer_to(site, user, send) == 0
    mqadmin.succeed(f"deleteAcl {whose}")
    assert answer_to(site, user, send) == REFUSED
    assert entries(f"getAcl {whose}") == []


def test_mqadmin_copies_users_and_acls_to_another_broker(
    subject: Implementation, admin: Clients, shop: Shop, tmp_path: Path
) -> None:
    mqadmin, other = Mqadmin(admin, Library.JAVA_5), new_site(tmp_path)
    route, send = f"-f {admin.site.broker} -t {other.broker}", wire.send(shop.topic, 0, b"body")
    with subject.serve(other):
        other.administer(wire.create_topic(shop.topic, 1))
        mqadmin.succeed(f"copyUser {route} -u {shop.sender.name}")
        assert answer_to(other, shop.sender, send) == REFUSED
        mqadmin.succeed(f"copyAcl {route} -s User:{shop.sender.name}")
        assert answer_to(other, shop.sender, send) == 0

        for copy, listing in (("copyUser", "listUser"), ("copyAcl", "listAcl")):
            mqadmin.succeed(f"{copy} {route}")
            source, target = (mqadmin.rows(f"{listing} -b {s.broker}") for s in (admin.site, other))
            assert sorted(target) == sorted(source)


def test_mqadmin_tells_a_master_and_its_slave(
    subject: Implementation, drivers: Drivers, tmp_path: Path
) -> None:
    master, user = new_site(tmp_path), new_user("user")
    slave, ask = master.slave(SLAVE_CONF), wire.runtime_info()
    with subject.serve(master), subject.broker(slave), Clients(drivers, master, ADMIN) as admin:
        await_route(master, master.cluster, slave.broker)
        for command, answer in [
            (f"createUser -u {user.name} -p {user.secret}", None),
            (f"createAcl -s User:{user.name} -r Cluster:* -a Get -d Allow", 0),
            (f"updateUser -u {user.name} -s disable", REFUSED),
            (f"updateUser -u {user.name} -s enable", 0),
            (f"deleteAcl -s User:{user.name}", None),
            (f"deleteUser -u {user.name}", REFUSED),
        ]:
            output = Mqadmin(admin, Library.JAVA_5)(f"{command} -c {master.cluster}")
            for site in (master, slave):
                assert f"{site.broker} success" in output
                assert answer is None or answer_to(site, user, ask) == answer, command


def test_the_proxy_signs_uses_tls_and_checks_its_own_clients(
    tls_only_site: Site, tmp_path: Path
) -> None:
    site, shop, port = tls_only_site, Shop.open_at(tls_only_site), free_port()
    providers = "org.apache.rocketmq.proxy.auth"
    settings = {
        **ACCESS_CONF,
        "authenticationMetadataProvider": f"{providers}.ProxyAuthenticationMetadataProvider",
        "authorizationMetadataProvider": f"{providers}.ProxyAuthorizationMetadataProvider",
        "enableAclRpcHookForClusterMode": True,
    }
    await_route(site, site.cluster)
    with RocketMQ.proxy(site, port, settings, "-Dtls.enable=true"), ExitStack() as stack:
        driver = Driver(GrpcLibrary.PYTHON, tmp_path, site.nameserver)
        stack.callback(driver.kill)

        def way_for(user: User) -> dict[str, object]:
            return {"endpoint": f"127.0.0.1:{port}", "topic": shop.topic, "user": asdict(user)}

        message = Message("through the proxy")
        message_id = proxy.Producer(driver, "producer", **way_for(shop.sender)).send(message)
        subscription = {"group": shop.group, "tags": "*", "sql": None}
        consumer = proxy.SimpleConsumer(
            driver, "simple_consumer", **way_for(shop.reader), **subscription
        )
        (received,) = consumer.receive(1)
        assert (received.id, received.message) == (message_id, message)
        consumer.ack(received)

        guesser = replace(shop.sender, secret="a guess")
        for user, why in [(shop.reader, "no permission"), (guesser, "failed to fetch topic")]:
            with pytest.raises(ClientError, match=why):
                proxy.Producer(driver, "producer", **way_for(user)).send(message)
        assert driver.times_logged("40100, check signature failed") > 0
        assert shop.stored_count(site) == 1


@pytest.mark.ramjet_only
def test_users_and_acls_come_along_from_rocketmq(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path
) -> None:
    site, export = new_site(tmp_path), tmp_path / "users.json"
    guarded = {"access.enabled": "true", "access.secret_file": ADMIN.save_secret(tmp_path)}
    with ramjet.having(guarded).nameserver(site), Clients(drivers, site) as clients:
        with RocketMQ().broker(site) as rocketmq:
            shop = Shop.open_at(site)
            shop.check_a_message_arrives(clients, Library.JAVA_5)
            command: list[str | Path] = [ramjet.program, "user", "export", export, "--json"]
            command += ["-n", site.nameserver, "--secret-file", ADMIN.save_secret(tmp_path)]
            report = subprocess.check_output([*command, "--timeout=60s"], timeout=PATIENCE_SECONDS)
            assert json.loads(report) == {"exported": 3}
            assert export.stat().st_mode & 0o777 == 0o600
            rocketmq.stop()

        with pytest.raises(ServerError, match="ramjet user export"):
            ramjet.take_over(site, {})
        with ramjet.take_over(site, {"access.import": export}):
            await_route(site, shop.topic)
            for library in (*JAVA, Library.GO):
                shop.check_a_message_arrives(clients, library)
            assert shop.stored_count(site) == 4
            assert answer_to(site, shop.reader, wire.send(shop.topic, 0, b"body")) == REFUSED


@pytest.mark.ramjet_only
def test_a_rocketmq_slave_follows_only_where_it_is_let_in(ramjet: Ramjet, tmp_path: Path) -> None:
    master = new_site(tmp_path)
    slave, listed = master.slave(SLAVE_CONF), ramjet.having({"replication.allow": "127.0.0.1"})
    guarded = {"access.enabled": "true", "access.secret_file": ADMIN.save_secret(tmp_path)}
    with ramjet.having(guarded).nameserver(master), ExitStack() as stack:
        with listed.broker(master) as broker:
            shop = Shop.open_at(master)
            master.administer(wire.send(shop.topic, 0, b"private"))
            stack.enter_context(RocketMQ().broker(slave))
            eventually(broker.log.read_text, lambda log: "rocketmq_peers" in log)
            assert shop.stored_count(slave) == 0
            broker.stop()
        with listed.having({"replication.rocketmq_peers": "true"}).broker(master):
            eventually(lambda: shop.stored_count(slave), lambda count: count == 1)
