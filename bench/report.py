"""The comparison's tables and chart."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.workload import Case

MARKERS = "Debezium, markers left in"
CAPTURE = "**`capture`**"
STREAMS = "Kafka Streams"
RELAY = "**`relay`**"
NEAR_MS, FAR_MS = 2, 20


@dataclass
class Result:
    per_cpu_second: float
    per_second: float
    peak_mib: float
    start_s: float
    wal_bytes: int = 0
    queries: int = 0
    state_bytes: int = 0
    changelog_bytes: int = 0
    wrong: int | None = None


# By the program's title and the round trip in ms.
CaseResults = dict[tuple[str, int], Result]
Results = dict[str, CaseResults]


def print_head(case: Case) -> None:
    print(
        f"\n| {case.name}, {case.events:,} events | Round trip | Per CPU-second | Per second | Start, s | Peak MiB "
        "| WAL MiB | Queries | State MiB | Changelog MiB | Wrong |"
    )
    print("|---" * 11 + "|", flush=True)


def print_result(title: str, round_trip_ms: int, result: Result) -> None:
    sizes = [
        f"{size / 2**20:,.0f}" if size else ""
        for size in (result.wal_bytes, result.state_bytes, result.changelog_bytes)
    ]
    rates = [f"{float(f'{rate:.3g}'):,.0f}" for rate in (result.per_cpu_second, result.per_second)]
    wrong = "" if result.wrong is None else f"{result.wrong:,}"
    cells = [
        title,
        f"{round_trip_ms} ms" if round_trip_ms else "",
        *rates,
        f"{result.start_s:.1f}" if result.start_s else "",
        f"{result.peak_mib:,.0f}",
        sizes[0],
        f"{result.queries:,}",
        *sizes[1:],
        wrong,
    ]
    print("| " + " | ".join(cells) + " |", flush=True)


def fills(title: str) -> bool:
    return title != MARKERS and not title.startswith("Limit")


def against_best(case: CaseResults, ours: str, round_trip_ms: int, rate: Callable[[Result], float]) -> float:
    """As a multiple of the best alternative that fills values."""
    prefix = STREAMS if ours == RELAY else "Debezium"
    rivals = [
        its for (title, ms), its in case.items() if ms == round_trip_ms and title.startswith(prefix) and fills(title)
    ]
    return rate(case[ours, round_trip_ms]) / max(map(rate, rivals))


def print_ratios(results: Results) -> None:
    def row(title: str, ratios: Iterable[float]) -> None:
        print(f"| {title} | " + " | ".join(f"{ratio:.2f}×" for ratio in ratios) + " |")

    print("\n| detoast's rate, as a multiple | " + " | ".join(results) + " |")
    print("|---" * (1 + len(results)) + "|")
    for ours in (CAPTURE, RELAY):
        name, cases = ours.strip("*"), results.values()
        for what, ms, rate in [
            ("per CPU-second", 0, attrgetter("per_cpu_second")),
            ("per second", 0, attrgetter("per_second")),
            (f"per second at {FAR_MS} ms", FAR_MS, attrgetter("per_second")),
        ]:
            row(f"{name} {what}, against the alternative", (against_best(case, ours, ms, rate) for case in cases))
        for ms in (NEAR_MS, FAR_MS):
            ratios = (case[ours, ms].per_second / case[ours, 0].per_second for case in cases)
            row(f"{name} per second at {ms} ms, against itself on loopback", ratios)


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for axes, (name, case) in zip(
        figure.subplots(1, len(results), sharey=True, squeeze=False)[0], results.items(), strict=True
    ):
        titles = [title for title, round_trip_ms in reversed(case) if fills(title) and not round_trip_ms]
        colours = ["#0b6e4f" if title in (CAPTURE, RELAY) else "#9aa0a6" for title in titles]
        labels = [title.replace("`", "").strip("*") for title in titles]
        axes.bar_label(
            axes.barh(labels, [case[title, 0].per_cpu_second / 1000 for title in titles], color=colours),
            fmt="%.1f",
            padding=2,
        )
        axes.set(title=name, xticks=[])
        axes.margins(x=0.2)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Thousands of events per CPU-second", fontsize="medium")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "detoast"}):
        figure.savefig(path, metadata={"Date": None})
