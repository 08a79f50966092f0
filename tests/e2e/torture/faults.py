"""What all faults share, and those of the process and its state. Each returns once it has proof that it fired."""

import shutil
import signal
import time
from functools import partial

from harness.frozen import is_stopped_or_gone
from harness.program import detoast, wait_until

from torture.service import DAMAGE, FULL_DISK, GAP

PATIENCE_S = 240
# Longer than --server-timeout, than the source's timeout, and than Kafka's for sessions and transactions.
SILENCE_S = 4.5


class Faults:
    def __init__(self, pipeline, rng):
        self.pipeline, self.rng = pipeline, rng
        self.services, self.history, self.sink = pipeline.services, pipeline.history, pipeline.sink
        self.service = self.services[0]

    def wait(self, condition, what, supervises=True):
        def check():
            for service in self.services if supervises else []:
                service.supervise()
            return condition()

        return wait_until(check, what, PATIENCE_S)

    def recover(self):
        """Waits until every process commits changes again."""
        for service in self.services:
            marks = []

            def has_gone_on(service=service, marks=marks):
                now = service.progress()
                if now is None or (marks and now < marks[-1]):
                    marks.clear()
                elif not marks or all(new > old for new, old in zip(now, marks[-1], strict=True)):
                    marks.append(now)
                return len(marks) > 2 or time.sleep(0.04)

            self.wait(has_gone_on, "progress")
        if not all([service.has_recovered() for service in self.services]):
            self.recover()

    def backfill(self):
        detoast("backfill", "--state", self.service.state)


class ProcessFaults(Faults):
    def deck(self):
        """By name, each with how many times it is in a round."""
        pipeline, sink = self.pipeline, self.sink
        steps = ["before-sink", "before-state", "after-state"] + ["after-ack"] * (not pipeline.is_relay)
        deck = {f"kill -9 {step}": (partial(self.order, step), 6) for step in steps} | {
            "kill -9 at random": (self.kill, 10),
            "power loss": (partial(self.order, "power-loss"), 6),
            "full disk under the state": (partial(self.order, "full-disk", FULL_DISK), 3),
            "process frozen": (self.freeze, 1),
            "state from an old copy": (self.restore_state, 3),
            "migrations while it is down": (self.migrate, 3),
        }
        if pipeline.is_relay or pipeline.source.keeps_position or sink.stores_position:
            deck |= {"state deleted": (self.delete_state, 3), "flipped byte": (self.flip_byte, 3)}
        if sink.local_path:
            deck["full disk under the sink"] = (self.fill_sink, 6)
        if pipeline.is_lake:
            deck["compaction beside it"] = (self.compact, 3)
        if len(self.services) == 1 and sink.takes_standby and (sink.stores_position or pipeline.source.keeps_position):
            deck["takeover from a dead holder"] = (partial(self.take_over, False), 3)
            # Nothing takes SQLite's write lock from a frozen process, nor a database from a frozen relay.
            if not str(sink.local_path).endswith(".db") and not pipeline.is_relay:
                deck["takeover from a frozen holder"] = (partial(self.take_over, True), 2)
        return deck

    def kill(self):
        """Half of the time it also kills the start that follows."""
        self.service.kill()
        if self.rng.random() < 0.5:
            self.service.start()
            time.sleep(self.rng.uniform(0, 0.3))
            self.service.kill()

    def order(self, line, excuse=None):
        while True:
            self.service.excuses |= {excuse} - {None}
            self.service.order(line)
            self.wait(self.service.has_ended, line, supervises=False)
            if "No space" in self.service.log() if excuse else self.service.process.child.returncode == -signal.SIGKILL:
                return
            # Something else came first, such as damage from earlier.
            self.recover()

    def fill_sink(self):
        while True:
            self.service.excuses.add(FULL_DISK)
            seen = len(self.service.log())
            self.service.order("full-sink")

            def is_hit(seen=seen):
                return "faults: the sink's disk is full" in self.service.log()[seen:]

            self.wait(lambda: is_hit() or self.service.has_ended(), "a write to the sink", supervises=False)
            if is_hit():
                return self.service.order("free")
            self.recover()

    def stop_process(self):
        self.service.signal(signal.SIGSTOP)
        wait_until(lambda: is_stopped_or_gone(self.service.process.child.pid), "the process to be frozen")

    def freeze(self):
        self.stop_process()
        time.sleep(SILENCE_S)
        self.service.signal(signal.SIGCONT)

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
        self.service.excuses.add(GAP)

    def flip_byte(self):
        self.service.kill()
        files = sorted(path for path in self.service.state.glob("db*/*") if path.stat().st_size > 0)
        path = self.rng.choice([path for path in files if not path.name.startswith(("OPTIONS", "IDENTITY"))])
        data = bytearray(path.read_bytes())
        data[self.rng.randrange(len(data))] ^= 1 << self.rng.randrange(8)
        path.write_bytes(data)
        self.service.excuses |= {DAMAGE, GAP}

    def run_migrations(self):
        """Three, with other changes between them."""
        for _ in range(3):
            goal = self.history.commits + 2
            wait_until(
                lambda goal=goal: self.history.commits >= goal and self.history.try_migration(self.rng), "a migration"
            )

    def migrate(self):
        self.service.kill()
        self.run_migrations()

    def compact(self):
        detoast("compact", *self.sink.access, "--keep-snapshots", "1h")

    def take_over(self, is_frozen):
        """The standby stays on as the service."""
        holder, standby = self.service, self.pipeline.add_service(f"standby{time.monotonic_ns()}")
        standby.extra |= set() if self.pipeline.is_relay else {"--standby"}
        holder.extra |= standby.extra
        self.wait(lambda: "standing by" in standby.admin.call("/readyz").text or standby.progress(), "a standby")
        self.stop_process() if is_frozen else holder.kill()
        self.services.remove(holder)
        with holder:
            self.recover()
            if is_frozen and not holder.has_ended():
                holder.signal(signal.SIGCONT)

                def has_given_way():
                    return holder.has_ended() or "standing by" in holder.admin.call("/readyz").text

                self.wait(has_given_way, "the old holder to give way")
        shutil.rmtree(holder.state)
