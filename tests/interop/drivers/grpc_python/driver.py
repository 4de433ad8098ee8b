"""Drives the gRPC client for Python, as described in ../../driver.py and ../../proxy.py."""

import itertools
import json
import os
import sys
import time
from concurrent.futures import Future
from typing import Any

import rocketmq
from rocketmq.grpc_protocol import FilterType
from rocketmq.v5.util import Misc

Fields = dict[str, Any]


def configuration(request: Fields) -> Any:
    user = request.get("user")
    credentials = rocketmq.Credentials(*([user["name"], user["secret"]] if user else []))
    return rocketmq.ClientConfiguration(request["endpoint"], credentials, request_timeout=60)


def subscription(request: Fields) -> Fields:
    if request["sql"]:
        return {request["topic"]: rocketmq.FilterExpression(request["sql"], FilterType.SQL)}
    return {request["topic"]: rocketmq.FilterExpression(request["tags"])}


def describe(message: Any) -> Fields:
    return {
        "id": message.message_id,
        "topic": message.topic,
        "body": message.body.decode(),
        "tag": message.tag or "",
        "keys": list(message.keys),
        "properties": message.properties,
        "message_group": message.message_group or "",
        "attempt": message.delivery_attempt,
        "at_ms": time.time_ns() // 1_000_000,
    }


class Producer:
    def __init__(self, request: Fields) -> None:
        self._topic = request["topic"]
        self._checks: list[Fields] = []
        self._answers: dict[str, str] = {}
        self._native = rocketmq.Producer(configuration(request), [self._topic], checker=self)
        self._native.startup()

    def call(self, operation: str, request: Fields) -> object:
        match operation:
            case "send":
                return self._native.send(self._message(request)).message_id
            case "send_transaction":
                transaction = self._native.begin_transaction()
                receipt = self._native.send(self._message(request), transaction)
                if request["verdict"] == "COMMIT":
                    transaction.commit()
                elif request["verdict"] == "ROLLBACK":
                    transaction.rollback()
                return receipt.message_id
            case "answer_checks":
                self._answers[request["id"]] = request["verdict"]
                return None
            case "checks":
                return list(self._checks)
        raise NotImplementedError(operation)

    def check(self, half: Any) -> Any:
        self._checks.append(describe(half))
        verdict = self._answers.get(half.message_id, "TRANSACTION_RESOLUTION_UNSPECIFIED")
        return rocketmq.TransactionResolution.Value(verdict)

    def _message(self, request: Fields) -> Any:
        message = rocketmq.Message()
        message.topic = self._topic
        message.body = request["body"].encode()
        message.tag = request["tag"]
        for key in request["keys"].split():
            message.keys = key  # This adds one.
        for name, value in request["properties"].items():
            message.add_property(name, value)
        if request.get("message_group"):
            message.message_group = request["message_group"]
        if request.get("due_ms"):
            message.delivery_timestamp = request["due_ms"] // 1000
        return message


class SimpleConsumer:
    def __init__(self, request: Fields) -> None:
        self._latest: Fields = {}
        self._pending: Future[Any] | None = None
        self._native = rocketmq.SimpleConsumer(
            configuration(request), request["group"], subscription(request)
        )
        self._native.startup()
        # Its start does not wait for the proxy to have its settings, without which a receive fails.
        self._native._init_settings_event.wait()

    def call(self, operation: str, request: Fields) -> object:
        match operation:
            case "poll":
                return self._poll(request["most"], request["seconds"])
            case "ack":
                return self._native.ack(self._latest[request["id"]])
            case "change":
                message = self._latest[request["id"]]
                return self._native.change_invisible_duration(message, request["seconds"])
        raise NotImplementedError(operation)

    def _poll(self, most: int, seconds: int) -> list[Fields]:
        pending = self._pending = self._pending or self._native.receive_async(most, seconds)
        if not pending.done():
            return []
        self._pending = None
        messages = pending.result() or []
        self._latest |= {message.message_id: message for message in messages}
        return [describe(message) for message in messages]


class PushConsumer:
    def __init__(self, request: Fields) -> None:
        self._received: list[Fields] = []
        self._failures, self._deliveries = request["failures"], itertools.count()
        self._native = rocketmq.PushConsumer(
            configuration(request), request["group"], self, subscription(request)
        )
        self._native.startup()

    def call(self, operation: str, _: Fields) -> object:
        if operation != "received":
            raise NotImplementedError(operation)
        return list(self._received)

    def consume(self, message: Any) -> Any:
        self._received.append(describe(message))
        fails = next(self._deliveries) < self._failures
        return rocketmq.ConsumeResult.FAILURE if fails else rocketmq.ConsumeResult.SUCCESS


Client = Producer | SimpleConsumer | PushConsumer


def handle(clients: dict[str, Client], request: Fields) -> object:
    name = request["name"]
    match request["operation"]:
        case "producer":
            clients[name] = Producer(request)
        case "simple_consumer":
            clients[name] = SimpleConsumer(request)
        case "push_consumer":
            clients[name] = PushConsumer(request)
        case operation:
            return clients[name].call(operation, request)
    return None


def main() -> None:
    # The library would aim a socket at a public address to learn its own.
    assert Misc._Misc__LOCAL_IP is None
    Misc._Misc__LOCAL_IP = "127.0.0.1"

    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    clients: dict[str, Client] = {}
    for line in sys.stdin:
        try:
            reply = {"result": handle(clients, json.loads(line))}
        except Exception as failure:
            reply = {"error": f"{failure!r}: {failure}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
