"""What `./dev bench` holds Ramjet against besides RocketMQ: the floor, and Kafka."""

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tools import peers
from tools.process import Server, free_port, is_listening, wait_until
from tools.servers import Servable, Site, write_conf
from tools.session import QUEUES, Load, LoadError, Session


@dataclass(frozen=True)
class Floor(Servable):
    """See bench/programs/floor.cc."""

    program: Path

    def serve(self, site: Site) -> Server:
        command: list[str | Path] = [self.program, str(site.broker_port), site.folder / "log"]
        return Server(command, ready="is ready", log=site.folder / "floor.log")


def _kafka_java(main: str, *options: str) -> list[str]:
    return ["java", *options, "-cp", peers.kafka_jars(), main]


class Kafka(Servable):
    """One process, both broker and controller, with RocketMQ's heap."""

    def serve(self, site: Site) -> Server:
        controller = f"127.0.0.1:{free_port()}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{site.broker},CONTROLLER://{controller}",
            "log.dirs": site.store,
            "num.partitions": QUEUES,
        }
        config = str(write_conf(site.folder / "server.properties", settings))
        storage = [*_kafka_java("kafka.tools.StorageTool"), "format", "--config", config]
        storage += ["--cluster-id", "RamjetBenchRamjetBencg"]
        subprocess.run(storage, check=True, capture_output=True)
        command = [*_kafka_java("kafka.Kafka", *peers.JAVA_TUNED_HEAP), config]
        # With no logger among its jars it prints nothing when it is ready.
        server = Server(
            ["sh", "-c", 'echo started; exec "$@"', "sh", *command],
            ready="started",
            log=site.folder / "kafka.log",
        )
        wait_until(lambda: not server.running or is_listening(site.broker_port), "Kafka", 0.1)
        return server


class KafkaSession(Session):
    MESSAGES_PER_SECOND = 100_000
    """Roughly. Its producer takes a count, and no duration."""

    def has_caught_up(self) -> bool:
        return True

    def load(self, **flags: object) -> Load:
        """Sends 1 KiB messages with Kafka's own producer, which batches as it does by default."""
        seconds = int(str(flags["duration"]).removesuffix("ms")) / 1000
        messages = round(seconds * self.MESSAGES_PER_SECOND)
        command = _kafka_java("org.apache.kafka.tools.ProducerPerformance")
        command += ["--topic", "RamjetBench"]
        command += ["--num-records", str(messages), "--record-size", "1024"]
        command += ["--throughput", "-1", "--bootstrap-server", self.site.broker]
        command += ["--command-property", "acks=1"]

        started, cpu_before = time.monotonic(), self.server.cpu_seconds()
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        cpu = self.server.cpu_seconds() - cpu_before
        if done.returncode != 0 or f"\n{messages} records sent" not in f"\n{done.stdout}":
            raise LoadError(f"Kafka's producer failed:\n{done.stdout}{done.stderr}")
        sent = {"per_second": messages / (time.monotonic() - started), "errors": 0}
        report = {"sent": sent, "broker_cpu_us_per_message": 1e6 * cpu / messages}
        return Load(report, self.server.own_memory_bytes())
