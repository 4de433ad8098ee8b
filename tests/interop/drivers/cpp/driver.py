"""Drives the C++ client, through its Python wrapper, as described in ../../driver.py."""

import json
import os
import sys
from concurrent.futures import Future
from typing import Any

from rocketmq import client
from rocketmq.ffi import MessageModel

Fields = dict[str, Any]
CONSUME_SUCCESS, RECONSUME_LATER = 0, 1


def point_at_site(native: Any, request: Fields) -> None:
    native.set_namesrv_addr(request["nameserver"])
    if user := request["user"]:
        native.set_session_credentials(user["name"], user["secret"], "ALIYUN")


class Producer:
    def __init__(self, request: Fields) -> None:
        self.native = client.Producer(request["name"], timeout=20_000, max_message_size=4 << 20)
        point_at_site(self.native, request)
        self.native.start()

    def call(self, operation: str, request: Fields) -> list[Fields]:
        messages = [self._message(request["topic"], fields) for fields in request["messages"]]
        match operation, request["queue"]:
            case "send_sync", None:
                return [self._receipt(self.native.send_sync(each)) for each in messages]
            case "send_sync", queue:
                return [self._receipt(self.native.send_orderly(each, queue)) for each in messages]
            case "send_async", None:
                pending = [self._send_async(each) for each in messages]
                return [self._receipt(each.result()) for each in pending]
            case "send_oneway", None:
                for each in messages:
                    self.native.send_oneway(each)
                return []
        raise NotImplementedError(operation)

    def _send_async(self, message: Any) -> Future[Any]:
        result: Future[Any] = Future()
        self.native.send_async(message, result.set_result, result.set_exception)
        return result

    @staticmethod
    def _message(topic: str, fields: Fields) -> Any:
        message = client.Message(topic)
        message.set_body(fields["body"])
        message.set_tags(fields["tag"])
        message.set_keys(fields["keys"])
        for name, value in fields["properties"].items():
            message.set_property(name, value)
        return message

    @staticmethod
    def _receipt(result: Any) -> Fields:
        if result.status != client.SendStatus.OK:
            raise RuntimeError(f"not stored: {result}")
        return {"id": result.msg_id, "offset": result.offset}


def delivery(message: Any, property_names: list[str]) -> Fields:
    """The wrapper cannot list a message's properties, so it is told their names."""
    properties = {name: message.get_property(name).decode() for name in property_names}
    return {
        "id": message.id,
        "body": message.body.decode(),
        "tag": message.tags.decode(),
        "keys": message.keys.decode(),
        "properties": {name: value for name, value in properties.items() if value},
        "queue": message.queue_id,
        "offset": message.queue_offset,
        "stored_at_ms": message.store_timestamp,
        "stored_bytes": message.store_size,
        "retries": message.reconsume_times,
    }


class PushConsumer:
    def __init__(self, request: Fields) -> None:
        self._received: list[Fields] = []
        self._failures, self._property_names = request["failures"], request["property_names"]
        model = MessageModel.BROADCASTING if request["broadcast"] else MessageModel.CLUSTERING
        self.native = client.PushConsumer(request["group"], request["orderly"], model)
        point_at_site(self.native, request)
        self.native.set_instance_name(request["name"])
        self.native.subscribe(request["topic"], None, request["tags"])
        # The wrapper's own callback cannot report a failure: it raises instead of returning.
        self.native._register_callback(self._consume)
        self.native.start()

    def _consume(self, _: object, message: Any) -> int:
        self._received.append(delivery(client.RecvMessage(message), self._property_names))
        return RECONSUME_LATER if len(self._received) <= self._failures else CONSUME_SUCCESS

    def call(self, operation: str, _: Fields) -> list[Fields]:
        if operation != "received":
            raise NotImplementedError(operation)
        return list(self._received)


class PullConsumer:
    def __init__(self, request: Fields) -> None:
        self._topic, self._property_names = request["topic"], request["property_names"]
        self.native = client.PullConsumer(request["group"])
        point_at_site(self.native, request)
        self.native.start()

    def call(self, operation: str, _: Fields) -> list[Fields]:
        if operation != "pull_all":
            raise NotImplementedError(operation)
        return [delivery(each, self._property_names) for each in self.native.pull(self._topic)]


Client = Producer | PushConsumer | PullConsumer


def handle(clients: dict[str, Client], request: Fields) -> object:
    name = request["name"]
    match request["operation"]:
        case "producer":
            clients[name] = Producer(request)
        case "push_consumer":
            clients[name] = PushConsumer(request)
        case "pull_consumer":
            clients[name] = PullConsumer(request)
        case "close":
            clients.pop(name).native.shutdown()
        case operation:
            return clients[name].call(operation, request)
    return None


def main() -> None:
    # The library prints to standard output, so that becomes part of the log.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    clients: dict[str, Client] = {}
    for line in sys.stdin:
        try:
            reply = {"result": handle(clients, json.loads(line))}
        except Exception as failure:
            reply = {"error": repr(failure)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
