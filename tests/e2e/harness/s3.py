"""MinIO."""

import os
import subprocess

from harness.daemon import Daemon
from harness.postgres import STACK


class S3(Daemon):
    """It has the buckets `values` and `lake`."""

    def start(self):
        subprocess.run([STACK, "s3", self.folder, str(self.port)], check=True)

    def variables(self, **more):
        keys = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret", "no_proxy": "127.0.0.1"}
        return os.environ | keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}"} | more

    def objects(self, prefix):
        """Each with the time at which it was written."""
        return {
            path.name: (path / "xl.meta").stat().st_mtime_ns
            for path in (self.folder / "data/values" / prefix).iterdir()
        }
