"""Which folder may include which."""

import re
from collections.abc import Iterator
from pathlib import Path

from tools.workspace import ROOT

FOUNDATIONS = {
    f"broker/{name}"
    for name in ("append", "catalog", "filter", "members", "offsets", "role", "traffic")
}
CAPABILITIES = {
    f"broker/{name}"
    for name in (
        "access",
        "consume",
        "pop",
        "produce",
        "query",
        "registration",
        "reply",
        "replication",
        "retention",
        "schedule",
        "transaction",
    )
}
OVERSEERS = {"broker/admin", "broker/console", "broker/metrics"}
RECORD_CODEC = {
    f"protocol/{name}.h"
    for name in ("byte_finder", "byte_reader", "codes", "names", "properties", "record", "tags")
}

# A part may include itself, the parts and single headers that it points to, and whatever those
# parts may include. The part "broker" is the files directly in that folder.
ARROWS: dict[str, set[str]] = {
    "runtime": set(),
    "protocol": {"runtime"},
    "store": {"runtime", *RECORD_CODEC},
    "nameserver": {"protocol"},
    **{part: {"protocol", "store", "broker/options.h", *FOUNDATIONS} for part in FOUNDATIONS},
    **dict.fromkeys(CAPABILITIES, FOUNDATIONS),
    "broker/migration": CAPABILITIES,
    "broker/survey": CAPABILITIES,
    **{part: {"broker/survey"} for part in OVERSEERS},
    "broker": {"broker/migration", *OVERSEERS},
    "config": {"broker", "nameserver"},
    "bench": {"protocol"},
    "cli": {"bench", "config"},
    "tests": {"cli"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*(?P<opening>["<])(?P<header>[^">]+)')


def part_of(file: Path) -> str:
    folders = file.parent.parts
    return "/".join(folders[:2] if folders[:1] == ("broker",) else folders[:1])


def reachable_from(part: str) -> set[str]:
    reached: set[str] = set()
    pending = {part}
    while pending:
        reached |= pending
        pending = {target for each in pending for target in ARROWS.get(each, ())} - reached
    return reached


def faults(file: Path) -> Iterator[str]:
    part = part_of(file)
    if part not in ARROWS:
        yield f"{file}: its folder has no arrows in tools/lint/includes.py"
        return
    allowed = reachable_from(part)
    for number, line in enumerate((ROOT / file).read_text().splitlines(), start=1):
        if not (include := INCLUDE.match(line)):
            continue
        header = Path(include["header"])
        if ".." in header.parts or not (ROOT / header).is_file():
            if include["opening"] == '"':
                yield f"{file}:{number}: {header} is not a path from the repository's root"
        elif allowed.isdisjoint({part_of(header), str(header)}):
            yield f"{file}:{number}: {part}/ may not include {header}"


def check(files: list[Path]) -> bool:
    found = [fault for file in files for fault in faults(file)]
    for fault in found:
        print(fault)
    return not found
