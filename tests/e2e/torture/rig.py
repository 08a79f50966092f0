"""The servers of one pipeline, and the proxies through which it reaches them."""

from contextlib import ExitStack
from functools import cached_property

from harness.cluster import Cluster
from harness.distance import distant_port
from harness.kafka import Broker
from harness.ports import free_port
from harness.proxy import Proxy, is_kafka_commit
from harness.s3 import S3


class Rig(ExitStack):
    def __init__(self, features, round_trip_ms, has_cluster):
        super().__init__()
        self.features, self.round_trip_ms, self.has_cluster = features, round_trip_ms, has_cluster
        # By the name that their faults have: the proxies, and the servers that can crash and freeze.
        self.proxies, self.servers = {}, {}

    def add_proxy(self, name, port, is_commit=None):
        proxy = self.enter_context(Proxy(self.enter_context(distant_port(port, self.round_trip_ms)), is_commit))
        self.proxies.setdefault(name, []).append(proxy)
        return proxy

    def add_server(self, name, server, is_commit=None):
        """Starts it, and returns the proxy in front of it."""
        self.servers[name] = self.enter_context(server)
        return self.add_proxy(name, server.port, is_commit)

    @cached_property
    def kafka(self):
        kafka = Cluster() if self.has_cluster else Broker()
        for node in kafka.nodes.values() if self.has_cluster else [kafka]:
            behind = free_port()
            node.add_listener(behind, self.add_proxy("broker", behind, is_kafka_commit).port)
        if not self.has_cluster:
            self.servers["broker"] = kafka
        return self.enter_context(kafka)

    @cached_property
    def brokers(self):
        """As the pipeline is to reach them."""
        return self.kafka and ",".join(proxy.address for proxy in self.proxies["broker"])

    @cached_property
    def s3_proxy(self):
        self.s3 = S3()
        return self.add_server("object store", self.s3, lambda data: data.startswith(b"PUT "))
