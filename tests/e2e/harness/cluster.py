"""Three Kafka brokers that replicate every topic. Each is one of the three controllers too."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from confluent_kafka import KafkaException

from harness.kafka import Broker
from harness.program import wait_until

REPLICATED = [
    "default.replication.factor=3",
    "min.insync.replicas=2",
    "offsets.topic.replication.factor=3",
    "transaction.state.log.replication.factor=3",
    "transaction.state.log.min.isr=2",
    # A dead broker is noticed in seconds.
    "broker.heartbeat.interval.ms=500",
    "broker.session.timeout.ms=4000",
    "replica.fetch.backoff.ms=200",
]
TRANSACTIONS, GROUPS = "__transaction_state", "__consumer_offsets"


class Node(Broker):
    def start(self):
        self.launch(*self.settings)


class Cluster(Broker):
    """A client uses it as it uses one broker."""

    replication = 3

    def __init__(self):
        super().__init__()
        self.nodes = {number: Node(*REPLICATED, f"node.id={number}") for number in (1, 2, 3)}
        voters = ",".join(f"{number}@127.0.0.1:{node.controller_port}" for number, node in self.nodes.items())
        for node in self.nodes.values():
            node.settings.append(f"controller.quorum.voters={voters}")
        self.address = self.client["bootstrap.servers"] = ",".join(node.address for node in self.nodes.values())

    def start(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(Node.start, self.nodes.values()))
        self.connect_admin()

    def __exit__(self, *_):
        for node in self.nodes.values():
            node.__exit__()
        super().__exit__()

    def places(self):
        """The partitions of each topic; nothing while no broker answers."""
        with suppress(KafkaException):
            return {name: topic.partitions for name, topic in self.admin.list_topics(timeout=5).topics.items()}
        return {}

    def leader(self, topic):
        """The node that leads its first partition. Kafka's own topics have one, whose leader is the coordinator."""
        return wait_until(
            lambda: (first := self.places().get(topic, {}).get(0)) and self.nodes.get(first.leader), topic
        )

    def is_in_sync(self):
        places = self.places()
        return places and all(len(each.isrs) == 3 for topic in places.values() for each in topic.values())
