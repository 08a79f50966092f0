"""A folder includes only what lies above it. docs/architecture.md gives the reasons."""

import graphlib
import re
from pathlib import PurePosixPath

import pytest
from harness.program import ROOT

# A folder may include those before it. "connectors/*" is each connector, and they may not include each other.
LAYERS = [
    "include",
    "processor/base",
    "processor/model",
    "processor/stage",
    "statestore",
    "library",
    "formats",
    "connectors/kit",
    "connectors/*",
    "connectors",
    "sql",
    "cli",
]
# Each client library stays behind the one folder that wraps it.
CLIENTS = {
    "libpq": "connectors/postgres",
    "librdkafka": "connectors/kafka",
    "hiredis": "connectors/redis",
    "amqp.h": "connectors/rabbitmq",
    "rabbitmq-c": "connectors/rabbitmq",
    "proton": "connectors/activemq",
    "mysql.h": "connectors/mysql",
    "sqlite3": "connectors/sqlite",
    "arrow/": "connectors/iceberg",
    "parquet/": "connectors/iceberg",
    "rocksdb": "statestore",
    "curl": "formats",
}


def part_of(path):
    """The folder's layer, and its name, which differs for a connector."""
    parts = PurePosixPath(path).parts
    if parts[0] == "connectors" and len(parts) > 2 and parts[1] != "kit":
        return "connectors/*", "/".join(parts[:2])
    layer = next(layer for layer in LAYERS if path.startswith(layer + "/"))
    return layer, layer


def faults_of(sources):
    """`sources` has each file's text by its path."""
    faults, folders = [], {}
    for path, text in sources.items():
        layer, part = part_of(path)
        for header in re.findall(r'#include "(.*)"', text):
            header = "include/" + header if header.startswith("detoast/") else header
            its_layer, its_part = part_of(header)
            is_below = LAYERS.index(its_layer) > LAYERS.index(layer)
            is_other_connector = its_layer == "connectors/*" and its_part != part and layer != "sql"
            if is_below or is_other_connector:
                faults.append(f"{path} includes {header}")
            folder, its_folder = str(PurePosixPath(path).parent), str(PurePosixPath(header).parent)
            folders.setdefault(folder, set()).update({its_folder} - {folder})
        for header in re.findall(r"#include <(.*)>", text):
            if header == "any" or any(header.startswith(name) and part != home for name, home in CLIENTS.items()):
                faults.append(f"{path} includes {header}")
    try:
        graphlib.TopologicalSorter(folders).prepare()
    except graphlib.CycleError as error:
        faults.append("folders include each other: " + ", ".join(sorted(set(error.args[1]))))
    return faults


def read_sources():
    tops = {layer.split("/")[0] for layer in LAYERS}
    paths = [path for top in tops for path in (ROOT / top).rglob("*") if path.suffix in (".h", ".cpp")]
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths}


def test_no_include_goes_against_the_layers():
    sources = read_sources()
    assert len(sources) > 300 and faults_of(sources) == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("processor/model/x.h", '"processor/stage/stage.h"'),
        ("formats/json/x.h", '"connectors/kit/connector.h"'),
        ("connectors/kit/x.h", '"connectors/postgres/client/types.h"'),
        ("connectors/null/x.h", '"connectors/kafka/client/topics.h"'),
        ("cli/x.cpp", '"connectors/postgres/client/types.h"'),
        ("connectors/kit/x.h", "<libpq-fe.h>"),
    ],
)
def test_a_planted_include_is_found(path, header):
    assert faults_of({path: f"#include {header}"}) == [f"{path} includes {header[1:-1]}"]


def test_two_folders_that_include_each_other_are_found():
    sources = {"cli/a/x.h": '#include "cli/b/y.h"', "cli/b/y.h": '#include "cli/a/x.h"'}
    assert faults_of(sources) == ["folders include each other: cli/a, cli/b"]


def test_the_null_sink_is_one_folder_and_one_line():
    pattern = r"null://|NullSink|null_connector|\(null\)"
    mentions = {path: len(re.findall(pattern, text)) for path, text in read_sources().items()}
    outside = {path: count for path, count in mentions.items() if count and not path.startswith("connectors/null/")}
    assert outside == {"connectors/all.cpp": 1}
