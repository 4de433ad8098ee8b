"""Stock RocketMQ clients, tools and servers against Ramjet.

With `--against rocketmq`, RocketMQ 5.5.0 takes Ramjet's place, which proves the scenarios.
"""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.interop import rules
from tests.interop.clients import Clients
from tests.interop.driver import Driver, Drivers, Library
from tests.interop.mqadmin import Backlog, Mqadmin
from tools.servers import Implementation, Ramjet, RocketMQ, Site
from tools.workspace import build_release


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("interop")
    group.addoption("--against", choices=["ramjet", "rocketmq"], default="ramjet")
    group.addoption("--ramjet", type=Path, help="the program to test; default: a release build")
    group.addoption(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for Ramjet"
    )


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("ramjet_only") and item.config.getoption("against") != "ramjet":
        pytest.skip("RocketMQ differs here")


@pytest.fixture(scope="session")
def subject(pytestconfig: pytest.Config) -> Implementation:
    """The implementation under test."""
    if pytestconfig.getoption("against") == "rocketmq":
        return RocketMQ()
    program = pytestconfig.getoption("ramjet") or build_release()
    settings = dict(setting.split("=", 1) for setting in pytestconfig.getoption("set"))
    return Ramjet(program.resolve(), settings)


@pytest.fixture
def ramjet(subject: Implementation) -> Ramjet:
    """The subject of a scenario that is marked ramjet_only."""
    assert isinstance(subject, Ramjet)
    return subject


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory: pytest.TempPathFactory) -> Site:
    return Site(tmp_path_factory.mktemp("shared"), broker_conf=rules.BROKER_CONF)


@pytest.fixture(scope="session")
def shared_servers(subject: Implementation, shared_site: Site) -> Iterator[None]:
    with subject.serve(shared_site) as server:
        yield
        server.stop()


@pytest.fixture(scope="session")
def drivers(tmp_path_factory: pytest.TempPathFactory, shared_site: Site) -> Iterator[Drivers]:
    """One process for each library serves every scenario."""
    started: dict[Library, Driver] = {}

    def driver(library: Library) -> Driver:
        if library not in started or not started[library].running:
            home = tmp_path_factory.mktemp(f"{library}-")
            started[library] = Driver(library, home, shared_site.nameserver)
        return started[library]

    yield driver
    for each in started.values():
        each.kill()


@pytest.fixture
def clients(drivers: Drivers, shared_site: Site, shared_servers: None) -> Iterator[Clients]:
    """Clients of the name server and broker that most scenarios share."""
    with Clients(drivers, shared_site) as clients:
        yield clients


@pytest.fixture
def own(drivers: Drivers, tmp_path: Path) -> Clients:
    """Clients of a site where the scenario starts the servers. Enter it once they run."""
    return Clients(drivers, Site(tmp_path, segment_bytes=8 << 20))


@pytest.fixture
def fresh(subject: Implementation, own: Clients) -> Iterator[Clients]:
    """Clients of new servers, for a scenario that counts all that they hold, or changes them."""
    with subject.serve(own.site), own:
        yield own


@pytest.fixture
def mqadmin(clients: Clients, library: Library) -> Mqadmin:
    return Mqadmin(clients, library)


@pytest.fixture
def backlog(clients: Clients) -> Backlog:
    return Backlog(clients)
