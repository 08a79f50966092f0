"""Shares the tests among pytest-xdist's workers.

Each worker starts its own servers and runs one test at a time, so a test may restart one or list all that it holds.
The tests of a server that is costly to start go to one worker, as a group. The others fill the gaps.
"""

import pytest

# A test joins the group of the first of these fixtures that it uses.
COSTLY = ["registry", "connect", "secure", "hosted", "relay", "broker", "mysql_server", "mysql84_server"]
COSTLY += ["activemq_server", "rabbit_server", "mysql_binlog", "mariadb_binlog", "catalog"]
# Parameters that stand for a fixture.
CHOICES = {("sink", "my"): "mysql_server", ("form", "avro"): "registry"}
CHOICES |= {("source", name): name for name in ("mysql_server", "mysql84_server")}
CHOICES |= {("flavour", name): f"{name}_binlog" for name in ("mysql", "mariadb")}


def fixtures_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    chosen = [fixture for (name, value), fixture in CHOICES.items() if parameters.get(name) == value]
    if "target" in item.fixturenames:
        chosen.append(parameters["target_type"].lives_on)
    return {*item.fixturenames, *chosen}


def arrange(items):
    """Puts the long work first, so that the workers end together."""
    ranks = {}
    for item in items:
        group = next((name for name in COSTLY if name in fixtures_of(item)), None)
        if group:
            item.add_marker(pytest.mark.xdist_group(group))
        ranks[item] = COSTLY.index(group) if group else len(COSTLY) + (not item.get_closest_marker("slow"))
    items.sort(key=ranks.get)
