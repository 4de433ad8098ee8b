"""A server's HTTP port, and the Prometheus text that it gives."""

import re
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection

from tools.process import PATIENCE_SECONDS, ServerError

_LABEL = r'(\w+)="((?:[^"\\]|\\.)*)"'
_SAMPLE = re.compile(rf"(?P<name>\w+)(?:{{(?P<labels>(?:{_LABEL},?)*)}})? (?P<value>\S+)")


def get(port: int, path: str) -> tuple[int, str]:
    """Returns the status and the body."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


@dataclass(frozen=True)
class Sample:
    name: str
    labels: dict[str, str]
    value: float


def _sample(line: str) -> Sample:
    parts = _SAMPLE.fullmatch(line)
    if not parts:
        raise ServerError(f"/metrics has the line {line!r}")
    labels = {
        name: re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)
        for name, text in re.findall(_LABEL, parts["labels"] or "")
    }
    return Sample(parts["name"], labels, float(parts["value"]))


class Scrape:
    def __init__(self, port: int) -> None:
        status, self.text = get(port, "/metrics")
        if status != 200:
            raise ServerError(f"/metrics gave status {status}: {self.text}")
        lines = self.text.rstrip("\n").split("\n")
        self.samples = [_sample(line) for line in lines if not line.startswith("#")]
        self.types = dict(re.findall(r"^# TYPE (\w+) (\w+)$", self.text, re.MULTILINE))

    def __repr__(self) -> str:
        return self.text

    def select(self, name: str, **labels: str) -> list[Sample]:
        return [
            each
            for each in self.samples
            if each.name == name and labels.items() <= each.labels.items()
        ]

    def total(self, name: str, **labels: str) -> float | None:
        """None if there is no such series."""
        selected = self.select(name, **labels)
        return sum(each.value for each in selected) if selected else None
