"""What a benchmark reports, and the targets that it holds those figures to."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# By the key of their Figure. "errors" counts what the broker refused, lost or released early.
Values = dict[str, float]


@dataclass(frozen=True)
class Target:
    text: str
    # Is given Ramjet's value divided by its rival's, or else Ramjet's value itself.
    holds: Callable[[float], bool]
    is_relative: bool = True


def times_at_least(factor: float) -> Target:
    return Target(f"at least {factor}x", lambda ratio: ratio >= factor)


def fraction_at_most(denominator: int) -> Target:
    return Target(f"at most 1/{denominator}", lambda ratio: ratio * denominator <= 1)


def under(limit: float, unit: str) -> Target:
    return Target(f"under {limit:,g}{unit}", lambda value: value < limit, is_relative=False)


def at_most(limit: float, unit: str) -> Target:
    return Target(f"at most {limit:g}{unit}", lambda value: value <= limit, is_relative=False)


def at_least(limit: float, unit: str) -> Target:
    return Target(f"at least {limit:g}{unit}", lambda value: value >= limit, is_relative=False)


NONE = Target("none", lambda count: count == 0, is_relative=False)


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    # For str.format.
    pattern: str
    target: Target | None = None


def ratio(key: str, title: str, target: Target | None = None) -> Figure:
    return Figure(key, title, "{:.2f}x", target)


def time_taken(key: str, title: str, target: Target | None = None) -> Figure:
    return Figure(key, title, "{:,.0f} ms", target)


def peak_memory(limit_mib: int) -> Figure:
    return Figure("memory_mib", "peak memory of its own", "{:,.0f} MiB", under(limit_mib, " MiB"))


FAILED_SENDS = Figure("errors", "failed sends", "{:,.0f}", NONE)


def medians(runs: Sequence[Values]) -> Values:
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def summary(figures: Sequence[Figure], values: Values) -> str:
    return ", ".join(figure.pattern.format(values[figure.key]) for figure in figures)
