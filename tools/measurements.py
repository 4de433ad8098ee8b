"""How each workload of `./dev bench` is run on one broker, and what is read from it."""

import math
import os
import time

from tools import wire
from tools.figures import Values
from tools.loads import LEAD_IN_SECONDS, timed_load
from tools.session import LoadError, Session, milliseconds

BACKLOG_MESSAGES = 400_000
PENDING_TIMERS = 5_000_000
BURST_TIMERS = 1_000_000
LEASES = 1_000_000
TIMER_BODY_BYTES = 128
SENDS_BESIDE_BURST_PER_SECOND = 2000


def send(session: Session, seconds: float, **flags: object) -> Values:
    load = timed_load(session, seconds, **flags)
    sent = load.report["sent"]
    return {
        "per_second": sent["per_second"],
        "cpu_us_per_message": load.report["broker_cpu_us_per_message"],
        "p50_us": sent["latency_us"]["p50"],
        "memory_mib": load.peak_memory_bytes / 2**20,
        "generator_percent": 100 * load.report["generator_utilisation"],
        "errors": sent["errors"],
    }


def spend_on_sends(session: Session, seconds: float) -> Values:
    report = timed_load(session, seconds).report
    cpu = report["broker_cpu_us_per_message"]
    return {"cpu_us_per_message": cpu, "errors": report["sent"]["errors"]}


def fan_out(session: Session, seconds: float) -> Values:
    load = timed_load(session, seconds, topic="RamjetFanOut", consumers=2, groups=4)
    sent, received = load.report["sent"], load.report["received"]
    return {
        "per_second": received["per_second"],
        "generator_percent": 100 * load.report["generator_utilisation"],
        "errors": sent["errors"] + received["errors"],
    }


def read_backlog(session: Session, seconds: float, *, pops: bool = False) -> Values:
    topic = "RamjetBacklog"
    if topic not in session.filled_topics:
        session.load(topic=topic, messages=BACKLOG_MESSAGES)
        session.filled_topics.add(topic)
        os.sync()

    passes = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        # RocketMQ remembers where a group has popped to, whatever its offsets say.
        flags = {"pop": "1m", "group": f"ramjet-pop-{time.time_ns()}"} if pops else {}
        passes.append(session.load(topic=topic, connections=0, consumers=4, **flags).report)
    messages = sum(each["received"]["messages"] for each in passes)
    cpu = sum(each["received"]["messages"] * each["broker_cpu_us_per_message"] for each in passes)
    return {
        "per_second": messages / sum(each["seconds"] for each in passes),
        "cpu_us_per_message": cpu / messages,
        "generator_percent": 100 * max(each["generator_utilisation"] for each in passes),
        "errors": sum(each["received"]["errors"] for each in passes),
    }


def send_and_receive(session: Session, seconds: float, **flags: object) -> Values:
    load = timed_load(session, seconds, rate=10_000, consumers=4, **flags)
    sent, received = load.report["sent"], load.report["received"]
    return {
        "p50_us": received["latency_us"]["p50"],
        "p99_us": received["latency_us"]["p99"],
        "memory_mib": load.peak_memory_bytes / 2**20,
        "errors": sent["errors"] + received["errors"],
    }


def stay_idle(session: Session, seconds: float) -> Values:
    # A broker that has never had work may have no timers running yet.
    session.load(messages=1000, consumers=1)
    time.sleep(LEAD_IN_SECONDS)
    # The kernel reports CPU time in steps of 10 ms, so a small share needs a longer look.
    seconds *= 2
    before = session.server.cpu_seconds()
    time.sleep(seconds)
    return {"cpu_percent": 100 * (session.server.cpu_seconds() - before) / seconds}


def time_the_start(session: Session, _seconds: float) -> Values:
    return {"milliseconds": 1000 * session.server.start_seconds}


def hold_timers(session: Session, _seconds: float) -> Values:
    load = session.load(messages=PENDING_TIMERS, size=TIMER_BODY_BYTES, delay="1h", spread="48h")
    memory = [load.peak_memory_bytes]

    def restart() -> float:
        session.start_server()
        # So that what the broker puts off until it is ready counts too.
        time.sleep(LEAD_IN_SECONDS)
        memory.append(session.server.own_memory_bytes())
        return 1000 * session.server.start_seconds

    # The kill comes first, while the most is unsaved.
    session.server.kill()
    after_kill = restart()
    session.server.stop()
    after_stop = restart()
    return {
        "memory_mib": max(memory) / 2**20,
        "after_stop_ms": after_stop,
        "after_kill_ms": after_kill,
        "errors": load.report["sent"]["errors"],
    }


def hold_leases(session: Session, _seconds: float) -> Values:
    topic = "RamjetLeases"
    session.load(topic=topic, messages=LEASES, size=TIMER_BODY_BYTES)
    load = session.load(topic=topic, connections=0, consumers=4, pop="1h", no_ack=True)
    memory = [load.peak_memory_bytes]
    # Until they have all grown old, and moved into the log.
    for _ in range(15):
        time.sleep(1)
        memory.append(session.server.own_memory_bytes())
    return {"memory_mib": max(memory) / 2**20, "errors": load.report["received"]["errors"]}


def let_leases_expire(session: Session, seconds: float) -> Values:
    """One message goes round, each time to a pop that is waiting for it."""
    topic, invisible_ms = "RamjetRedelivery", 30
    session.load(topic=topic, messages=1)
    place = {"consumerGroup": "ramjet-redelivery", "topic": topic, "queueId": -1}
    pop = wire.Request(200050, place | {"invisibleTime": invisible_ms, "pollTime": 5000})
    lateness: list[float] = []
    with wire.Peer(session.site.broker_port) as broker:
        reply = broker.ask(pop).required()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            expiry_ms = int(reply.fields["popTime"]) + invisible_ms
            reply = broker.ask(pop).required()
            lateness.append(time.time() * 1000 - expiry_ms)
    return {"worst_ms": max(lateness), "errors": sum(each < 0 for each in lateness)}


def try_burst(session: Session, timers: int, lead_seconds: float) -> Values | None:
    """Returns None unless the broker had taken in every timer well before they were due."""
    started = time.time()
    # RocketMQ fires a second's timers when it has ended, so a whole second costs it no wait.
    due = math.ceil(started + lead_seconds)
    last_call = due - LEAD_IN_SECONDS
    with session.loading(
        topic="RamjetBurst", messages=timers, size=TIMER_BODY_BYTES, due_at=1000 * due, watch=True
    ) as burst:
        behind_until = started
        while (remaining := last_call - time.time()) > 0:
            time.sleep(min(remaining, 0.5))
            if session.timers_not_indexed() > 0:
                behind_until = time.time()
        with session.loading(
            rate=SENDS_BESIDE_BURST_PER_SECOND,
            warmup=milliseconds(max(0, due - time.time())),
            duration="1h",
        ) as others:
            report = burst.finish().report
            # Even the shortest release must have some sends beside it.
            time.sleep(max(0, due + 0.25 - time.time()))
            beside = others.interrupt().report["sent"]

    intake_seconds = max(report["sent"]["seconds"], behind_until - started)
    if started + intake_seconds >= last_call:
        return None
    return {
        "per_second": report["visible"]["per_second"],
        "p99_us": beside["latency_us"]["p99"],
        "intake_seconds": intake_seconds,
        "errors": report["sent"]["errors"] + report["visible"]["errors"] + beside["errors"],
    }


def burst_in_time(session: Session, timers: int, lead_seconds: float) -> Values:
    for factor in (1, 2, 4):
        if values := try_burst(session, timers, factor * lead_seconds):
            return values
    raise LoadError(f"the broker did not take in {timers:,} timers in {4 * lead_seconds:.0f} s")


def release_burst(session: Session, _seconds: float) -> Values:
    # A rehearsal at a tenth of the size warms the broker, and shows how far ahead to aim.
    rehearsal = burst_in_time(session, BURST_TIMERS // 10, 6)
    return burst_in_time(session, BURST_TIMERS, 12 * rehearsal["intake_seconds"] + 3)


def send_and_commit(session: Session, seconds: float) -> Values:
    # No lead-in: commits left over from it would be counted without their halves.
    report = session.load(
        topic="RamjetTransactions", transactions=True, duration=milliseconds(seconds), timeout="10s"
    ).report
    sent, visible = report["sent"], report["visible"]
    if visible["messages"] == 0:
        raise LoadError("no commit became visible")
    cpu = report["broker_cpu_us_per_message"] * sent["messages"]
    return {
        "per_second": visible["per_second"],
        "cpu_us_per_message": cpu / visible["messages"],
        "errors": sent["errors"] + visible["errors"],
    }
