"""The comparison's tables and chart."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.workload import Case

MARKERS = "Debezium, markers left in"
CAPTURE = "**`capture`**"
STREAMS = "Kafka Streams"
RELAY = "**`relay`**"


@dataclass
class Result:
    per_cpu_second: float
    per_second: float
    peak_mib: float
    wal_bytes: int = 0
    queries: int = 0
    state_bytes: int = 0
    changelog_bytes: int = 0
    wrong: int | None = None


Results = dict[str, dict[str, Result]]


def print_head(case: Case) -> None:
    print(
        f"\n| {case.name}, {case.events:,} events | Per CPU-second | Per second | Peak MiB "
        "| WAL MiB | Queries | State MiB | Changelog MiB | Wrong |"
    )
    print("|---" * 9 + "|", flush=True)


def print_result(title: str, result: Result) -> None:
    sizes = [
        f"{size / 2**20:,.0f}" if size else ""
        for size in (result.wal_bytes, result.state_bytes, result.changelog_bytes)
    ]
    rates = [f"{float(f'{rate:.3g}'):,.0f}" for rate in (result.per_cpu_second, result.per_second)]
    wrong = "" if result.wrong is None else f"{result.wrong:,}"
    cells = [title, *rates, f"{result.peak_mib:,.0f}", sizes[0], f"{result.queries:,}", *sizes[1:], wrong]
    print("| " + " | ".join(cells) + " |", flush=True)


def fills(title: str) -> bool:
    return title != MARKERS and not title.startswith("Limit")


def print_ratios(results: Results) -> None:
    print("\n| Against the best that fills values, per CPU-second and per second | " + " | ".join(results) + " |")
    print("|---" * (1 + len(results)) + "|")
    for ours, prefix in ((RELAY, STREAMS), (CAPTURE, "Debezium")):
        cells = []
        for case in results.values():
            rivals = [result for title, result in case.items() if title.startswith(prefix) and fills(title)]
            by_cpu = case[ours].per_cpu_second / max(rival.per_cpu_second for rival in rivals)
            cells.append(f"{by_cpu:.1f}×, {case[ours].per_second / max(rival.per_second for rival in rivals):.1f}×")
        print(f"| {ours.strip('*')} | " + " | ".join(cells) + " |")


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for axes, (name, case) in zip(
        figure.subplots(1, len(results), sharey=True, squeeze=False)[0], results.items(), strict=True
    ):
        titles = [title for title in reversed(case) if fills(title)]
        colours = ["#0b6e4f" if title in (CAPTURE, RELAY) else "#9aa0a6" for title in titles]
        labels = [title.replace("`", "").strip("*") for title in titles]
        axes.bar_label(
            axes.barh(labels, [case[title].per_cpu_second / 1000 for title in titles], color=colours),
            fmt="%.1f",
            padding=2,
        )
        axes.set(title=name, xticks=[])
        axes.margins(x=0.2)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Thousands of events per CPU-second", fontsize="medium")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "detoast"}):
        figure.savefig(path, metadata={"Date": None})
