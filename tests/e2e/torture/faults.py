"""The faults. Each returns once it has fired, and its cause is gone."""

import shutil
import signal
import time
from functools import partial

from harness.program import wait_until

from torture.pipelines import ThroughRelay
from torture.service import DAMAGE, FULL_DISK, OLD_STATE, OUTAGE

# Longer than the source's timeout, and than Kafka's for sessions and transactions.
SILENCE_S = 4.5


class Faults:
    def __init__(self, pipeline, db, services, rng):
        self.pipeline, self.db, self.services, self.rng = pipeline, db, services, rng
        self.service = services[0]

    def all(self):
        """By name, each with how many times it is in a deck."""
        pipeline, is_relay = self.pipeline, isinstance(self.pipeline, ThroughRelay)
        steps = ["before-sink", "before-state", "after-state"] + ["after-ack"] * (not is_relay)
        faults = {f"kill -9 {step}": (partial(self.order, step), 4) for step in steps} | {
            "kill -9 at random": (self.kill, 6),
            "power loss": (partial(self.order, "power-loss"), 4),
            "full disk": (partial(self.order, "full-disk", FULL_DISK), 2),
            "freeze": (self.freeze, 1),
            "dropped walsender": (self.drop_walsender, 2),
            "state deleted": (self.delete_state, 2),
            "state from an old copy": (self.restore_state, 2),
            "flipped byte": (self.flip_byte, 3),
        }
        faults |= {f"{name} crashed": (partial(self.crash, name), 1) for name in pipeline.servers}
        for proxy, name in ((None if is_relay else pipeline.source_proxy, "source"), (pipeline.sink_proxy, "sink")):
            if proxy:
                faults[f"{name} cut"] = (partial(self.cut, proxy), 3)
                faults[f"{name} stalled"] = (partial(self.stall, proxy), 1)
        if pipeline.sink_proxy:
            faults["commit's answer lost"] = (self.lose_answer, 4)
        return faults

    def fire(self, name):
        self.service = self.rng.choice(self.services)
        for service in self.services:
            service.excuses.add(OUTAGE)
        self.all()[name][0]()

    def wait(self, condition, what):
        def check():
            for service in self.services:
                service.supervise()
            return condition()

        wait_until(check, what, 180)

    def recover(self):
        """Waits until changes flow again."""
        for _ in range(2):
            before = self.pipeline.progress()
            self.wait(lambda before=before: self.pipeline.progress() > before and self.are_all_at_work(), "progress")
        for service in self.services:
            service.has_recovered()

    def are_all_at_work(self):
        return all("following" in service.log() or "relaying" in service.log() for service in self.services)

    def kill(self):
        """Half of the time it also kills the start that follows."""
        self.service.kill()
        if self.rng.random() < 0.5:
            self.service.start()
            time.sleep(self.rng.uniform(0, 0.3))
            self.service.kill()

    def order(self, line, excuse=None):
        self.service.excuses.add(excuse or OUTAGE)
        while True:
            self.service.order(line)
            wait_until(self.service.has_ended, line, 180)
            if excuse in self.service.log() if excuse else self.service.process.child.returncode == -signal.SIGKILL:
                return
            # Something else came first, such as damage from earlier.
            self.recover()
            self.service.excuses |= {excuse or OUTAGE, OUTAGE}

    def freeze(self):
        self.service.signal(signal.SIGSTOP)
        time.sleep(SILENCE_S)
        self.service.signal(signal.SIGCONT)

    def drop_walsender(self):
        drop = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE active"
        self.wait(lambda: self.db.value(drop), "a walsender")

    def crash(self, name):
        self.pipeline.servers[name].kill()
        self.pipeline.servers[name].start()
        if name == "Connect":
            self.pipeline.connector.start()

    def cut(self, proxy):
        self.wait(proxy.cut, "a connection")

    def stall(self, proxy):
        proxy.flows.clear()
        time.sleep(SILENCE_S)
        proxy.flows.set()

    def lose_answer(self):
        self.pipeline.sink_proxy.loses_answer.set()
        self.wait(lambda: not self.pipeline.sink_proxy.loses_answer.is_set(), "a commit")

    def delete_state(self):
        self.service.kill()
        shutil.rmtree(self.service.state)

    def restore_state(self):
        state, copy = self.service.state, self.service.folder / "copy"
        self.service.kill()
        shutil.copytree(state, copy)
        self.recover()
        self.delete_state()
        copy.rename(state)
        self.service.excuses |= {OLD_STATE, OUTAGE}

    def flip_byte(self):
        self.service.kill()
        files = sorted(path for path in self.service.state.glob("db*/*") if path.stat().st_size > 0)
        path = self.rng.choice([path for path in files if not path.name.startswith(("OPTIONS", "IDENTITY"))])
        data = bytearray(path.read_bytes())
        data[self.rng.randrange(len(data))] ^= 1 << self.rng.randrange(8)
        path.write_bytes(data)
        self.service.excuses |= {DAMAGE, OLD_STATE}
