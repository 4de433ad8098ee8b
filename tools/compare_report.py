"""What `./dev bench` makes of its runs: a Markdown table, JSON, and the bars of a chart."""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tools import chart
from tools.figures import Figure, Values
from tools.output import markdown_table, verdict
from tools.workloads import Workload

# By broker, then by workload: what each run measured.
Results = dict[str, dict[str, list[Values]]]


@dataclass(frozen=True)
class Row:
    workload: Workload
    figure: Figure
    # By broker.
    runs: dict[str, list[float]]
    # Of Ramjet's. No target is met at that price.
    errors: int

    def median(self, broker: str) -> float | None:
        return statistics.median(self.runs[broker]) if broker in self.runs else None

    def cell(self, broker: str) -> str:
        return self.figure.pattern.format(self.median(broker)) if broker in self.runs else ""

    @property
    def ratio(self) -> float | None:
        ours, theirs = self.median("ramjet"), self.median(self.workload.rival or "")
        return ours / theirs if ours is not None and theirs else None

    @property
    def met(self) -> bool | None:
        """None if there is no target, or if a broker that it speaks of did not run."""
        target = self.figure.target
        if target is None:
            return None
        value = self.ratio if target.is_relative else self.median("ramjet")
        return None if value is None else self.errors == 0 and target.holds(value)


def rows_of(workloads: Sequence[Workload], results: Results) -> Iterator[Row]:
    for workload in workloads:
        errors = errors_of(results.get("ramjet", {}).get(workload.name, []))
        for figure in workload.figures:
            runs = {
                broker: [values[figure.key] for values in by_workload[workload.name]]
                for broker, by_workload in results.items()
                if workload.name in by_workload
            }
            yield Row(workload, figure, runs, errors)


def errors_of(runs: Sequence[Values]) -> int:
    return sum(int(values.get("errors", 0)) for values in runs)


def ratio_text(ratio: float | None) -> str:
    if not ratio:
        return ""
    if 0.5 < ratio < 1:
        return f"{ratio:.2f}x"
    return f"{ratio:,.1f}x" if ratio >= 1 else f"1/{1 / ratio:,.1f}"


def to_markdown(rows: Sequence[Row], results: Results) -> str:
    headings = ["Work", "Figure", "Ramjet", "Rival", "Ratio", "Target", "Result"]
    table = []
    for row in rows:
        figure = row.figure
        table.append(
            [
                row.workload.title,
                figure.title,
                row.cell("ramjet"),
                row.cell(row.workload.rival or ""),
                ratio_text(row.ratio),
                figure.target.text if figure.target else "",
                verdict(row.met),
            ]
        )
    lines = [markdown_table(headings, table)]

    for broker, by_workload in results.items():
        for name, runs in by_workload.items():
            if errors := errors_of(runs):
                lines += ["", f"{broker} answered with {errors:,} errors in `{name}`."]
    return "\n".join(lines)


def to_json(rows: Sequence[Row], results: Results, brokers: Sequence[str]) -> str:
    def side(row: Row, broker: str) -> dict[str, object] | None:
        if broker not in row.runs:
            return None
        errors = errors_of(results[broker][row.workload.name])
        return {"median": row.median(broker), "runs": row.runs[broker], "errors": errors}

    figures = [
        {
            "workload": row.workload.name,
            "figure": row.figure.key,
            **{broker: side(row, broker) for broker in brokers},
            "ratio": row.ratio,
            "target": row.figure.target.text if row.figure.target else None,
            "met": row.met,
        }
        for row in rows
    ]
    return json.dumps({"figures": figures}, indent=2)


def bars_of(rows: Sequence[Row]) -> Iterator[chart.Bar]:
    for row in rows:
        if row.ratio and row.figure.target and row.figure.target.is_relative:
            times_better = row.ratio if row.figure.key == "per_second" else 1 / row.ratio
            yield chart.Bar(
                f"{row.workload.title}: {row.figure.title}", times_better, bool(row.met)
            )
