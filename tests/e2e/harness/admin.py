"""A pipeline's admin server."""

import http.client
import json

from harness.ports import free_port
from harness.program import Run


class Admin:
    def __init__(self):
        self.port = free_port()
        self.options = ["--admin", f"127.0.0.1:{self.port}"]

    def call(self, path, method="GET", body=None, headers=None):
        """The status is the `code`, which is 0 while nothing listens. A body that is not bytes goes as JSON."""
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json", **(headers or {})}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, body, headers or {})
            answer = connection.getresponse()
            return Run(answer.status, answer.read(), "")
        except (ConnectionError, http.client.IncompleteRead):
            return Run(0, b"", "")
        finally:
            connection.close()

    def wait_until_ready(self, running):
        running.wait_until(lambda: self.call("/readyz").code == 200, "readiness")

    def metrics(self):
        """By name with labels, without the prefix."""
        samples = [line.rpartition(" ") for line in self.call("/metrics").text.splitlines() if line[0] != "#"]
        return {name.removeprefix("detoast_"): float(value) for name, _, value in samples}

    def wait_for_metric(self, running, name, value):
        running.wait_until(lambda: self.metrics().get(name) == value, f"{name} to be {value}")
