"""The benchmarks' work: 20% inserts, 70% updates of a small column and 10% new values, on word-like text."""

import hashlib
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MARKER = "__debezium_unavailable_value"


@dataclass(frozen=True)
class Case:
    name: str
    value_bytes: int
    events: int
    # Postgres keeps a narrow row's values inline and sends them every time.
    withheld: bool = True


def word_text(rng: random.Random) -> str:
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 10))) for _ in range(5000)]
    return " ".join(rng.choices(words, weights=[1 / rank for rank in range(1, 5001)], k=1_000_000))


def events(case: Case) -> Iterator[tuple[int, str]]:
    """Yields each event's row and its envelope."""
    rng = random.Random(1)
    text = word_text(rng)
    starts: list[int] = []
    witnesses: list[str] = []
    for n in range(case.events):
        draw = rng.random()
        is_insert = draw < 0.2 or not starts
        if is_insert:
            starts.append(0)
            witnesses.append("")
        row = len(starts) - 1 if is_insert else rng.randrange(len(starts))
        is_new = is_insert or draw < 0.3
        if is_new:
            starts[row] = rng.randrange(len(text) - case.value_bytes)
        body = text[starts[row] : starts[row] + case.value_bytes] if is_new or not case.withheld else MARKER
        if is_new:
            witnesses[row] = hashlib.md5(body.encode()).hexdigest()
        us, lsn = 1_800_000_000_000_000 + n * 100, 100_000_000 + n * 200
        yield (
            row,
            (
                '{"before":null,'
                f'"after":{{"id":{row},"views":{n},"witness":"{witnesses[row]}","body":"{body}"}},'
                f'"source":{{"version":"3.7.1.Final","connector":"postgresql","name":"bench","ts_ms":{us // 1000},'
                f'"snapshot":"false","db":"bench","sequence":"[null,\\"{lsn}\\"]","ts_us":{us},"ts_ns":{us}000,'
                f'"schema":"public","table":"docs","txId":{1000 + n},"lsn":{lsn},"xmin":null,"origin":null,'
                f'"origin_lsn":null}},"transaction":null,"op":"{"c" if is_insert else "u"}",'
                f'"ts_ms":{us // 1000},"ts_us":{us},"ts_ns":{us}000}}'
            ),
        )


def is_exact(envelope: dict[str, Any]) -> bool:
    """True if the row's large value matches its witness, which is its md5."""
    row = envelope["after"]
    return bool(hashlib.md5(row["body"].encode()).hexdigest() == row["witness"])
