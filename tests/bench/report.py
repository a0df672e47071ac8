"""Figures, their targets, and the Markdown tables that show them."""
import operator
from collections import namedtuple
from statistics import median

Row = namedtuple("Row", "figure median spread target verdict")
Target = namedtuple("Target", "words holds bound")


class Skipped(Exception):
    """Something is not installed. The message says how to get it."""


def at_least(bound):
    return Target("at least", operator.ge, bound)


def at_most(bound):
    return Target("at most", operator.le, bound)


def under(bound):
    return Target("under", operator.lt, bound)


def number(value):
    """Three significant digits, because the rest is noise."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def figure(name, samples, unit="", target=None):
    suffix = unit if unit in ("", "x") else f" {unit}"
    middle = median(samples)
    spread = f"{number(min(samples))} to {number(max(samples))}" if len(samples) > 1 else ""
    if target is None:
        return Row(name, number(middle) + suffix, spread, "", "")
    return Row(name, number(middle) + suffix, spread, f"{target.words} {target.bound:,}{suffix}",
               "met" if target.holds(middle, target.bound) else "MISSED")


def rate(name, events, seconds, target=None):
    return figure(name, [events / run for run in seconds], "events/s", target)


def ratio(name, numerators, denominators, target=None):
    """Divides round by round, so that a slow spell of the machine touches both sides."""
    return figure(name, [a / b for a, b in zip(numerators, denominators)], "x", target)


def skipped(name, reason):
    return Row(name, "", "", "", f"skipped: {reason}")


def print_table(title, rows):
    print(f"\n## {title}\n\n| Figure | Median | Range | Target | |\n|---|--:|--:|---|---|")
    for row in rows:
        print("|" + "|".join(f" {cell} " if cell else " " for cell in row) + "|", flush=True)
