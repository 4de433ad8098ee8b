"""That no subcommand of mqadmin is left out, and those for features that Ramjet lacks."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.interop.clients import Clients
from tests.interop.driver import Drivers, Library
from tests.interop.mqadmin import Backlog, both_releases
from tools.servers import Implementation, Ramjet, Site
from tools.workspace import ROOT


@dataclass(frozen=True)
class Lacking:
    command: str
    # Patterns for what mqadmin prints. RocketMQ has its defaults: no users, controller or RocksDB.
    on_ramjet: str
    on_rocketmq: str
    library: Library = Library.JAVA_5

    def __str__(self) -> str:
        return self.command.split()[0]


def no(feature: str) -> str:
    return rf"CODE: 3 .*not supported by Ramjet, which has no {feature}"


UNSUPPORTED, FAILED, WORKS = "CODE: 3 ", "CODE: 1 ", "success"
NO_ACCESS = "CODE: 3 .*only a broker with access.enabled has users and ACLs"
NO_OLD_ACL, NO_CONTROLLER = no("ACL 1.0; see `ramjet user`"), no("controller mode")
NO_COLD_READS = no("flow control of cold reads")
RULE = "-s User:ada -r Topic:{topic} -a Pub -d Allow"
# The commands for lite topics print this whatever the broker's answer was.
HIDDEN_REFUSAL = r"{name}\]? +error"

LACKING = [
    # Access control is off here. test_access.py runs these with it on.
    Lacking("createUser -b {broker} -u ada -p secret", NO_ACCESS, FAILED),
    Lacking("updateUser -b {broker} -u ada -p secret", NO_ACCESS, FAILED),
    Lacking("getUser -b {broker} -u ada", NO_ACCESS, FAILED),
    Lacking("listUser -b {broker}", NO_ACCESS, FAILED),
    Lacking("copyUser -f {broker} -t {broker}", NO_ACCESS, FAILED),
    Lacking("deleteUser -b {broker} -u ada", NO_ACCESS, FAILED),
    Lacking("createAcl -b {broker} " + RULE, NO_ACCESS, FAILED),
    Lacking("updateAcl -b {broker} " + RULE, NO_ACCESS, FAILED),
    Lacking("getAcl -b {broker} -s User:ada", NO_ACCESS, FAILED),
    Lacking("listAcl -b {broker}", NO_ACCESS, FAILED),
    Lacking("copyAcl -f {broker} -t {broker}", NO_ACCESS, FAILED),
    Lacking("deleteAcl -b {broker} -s User:ada", NO_ACCESS, FAILED),
    *(
        Lacking(command, NO_OLD_ACL, UNSUPPORTED, Library.JAVA_4)
        for command in [
            "updateAclConfig -b {broker} -a someone -s something",
            "deleteAclConfig -b {broker} -a someone",
            "clusterAclConfigVersion -b {broker}",
            "updateGlobalWhiteAddr -b {broker} -g 127.0.0.1",
        ]
    ),
    # RocketMQ's controller usually runs inside a name server.
    Lacking("getControllerMetaData -a {nameserver}", NO_CONTROLLER, UNSUPPORTED),
    Lacking("getControllerConfig -a {nameserver}", NO_CONTROLLER, UNSUPPORTED),
    Lacking("updateControllerConfig -a {nameserver} -k key -v 1", NO_CONTROLLER, UNSUPPORTED),
    Lacking("getSyncStateSet -a {nameserver} -b {name}", NO_CONTROLLER, UNSUPPORTED),
    Lacking("electMaster -a {nameserver} -c {cluster} -bn {name} -b 1", NO_CONTROLLER, UNSUPPORTED),
    Lacking(
        "cleanBrokerMetadata -a {nameserver} -c {cluster} -bn {name}", NO_CONTROLLER, UNSUPPORTED
    ),
    Lacking("getBrokerEpoch -b {name}", NO_CONTROLLER, FAILED),
    Lacking("resetMasterFlushOffset -b {broker} -o 0", no(r"\w+"), WORKS),
    Lacking("addBroker -c {broker} -b {folder}/other.conf", no("broker containers"), UNSUPPORTED),
    Lacking("removeBroker -c {broker} -b {cluster}:other:0", no("broker containers"), UNSUPPORTED),
    Lacking("exportPopRecord -b {broker}", no("RocksDB"), "Export broker records, "),
    Lacking("updateStaticTopic -c {cluster} -t static -qn 2", no("static topics"), r"\.after"),
    # It gives up by itself, since there is no static topic to move.
    Lacking("remappingStaticTopic -c {cluster} -t absent", "No topic route", "No topic route"),
    Lacking("getColdDataFlowCtrInfo -b {broker}", NO_COLD_READS, "globalColdReadThreshold"),
    Lacking("updateColdDataFlowCtrGroupConfig -b {broker} -g {group} -v 1", NO_COLD_READS, WORKS),
    Lacking("removeColdDataFlowCtrGroupConfig -b {broker} -g {group}", NO_COLD_READS, WORKS),
    Lacking("setCommitLogReadAheadMode -b {broker} -m 0", no(r"\w+"), WORKS),
    Lacking("rocksDBConfigToJson -c {cluster} -t topics", no("RocksDB"), "export done"),
    Lacking("checkRocksdbCqWriteProgress -c {cluster}", no("RocksDB"), "check doing"),
    Lacking("switchTimerEngine -b {broker} -e F", no("RocksDB"), WORKS),
    # It reads files, and asks no server.
    Lacking(
        "exportMetadataInRocksDB -p {folder}/store/config -t topics", "load error", "load error"
    ),
    Lacking("getBrokerLiteInfo -b {broker}", no("lite topics"), "{broker} +default"),
    Lacking("getParentTopicInfo -p {topic}", HIDDEN_REFUSAL, HIDDEN_REFUSAL),
    Lacking("getLiteTopicInfo -p {topic} -l lite", HIDDEN_REFUSAL, HIDDEN_REFUSAL),
    Lacking("getLiteClientInfo -p {topic} -g {group} -c client", HIDDEN_REFUSAL, HIDDEN_REFUSAL),
    Lacking("getLiteGroupInfo -p {topic} -g {group}", HIDDEN_REFUSAL, HIDDEN_REFUSAL),
    Lacking("triggerLiteDispatch -p {topic} -g {group}", HIDDEN_REFUSAL, HIDDEN_REFUSAL),
]


@pytest.fixture(scope="module")
def spare(
    subject: Implementation,
    drivers: Drivers,
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[Clients]:
    """Of servers apart from the shared ones, since RocketMQ acts on these commands."""
    site = Site(tmp_path_factory.mktemp("spare"), segment_bytes=8 << 20)
    with subject.serve(site), Clients(drivers, site) as clients:
        Backlog(clients, "orders", "billing")
        yield clients


@pytest.mark.parametrize("case", LACKING, ids=str)
def test_a_command_for_a_missing_feature_is_refused(
    subject: Implementation, spare: Clients, case: Lacking
) -> None:
    site = spare.site
    names = {"broker": site.broker, "nameserver": site.nameserver, "folder": site.folder}
    names |= {"name": site.broker_name, "cluster": site.cluster}
    names |= {"topic": "orders", "group": "billing"}

    output = spare.mqadmin(case.command.format(**names), case.library)
    expected = case.on_ramjet if isinstance(subject, Ramjet) else case.on_rocketmq
    assert re.search(expected.format(**names), output), output


@both_releases
def test_every_subcommand_has_a_scenario_and_a_place_in_the_manual(
    drivers: Drivers, library: Library
) -> None:
    usage = drivers(library).call("mqadmin", arguments=[])
    subcommands = set(re.findall(r"^   (\w+) ", usage, re.MULTILINE))
    assert len(subcommands) == {Library.JAVA_5: 96, Library.JAVA_4: 56}[library]

    here = Path(__file__).parent
    first_words = {
        node.value.partition(" ")[0]
        for file in [*here.glob("test_mqadmin*.py"), here / "test_trace.py"]
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    assert subcommands - first_words == set()
    manual = (ROOT / "docs/compatibility.md").read_text()
    assert subcommands - set(re.findall(r"`(\w+)`", manual)) == set()
