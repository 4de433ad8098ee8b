"""Sends with RocketMQ's own Java producer, which is what most users will see."""

import subprocess
import time

from tools import peers, wire
from tools.figures import Values
from tools.process import DIE_WITH_PARENT
from tools.session import QUEUES, LoadError, Session

TOPIC = "RamjetJava"
WARMUP_SECONDS = 20
JAVA_HEAP = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"]


def send_from_java(session: Session, seconds: float) -> Values:
    site = session.site
    site.administer(wire.create_topic(TOPIC, QUEUES))
    command = [*DIE_WITH_PARENT, "java", *JAVA_HEAP, *peers.JAVA_OPENS]
    command += [f"-Duser.home={site.folder}", f"-Drocketmq.namesrv.addr={site.nameserver}"]
    command += ["-cp", peers.java_driver(peers.SERVER_VERSION), "Flood", TOPIC]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as producer:

        def read_after(pause_seconds: float) -> list[float]:
            assert producer.stdin is not None
            assert producer.stdout is not None
            time.sleep(pause_seconds)
            print(file=producer.stdin, flush=True)
            # Its logger prints too.
            line = next((each for each in producer.stdout if each.startswith("counts ")), None)
            if line is None:
                raise LoadError("the Java producer has ended")
            counts = map(float, line.split()[1:])
            return [*counts, time.monotonic(), session.server.cpu_seconds()]

        before, after = read_after(WARMUP_SECONDS), read_after(seconds)
    sent, failed, elapsed, cpu = (last - first for first, last in zip(before, after, strict=True))
    if sent == 0:
        raise LoadError(f"all {failed:,.0f} sends of the Java producer failed")
    return {"per_second": sent / elapsed, "cpu_us_per_message": 1e6 * cpu / sent, "errors": failed}
