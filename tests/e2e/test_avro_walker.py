"""Random schemas and values, written and read by fastavro.

Each column's nulls count as markers. So the second event of a row can come out right only if the walker has found where
every value of the first begins and ends.
"""

import itertools
import json
import os
import random

from harness.avro import encode, envelope_schema, prefix
from harness.events import after, envelope, flags
from harness.kafka import Message

SCALARS = {
    "boolean": lambda rng: rng.random() < 0.5,
    "int": lambda rng: rng.choice([0, -1, 63, 64, 2**31 - 1, -(2**31)]),
    "long": lambda rng: rng.choice([rng.getrandbits(rng.randrange(64)), -(2**63), 2**63 - 1]),
    "float": lambda rng: rng.choice([0.5, -3.0, float("inf")]),
    "double": lambda rng: rng.gauss(0, 1e100),
    "bytes": lambda rng: rng.randbytes(rng.choice([1, 63, 64, 300])),
    "string": lambda rng: 'é水\0"' * rng.choice([1, 10, 2000]),
}
COLUMNS = [f"c{n}" for n in range(8)]


class Types:
    """Makes types, each with a function for its values."""

    def __init__(self, rng):
        self.rng, self.numbers, self.named = rng, itertools.count(), []

    def any(
        self, depth, kinds=("scalar", "scalar", "null", "enum", "fixed", "array", "map", "record", "union", "named")
    ):
        rng, name = self.rng, f"n.T{next(self.numbers)}"
        kind = rng.choice(kinds) if depth < 4 else "scalar"
        if kind == "named" and self.named:
            return rng.choice(self.named)
        if kind in ("array", "map"):
            inner, make = self.any(depth + 1)
            sizes = [0, 1, 3, 70 if depth > 2 else 2] if depth else [1, 3]
            if kind == "array":
                return {"type": "array", "items": inner}, lambda: [make() for _ in range(rng.choice(sizes))]
            return {"type": "map", "values": inner}, lambda: {f"k{n}": make() for n in range(rng.choice(sizes))}
        if kind == "union":
            branches = rng.sample(["null", "boolean", "long", "string", "bytes"], rng.randint(1, 5))
            return branches, lambda: SCALARS.get(rng.choice(branches), lambda _: None)(rng)
        if kind in ("enum", "fixed", "record"):
            schema, make = self.define(kind, depth)
            self.named.append((name, make))
            return {"type": kind, "name": name, **schema}, make
        if kind == "null":
            return "null", lambda: None
        scalar = rng.choice(list(SCALARS))
        return rng.choice([scalar, {"type": scalar}]), lambda: SCALARS[scalar](rng)

    def define(self, kind, depth):
        rng = self.rng
        if kind == "enum":
            symbols = [f"s{n}" for n in range(rng.choice([1, 100]))]
            return {"symbols": symbols}, lambda: rng.choice(symbols)
        if kind == "fixed":
            size = rng.choice([0, 2, 16] if depth else [2, 16])
            return {"size": size}, lambda: rng.randbytes(size)
        fields = {f"f{n}": self.any(depth + 1) for n in range(rng.randrange(4))} | (
            {} if depth else {"last": ("long", lambda: 70)}
        )
        schema = [{"name": name, "type": type_} for name, (type_, _) in fields.items()]
        return {"fields": schema}, lambda: {name: make() for name, (_, make) in fields.items()}


def test_random_values_are_found_and_put_back(relay, registry):
    seed = int(os.environ.get("SEED", 20261225))
    print(f"SEED={seed}")
    rng, messages, wanted = random.Random(seed), [], []
    for table in range(150):
        types = Types(rng)
        columns = {name: types.any(0, ("scalar", "enum", "fixed", "array", "map", "record")) for name in COLUMNS}
        schema = envelope_schema({name: rng.sample(["null", type_], 2) for name, (type_, _) in columns.items()})
        start = prefix(registry.add(json.dumps(schema)))
        for key in range(3):
            row = {name: make() for name, (_, make) in columns.items()}
            holes = {name: None for name in COLUMNS if rng.random() < 0.6}
            for op, sent in (("c", row), ("u", row | holes)):
                event = envelope(op, sent, f"t{table}")
                messages.append(Message(b"%d" % key, start + encode(schema, event)))
                wanted.append(start + encode(schema, event | {"after": row}))
    relay.broker.create(relay.topic)
    relay.send(*messages)
    assert relay.run(*registry.options, "--null-is-unchanged", ",".join(COLUMNS)).summary[1] > 2000
    assert [m.value for m in relay.read()] == wanted


def test_blocks_may_be_many_and_give_their_size(relay, registry):
    columns = {"id": "int", "body": {"type": "array", "items": "long"}}

    def event(op, blocks):
        made = registry.message(op, {"id": 1, "body": [424242]}, columns)
        bodies = [b"".join(encode("long", n) for n in block) for block in blocks]
        laid_out = b"".join(
            encode("long", -len(block)) + encode("bytes", body) for block, body in zip(blocks, bodies, strict=True)
        )
        made.value = made.value.replace(encode(columns["body"], [424242]), laid_out + b"\0")
        return made

    relay.broker.create(relay.topic)
    relay.send(event("c", [range(300), range(300, 900)]), event("u", [b"__debezium_", b"unavailable_value"]))
    relay.run(*registry.options)
    lines = [registry.line(m) for m in relay.read()]
    assert [(after(line)["body"], flags(line)) for line in lines] == [(list(range(900)), {})] * 2
