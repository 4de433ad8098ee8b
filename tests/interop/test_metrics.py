"""/metrics, beside RocketMQ's own exporter and under a real Prometheus; health checks; alerts."""

import json
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.interop.clients import Clients, eventually
from tests.interop.driver import Drivers, Library
from tests.interop.messages import Message, asking, now_ms, samples
from tests.interop.mqadmin import Backlog, disk_used_ratio, skip_if_disk_is_empty
from tools import wire
from tools.process import Server, free_port
from tools.scrapes import Scrape, get
from tools.servers import SLAVE_ROLE, Implementation, Ramjet, RocketMQ, Site, write_conf
from tools.workspace import ROOT

ramjet_only = pytest.mark.ramjet_only

ALERTS = ROOT / "packaging/alerts.yml"
MANUAL = ROOT / "docs/metrics.md"
METRIC_NAME = r"\b(?:rocketmq|ramjet|process)_\w+"

LAGGARD = {"consumer_group": "billing", "topic": "orders"}
QUITTER = {"consumer_group": "quitters", "topic": "failing"}

# What run_traffic() must lead to: a name, some of the labels, and the sum of those series.
COUNTS: list[tuple[str, dict[str, str], int]] = [
    ("rocketmq_messages_in_total", {"topic": "orders", "message_type": "normal"}, 8),
    ("rocketmq_messages_in_total", {"topic": "batches", "is_system": "false"}, 3),
    ("rocketmq_messages_in_total", {"topic": "ordered", "message_type": "fifo"}, 1),
    ("rocketmq_messages_in_total", {"topic": "SCHEDULE_TOPIC_XXXX", "message_type": "delay"}, 1),
    ("rocketmq_messages_in_total", {"topic": "rmq_sys_wheel_timer", "message_type": "delay"}, 1),
    ("rocketmq_messages_in_total", {"message_type": "transaction", "is_system": "true"}, 4),
    ("rocketmq_message_size_count", {"topic": "batches"}, 1),
    ("rocketmq_message_size_bucket", {"topic": "large", "le": "1024.0"}, 0),
    ("rocketmq_message_size_bucket", {"topic": "large", "le": "4096.0"}, 1),
    ("rocketmq_messages_out_total", LAGGARD, 4),
    ("rocketmq_messages_out_total", QUITTER, 2),
    ("rocketmq_send_to_dlq_messages_total", QUITTER, 2),
    ("rocketmq_commit_messages_total", {"topic": "halves"}, 2),
    ("rocketmq_rollback_messages_total", {"topic": "halves"}, 1),
    ("rocketmq_half_messages", {}, 1),
    ("rocketmq_consumer_lag_messages", LAGGARD, 3),
    ("rocketmq_consumer_inflight_messages", LAGGARD, 2),
    ("rocketmq_consumer_ready_messages", LAGGARD, 1),
    ("rocketmq_consumer_lag_messages", QUITTER, 0),
    ("rocketmq_consumer_lag_latency_milliseconds", QUITTER, 0),
    ("rocketmq_consumer_connections", {"consume_mode": "push", "version": "v4_9_8"}, 1),
    # Each Java client has a producer group of its own, beside any that it was given.
    ("rocketmq_producer_connections", {"language": "java", "version": "v5_5_0"}, 2),
    ("rocketmq_rpc_latency_milliseconds_count", {"request_code": "send_batch_message"}, 1),
    (
        "rocketmq_rpc_latency_milliseconds_count",
        {"request_code": "send_message_v2", "result": "oneway"},
        1,
    ),
    ("rocketmq_rpc_latency_milliseconds_count", {"request_code": "send_message"}, 1),
    ("rocketmq_broker_permission", {}, 6),
]


def exporting(site: Site) -> Site:
    """Has RocketMQ serve its metrics where Ramjet does. No transaction is checked."""
    conf = {"metricsExporterType": "PROM", "metricsPromExporterHost": "127.0.0.1"}
    waits = {"messageDelayLevel": "1h", "transactionTimeOut": 3_600_000}
    return replace(site, broker_conf={**conf, **waits, "metricsPromExporterPort": site.http_port})


@dataclass(frozen=True)
class Outcome:
    backlog: Backlog
    scrape: Scrape
    began_ms: int
    ended_ms: int


def run_traffic(clients: Clients) -> Outcome:
    """Gives a new broker something for each metric to count, and waits until COUNTS hold."""
    site, (message,) = clients.site, samples(1)
    backlog = Backlog(clients, "orders", "billing", is_online=True)
    producer, topics = backlog.producer, ["batches", "large", "held", "halves", "failing"]
    for topic in topics:
        backlog.ask(wire.create_topic(topic, 1))
    clients.mqadmin(f"updateTopic -b {site.broker} -t ordered -r 1 -w 1 -a +message.type=FIFO")
    eventually(lambda: list(map(producer.queue_count, [*topics, "ordered"])), all)

    producer.announce("orders")
    producer.send("batches", samples(3), "batch")
    producer.send("large", [Message("x" * 2000)], "oneway")
    producer.send("ordered", [asking(message, __SHARDINGKEY="key")])
    producer.send("held", [asking(message, DELAY=1), asking(message, TIMER_DELAY_SEC=3600)])
    producer.send_in_transaction("halves", message, "COMMIT_MESSAGE")
    producer.send_in_transaction("halves", message, "COMMIT_MESSAGE")
    producer.send_in_transaction("halves", message, "ROLLBACK_MESSAGE")
    producer.send_in_transaction("halves", message, "UNKNOW")
    producer.send("failing", samples(2))
    clients.push_consumer(Library.JAVA_4, "failing", "quitters", failures=2, max_retries=0)
    eventually(lambda: clients.route("%DLQ%quitters"), bool)
    # The consumer would take ten seconds to say so.
    backlog.ask(wire.commit_offset("failing", 0, "quitters", 2))
    assert site.ask(wire.send("absent", 0, b"body")).code == 17

    outcomes = []

    def wrong_counts() -> list[object]:
        began_ms = now_ms()
        outcomes.append(Outcome(backlog, Scrape(site.http_port), began_ms, now_ms()))
        found = [outcomes[-1].scrape.total(name, **labels) for name, labels, _ in COUNTS]
        return [(*each, seen) for each, seen in zip(COUNTS, found, strict=True) if seen != each[2]]

    eventually(wrong_counts, lambda wrong: not wrong)
    return outcomes[-1]


def promtool(*arguments: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["promtool", *arguments],
        input=text,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def complaints_about(scrape: Scrape) -> list[str]:
    """Without those about RocketMQ's names, which are in milliseconds."""
    inherited = r'rocketmq_\w+_milliseconds use base unit "seconds" instead of "milliseconds"'
    lines = promtool("check", "metrics", text=scrape.text).stdout.splitlines()
    return [line for line in lines if not re.fullmatch(inherited, line)]


def test_traffic_is_counted_truly(
    subject: Implementation, drivers: Drivers, tmp_path: Path
) -> None:
    site = exporting(Site(tmp_path, segment_bytes=8 << 20))
    with subject.serve(site), Clients(drivers, site) as clients:
        outcome = run_traffic(clients)
        backlog, total = outcome.backlog, outcome.scrape.total

        assert total("rocketmq_throughput_in_total", topic="orders") == backlog.stored_bytes()
        assert total("rocketmq_message_size_sum", topic="orders") == backlog.stored_bytes()
        assert total("rocketmq_throughput_out_total", **LAGGARD) == backlog.pulled_bytes
        # The ages of the first message that is not committed, and of the first that is not pulled.
        for name, offset in [("lag", 2), ("queueing", 4)]:
            age_ms = total(f"rocketmq_consumer_{name}_latency_milliseconds", **LAGGARD)
            assert age_ms is not None
            assert (
                outcome.began_ms
                <= backlog.stored(0, offset).stored_at_ms + age_ms
                <= outcome.ended_ms
            )

        admin, scrape = clients.admin(), Scrape(site.http_port)
        topics = admin.call("getAllTopicConfig", site.broker, 20_000)["topicConfigTable"]
        groups = admin.call("getAllSubscriptionGroup", site.broker, 20_000)
        assert scrape.total("rocketmq_topic_number") == len(topics)
        assert scrape.total("rocketmq_consumer_group_number") == len(
            groups["subscriptionGroupTable"]
        )


@ramjet_only
def test_names_labels_and_values_are_those_of_rocketmqs_exporter(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path
) -> None:
    def scrape_of(implementation: Implementation, folder: str) -> Scrape:
        site = exporting(Site(tmp_path / folder, segment_bytes=8 << 20))
        with implementation.serve(site), Clients(drivers, site) as clients:
            return run_traffic(clients).scrape

    ours, theirs = scrape_of(ramjet, "ramjet"), scrape_of(RocketMQ(), "rocketmq")
    for sample in theirs.samples:
        # Its library adds this.
        sample.labels.pop("otel_scope_name", None)

    inherited = {name: kind for name, kind in ours.types.items() if name.startswith("rocketmq_")}
    assert inherited == {name: theirs.types.get(name) for name in inherited}

    def shapes(scrape: Scrape) -> set[tuple[str | None, ...]]:
        return {
            (each.name, each.labels.get("le"), *sorted(each.labels))
            for each in scrape.samples
            if re.sub("_(bucket|count|sum)$", "", each.name) in inherited
        }

    assert shapes(theirs) - shapes(ours) == set()
    # Ramjet has finer buckets too.
    extra = {name for name, *_ in shapes(ours) - shapes(theirs)}
    assert extra == {"rocketmq_rpc_latency_milliseconds_bucket"}

    def series(scrape: Scrape, name: str, labels: dict[str, str]) -> list[dict[str, str]]:
        return sorted(
            (each.labels for each in scrape.select(name, **labels)),
            key=lambda found: sorted(found.items()),
        )

    # Their values are the same already, so this leaves the labels that COUNTS does not name.
    for name, labels, _ in COUNTS:
        if name != "rocketmq_half_messages":
            assert series(ours, name, labels) == series(theirs, name, labels), name


@ramjet_only
def test_ramjets_own_figures_are_true_and_all_are_documented(
    ramjet: Ramjet, drivers: Drivers, tmp_path: Path
) -> None:
    site, before_ms = exporting(Site(tmp_path, "sync", segment_bytes=8 << 20)), now_ms()
    with (
        ramjet.having({"runtime.cores": 2}).serve(site) as server,
        Clients(drivers, site) as clients,
    ):
        ready_ms = now_ms()
        run_traffic(clients)
        eventually(lambda: Scrape(site.http_port).total("ramjet_parked_pulls"), bool)
        cpu_before, scrape = server.cpu_seconds(), Scrape(site.http_port)
        cpu_after = server.cpu_seconds()
        status = site.runtime_info()
        own_memory = server.own_memory_bytes()

    def value(name: str, **labels: str) -> float:
        total = scrape.total(name, **labels)
        assert total is not None, name
        return total

    expected = {
        "ramjet_ready": 1,
        "ramjet_master": 1,
        "ramjet_replication_healthy": 1,
        "ramjet_replicas": 0,
        "ramjet_unconfirmed_bytes": 0,
        "ramjet_disk_full": 0,
        "ramjet_pending_timers": 2,
        "ramjet_send_budget_used_bytes": 0,
        "ramjet_sends_slowed_total": 0,
        "ramjet_sends_overloaded_total": 0,
        "ramjet_sends_failed_total": 0,
        "ramjet_writer_batch_bytes_sum": int(status["commitLogMaxOffset"]),
    }
    assert {name: value(name) for name in expected} == expected
    assert value("ramjet_dead_letters", consumer_group="quitters") == 2
    findings = [each.labels for each in scrape.select("ramjet_group_finding")]
    assert ("quitters", "dead_letters") in [
        (each["consumer_group"], each["kind"]) for each in findings
    ]
    assert value("ramjet_log_bytes") >= int(status["commitLogMaxOffset"])
    # Each of the backlog's sends waited for a sync.
    assert value("ramjet_sync_duration_seconds_count") >= 8
    assert value("ramjet_connections") >= 2
    assert value("ramjet_disk_used_ratio") == pytest.approx(disk_used_ratio(tmp_path), abs=0.03)

    busy = scrape.select("ramjet_core_busy_seconds_total")
    assert [each.labels["core"] for each in busy] == ["0", "1"]
    assert all(0 < each.value < (now_ms() - before_ms) / 1000 for each in busy)
    assert cpu_before - 0.05 <= value("process_cpu_seconds_total") <= cpu_after + 0.05
    assert before_ms / 1000 - 1 <= value("process_start_time_seconds") <= ready_ms / 1000 + 1
    assert value("process_resident_memory_bytes") > own_memory / 2
    (build,) = scrape.select("ramjet_build_info")
    version = subprocess.run([ramjet.program, "--version"], capture_output=True, text=True).stdout
    for name in ("version", "commit"):
        assert build.labels[name]
        assert build.labels[name] in version

    assert complaints_about(scrape) == []
    tabled = [
        name
        for row in re.findall(r"^\| (`.*?) \|", MANUAL.read_text(), re.MULTILINE)
        for name in re.findall(METRIC_NAME, row)
    ]
    # That one takes a replica.
    assert sorted(tabled) == sorted({*scrape.types, "ramjet_replication_lag_bytes"})


@ramjet_only
def test_prometheus_scrapes_it_and_loads_the_alerts(fresh: Clients, tmp_path: Path) -> None:
    Backlog(fresh, "orders", "billing")
    port, folder = free_port(), tmp_path / "prometheus"
    job = {
        "job_name": "ramjet",
        "static_configs": [{"targets": [f"127.0.0.1:{fresh.site.http_port}"]}],
    }
    intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = {"global": intervals, "rule_files": [str(ALERTS)], "scrape_configs": [job]}
    folder.mkdir()
    (folder / "prometheus.yml").write_text(json.dumps(config))
    flags = f"--config.file=prometheus.yml --web.listen-address=127.0.0.1:{port}"
    # It logs to standard error, and Server watches standard output.
    command = ["sh", "-c", f"exec prometheus {flags} 2>&1"]

    def query(expression: str) -> list[str]:
        _, body = get(port, f"/api/v1/query?{urlencode({'query': expression})}")
        return [each["value"][1] for each in json.loads(body)["data"]["result"]]

    def rule_health() -> set[str]:
        groups = json.loads(get(port, "/api/v1/rules")[1])["data"]["groups"]
        return {rule["health"] for group in groups for rule in group["rules"]}

    with Server(command, ready="Server is ready", log=folder / "prometheus.log"):
        assert eventually(lambda: query('rocketmq_messages_in_total{topic="orders"}'), bool) == [
            "8"
        ]
        assert query('sum(rocketmq_consumer_lag_messages{consumer_group="billing"})') == ["3"]
        assert query('ramjet_group_finding{consumer_group="billing",kind="nobody_online"}') == ["1"]
        assert query('up{job="ramjet"}') == ["1"]
        # Halfway through the first bucket.
        assert query('histogram_quantile(0.5, rocketmq_message_size_bucket{topic="orders"})') == [
            "512"
        ]
        eventually(rule_health, lambda health: health == {"ok"})


@ramjet_only
def test_odd_names_add_no_series(ramjet: Ramjet, own: Clients) -> None:
    site, topic, odd = own.site, "a|b%c", 'x"} 1\nforged_total{a="\\'

    with ramjet.serve(site) as server, wire.Peer(site.broker_port) as broker:
        broker.ask(wire.create_topic(topic, 1)).required()
        broker.ask(wire.send(topic, 0, b"body")).required()
        # Each of these may be refused.
        broker.ask(wire.join_group(odd, "plain", odd))
        broker.ask(wire.join_group(odd, odd, topic))
        broker.ask(wire.send(odd, 0, b"body", defaultTopic="TBW102"))
        broker.ask(wire.commit_offset(topic, 0, odd, 0))
        broker.ask(wire.pull(topic, 0, 0, 1, odd))
        live = Scrape(site.http_port)
        server.stop()
    assert live.total("rocketmq_messages_in_total", topic=topic) == 1

    # An old RocketMQ may have left any name in its files.
    offsets, groups = (
        site.store / f"config/{name}.json" for name in ("consumerOffset", "subscriptionGroup")
    )
    offsets.write_text(json.dumps({"offsetTable": {f"{topic}@{odd}": {"0": 0}}}))
    table = json.loads(groups.read_text())
    table["subscriptionGroupTable"][odd] = {"groupName": odd}
    groups.write_text(json.dumps(table))
    with ramjet.serve(site):
        inherited = Scrape(site.http_port)
    assert inherited.total("rocketmq_consumer_lag_messages", consumer_group=odd) == 1

    for scrape in (live, inherited):
        assert complaints_about(scrape) == []
        assert scrape.total("forged_total") is None


@ramjet_only
def test_a_lone_name_server_has_health_checks_and_metrics(ramjet: Ramjet, own: Clients) -> None:
    port = own.site.nameserver_http_port
    with ramjet.nameserver(own.site):
        assert [get(port, path)[0] for path in ("/healthz", "/readyz", "/")] == [200, 200, 404]
        scrape = Scrape(port)
    assert scrape.total("ramjet_ready", node_type="nameserver") == 1
    assert complaints_about(scrape) == []


@ramjet_only
def test_a_sync_master_and_its_slave_are_ready_only_together(
    ramjet: Ramjet, tmp_path: Path
) -> None:
    master = Site(
        tmp_path / "master", segment_bytes=8 << 20, broker_conf={"brokerRole": "SYNC_MASTER"}
    )
    slave = master.slave(SLAVE_ROLE)

    def await_readiness(site: Site, *, ready: bool) -> str:
        expected = 200 if ready else 503
        _, cause = eventually(
            lambda: get(site.http_port, "/readyz"), lambda reply: reply[0] == expected
        )
        assert get(site.http_port, "/healthz")[0] == 200
        assert Scrape(site.http_port).total("ramjet_ready") == ready
        return cause

    def replication(site: Site) -> list[float | None]:
        names = ["master", "replication_healthy", "replicas", "replication_lag_bytes"]
        scrape = Scrape(site.http_port)
        return [scrape.total(f"ramjet_{name}") for name in names]

    with ramjet.nameserver(master), ramjet.broker(master) as first:
        assert re.search("replica|slave", await_readiness(master, ready=False))
        assert replication(master) == [1, 0, 0, None]

        with ramjet.broker(slave) as second:
            assert await_readiness(master, ready=True).strip() == "ready"
            await_readiness(slave, ready=True)
            eventually(lambda: replication(master), lambda seen: seen == [1, 1, 1, 0])
            assert replication(slave)[:2] == [0, 1]

            second.pause()
            with wire.Peer(master.broker_port) as broker:
                broker.tell(wire.create_topic("orders", 1))
                eventually(lambda: replication(master)[3], bool)
            second.resume()
            eventually(lambda: replication(master), lambda seen: seen == [1, 1, 1, 0])

            first.kill()
            assert "master" in await_readiness(slave, ready=False)


@ramjet_only
def test_a_full_disk_is_reported_until_its_limit_is_raised(ramjet: Ramjet, own: Clients) -> None:
    site = own.site
    skip_if_disk_is_empty(site.folder)

    def set_limit(percent: int, *, is_full: bool) -> None:
        broker.ask(wire.Request(25, body=f"store.refuse_percent={percent}".encode())).required()
        eventually(
            lambda: Scrape(site.http_port).total("ramjet_disk_full"), lambda seen: seen == is_full
        )

    with (
        ramjet.having({"store.clean_interval": "50ms"}).serve(site),
        wire.Peer(site.broker_port) as broker,
    ):
        broker.ask(wire.create_topic("orders", 1)).required()
        set_limit(1, is_full=True)
        assert broker.ask(wire.send("orders", 0, b"body")).code == 14
        assert Scrape(site.http_port).total("ramjet_sends_failed_total") == 1

        set_limit(100, is_full=False)
        assert broker.ask(wire.send("orders", 0, b"body")).is_success


@ramjet_only
def test_rocketmqs_exporter_settings_open_the_port_without_the_console(
    ramjet: Ramjet, own: Clients
) -> None:
    site = exporting(own.site)
    place = {"listenPort": site.broker_port, "bindAddress": "127.0.0.1", "brokerIP1": "127.0.0.1"}
    store = {"storePathRootDir": site.store, "mappedFileSizeCommitLog": site.segment_bytes}
    settings = {**site.broker_conf, **place, **store, "namesrvAddr": site.nameserver}
    conf = write_conf(site.folder / "broker.conf", settings)

    command: list[str | Path] = [ramjet.program, "broker", "--config", conf]
    with ramjet.nameserver(site), Server(command, ready="is ready", log=site.folder / "broker.log"):
        assert Scrape(site.http_port).total("ramjet_ready", node_type="broker") == 1
        assert get(site.http_port, "/")[0] == 404


def test_each_alert_fires_and_keeps_quiet_and_is_documented() -> None:
    cases = ALERTS.with_name("alerts_test.yml")
    result = promtool("test", "rules", cases)
    assert result.returncode == 0, result.stdout

    text, manual = cases.read_text(), MANUAL.read_text()
    alerts = set(re.findall(r"- alert: (\w+)", ALERTS.read_text()))
    assert alerts
    assert alerts == set(re.findall(r"alertname: (\w+), .*exp_alerts: \[\]", text))
    assert alerts == set(re.findall(r"alertname: (\w+)\n.*\n +exp_alerts:\n +- ", text))
    assert alerts == set(re.findall(r"^\| `(Ramjet\w+)`", manual, re.MULTILINE))
    used = {
        re.sub("_(count|sum)$", "", name) for name in re.findall(METRIC_NAME, ALERTS.read_text())
    }
    assert used <= set(re.findall(METRIC_NAME, manual))
