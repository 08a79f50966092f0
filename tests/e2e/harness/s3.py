"""MinIO."""

import os
import shutil
import subprocess

from harness.certificates import make_certificate
from harness.daemon import Daemon
from harness.postgres import STACK


class S3(Daemon):
    """It has the buckets `values` and `lake`."""

    scheme, certificate = "http", ""

    def use_tls(self):
        """Before the start."""
        self.scheme, (self.certificate, self.key) = "https", make_certificate(self.folder)
        (self.folder / "certs").mkdir()
        shutil.copy(self.certificate, self.folder / "certs/public.crt")
        shutil.copy(self.key, self.folder / "certs/private.key")

    def start(self):
        subprocess.run([STACK, "s3", self.folder, str(self.port)], check=True)

    def variables(self, **more):
        keys = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret", "no_proxy": "127.0.0.1"}
        trust = {"AWS_CA_BUNDLE": str(self.certificate)} if self.certificate else {}
        return os.environ | keys | trust | {"AWS_ENDPOINT_URL": f"{self.scheme}://127.0.0.1:{self.port}"} | more

    def objects(self, prefix):
        """Each with the time at which it was written."""
        return {
            path.name: (path / "xl.meta").stat().st_mtime_ns
            for path in (self.folder / "data/values" / prefix).iterdir()
        }
