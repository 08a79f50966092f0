"""The faults of the servers and of the network. Each returns once it has proof that it fired."""

import time
from functools import partial

from harness.cluster import GROUPS, TRANSACTIONS
from harness.frozen import frozen_server

from torture.faults import SILENCE_S, ProcessFaults


def total(proxies, counter):
    return sum(getattr(proxy, counter) for proxy in proxies)


class AllFaults(ProcessFaults):
    def deck(self):
        pipeline, rig, deck = self.pipeline, self.pipeline.rig, super().deck()
        # In every other round Debezium is left alone, so that it sends nothing twice.
        hurts_source = not pipeline.is_relay or self.rng.random() < 0.5
        for name, proxies in rig.proxies.items():
            if name == "source" and pipeline.is_relay:
                continue
            if name != "registry":
                deck[f"{name} cut"] = (partial(self.cut, proxies), 3)
                deck[f"{name} hangs, and new connections work"] = (partial(self.hang, proxies), 1)
            deck[f"{name} stalled"] = (partial(self.stall, name, proxies), 1)
            if proxies[0].is_commit and not (name == "broker" and self.sink.is_table):
                deck[f"{name}: a commit's answer lost"] = (partial(self.lose_answer, proxies), 4)
        for name in rig.servers if hurts_source else rig.servers.keys() - {"source"}:
            deck[f"{name} crashed"] = (partial(self.crash, name), 1)
            deck[f"{name} frozen"] = (partial(self.freeze_server, name), 1)
        if sinks := [name for name in ("sink", "broker", "catalog") if name in rig.proxies]:
            deck["migrations while the sink is away"] = (partial(self.migrate_in_outage, rig.proxies[sinks[0]]), 2)
        if hurts_source:
            deck["log reader's session ended"] = (lambda: self.wait(pipeline.source.drop_reader, "a reader"), 2)
        if pipeline.is_relay and hurts_source:
            deck["Connect crashed"] = (self.crash_connect, 1)
        if not pipeline.is_relay and pipeline.source.can_fail_over:
            deck["source failed over"] = (self.fail_over, 1)
        if rig.has_cluster:
            deck["partition's leader killed"] = (lambda: self.lose_leader(self.sink.topic), 1)
            deck["transaction coordinator killed"] = (partial(self.lose_leader, TRANSACTIONS), 1)
            deck["rolling restart"] = (self.roll, 1)
            if pipeline.is_relay:
                deck["group coordinator killed"] = (partial(self.lose_leader, GROUPS), 1)
        return deck

    def wait_for_more(self, proxies, counter, before, what):
        self.wait(lambda: total(proxies, counter) > before, what)

    def cut(self, proxies):
        self.wait(lambda: sum(proxy.cut() for proxy in proxies), "a connection")

    def hang(self, proxies):
        """The pipeline must notice by itself, since neither end is told."""
        held = total(proxies, "held")

        def is_hit():
            for proxy in proxies:
                proxy.lose_connections()
            time.sleep(0.2)
            return total(proxies, "held") > held

        self.wait(is_hit, "data to be lost")
        self.recover()
        for proxy in proxies:
            proxy.forget_lost_connections()

    def hold_up(self, proxies, meanwhile):
        held = total(proxies, "held")
        for proxy in proxies:
            proxy.flows.clear()
        try:
            meanwhile()
            self.wait_for_more(proxies, "held", held, "data to be held up")
        finally:
            for proxy in proxies:
                proxy.flows.set()

    def stall(self, name, proxies):
        def meanwhile():
            # Only a start or a new schema needs the registry.
            if name == "registry":
                self.service.kill()
                self.service.start()
            time.sleep(SILENCE_S)

        self.hold_up(proxies, meanwhile)

    def migrate_in_outage(self, proxies):
        self.hold_up(proxies, self.run_migrations)
        for proxy in proxies:
            proxy.cut()

    def lose_answer(self, proxies):
        for proxy in proxies:
            proxy.loses_answer.set()
        self.wait(lambda: not all(proxy.loses_answer.is_set() for proxy in proxies), "a commit")
        for proxy in proxies:
            proxy.loses_answer.clear()

    def crash(self, name):
        server, proxies = self.pipeline.rig.servers[name], self.pipeline.rig.proxies[name]
        ended = total(proxies, "ended")
        with self.history.without_ddl():
            server.kill()
        if not (name == "source" and self.pipeline.is_relay):
            self.wait_for_more(proxies, "ended", ended, "a connection to fail")
        server.start()

    def freeze_server(self, name):
        with frozen_server(self.pipeline.rig.servers[name]):
            time.sleep(SILENCE_S)

    def crash_connect(self):
        self.pipeline.connect.kill()
        self.pipeline.connect.start()
        self.pipeline.connector.start()

    def fail_over(self):
        with self.history.without_ddl():
            self.pipeline.source.fail_over(self.wait)

    def lose_leader(self, topic):
        """The pipeline must go on while the broker is still dead."""
        cluster = self.pipeline.rig.kafka
        self.wait(cluster.is_in_sync, "all replicas")
        node = cluster.leader(topic)
        node.kill()
        self.wait(lambda: cluster.leader(topic) is not node, "another leader")
        self.recover()
        node.start()

    def roll(self):
        cluster = self.pipeline.rig.kafka
        for node in cluster.nodes.values():
            self.wait(cluster.is_in_sync, "all replicas")
            node.stop()
            node.start()
