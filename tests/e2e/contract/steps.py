"""What the tests of the contract share."""


def advance(running, target, changes=50):
    goal = target.progress() + changes
    running.wait_until(lambda: target.progress() > goal, "more changes in the sink")


def check_each_arrived(target, versions):
    """Once, where the sink stores the position or its reader can tell repeats by their ids, and otherwise at least
    once. Version 0 is the snapshot's."""
    arrived = [version for version in target.versions() if version != 0]
    assert sorted(arrived if target.stores_position or target.names_messages else set(arrived)) == sorted(versions)
    assert not (target.is_broker and target.disordered())
    assert target.wrong() == []
