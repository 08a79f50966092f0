"""A broker as a hosting service runs it: with a policy for topics, quotas, and logins by OAuth tokens."""

import base64
import json
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qs

from harness.avro import serving
from harness.kafka import Broker
from harness.ports import free_port
from harness.postgres import STACK

SECRET = "s3cret of the client"


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class TokenServer(ExitStack):
    """Gives signed tokens for client credentials, and the key that proves them."""

    def __init__(self, folder):
        super().__init__()
        self.key = folder / "token-key.pem"
        subprocess.run(["openssl", "genrsa", "-out", self.key, "2048"], check=True, capture_output=True)
        self.life_s, self.is_down, self.requests = 3600, False, []
        self.origin = self.enter_context(serving(self.answer))

    def token(self, audience="kafka"):
        now = int(time.time())
        claims = {"sub": "tester", "iss": "tests", "aud": audience, "iat": now, "exp": now + self.life_s}
        signed = ".".join(base64url(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
        signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", self.key], input=signed.encode())
        return f"{signed}.{base64url(signature)}"

    def answer(self, request, body):
        if request.path == "/keys":
            modulus = subprocess.check_output(["openssl", "rsa", "-in", self.key, "-noout", "-modulus"], text=True)
            key = {"kty": "RSA", "kid": "1", "e": "AQAB", "n": base64url(bytes.fromhex(modulus.partition("=")[2]))}
            return 200, json.dumps({"keys": [key]}).encode()
        self.requests.append(parse_qs(body.decode()))
        if self.is_down:
            return 503, b""
        if request.headers["Authorization"] != "Basic " + base64.b64encode(f"detoast:{SECRET}".encode()).decode():
            return 401, json.dumps({"error": "invalid_client", "seen": request.headers["Authorization"]}).encode()
        return 200, json.dumps({"access_token": self.token(), "token_type": "Bearer"}).encode()


class HostedBroker(Broker):
    """The tests' own clients use its plain port, and detoast the one at `secure_address`."""

    def __init__(self, tokens):
        super().__init__()
        self.tokens, self.secure_address = tokens, f"127.0.0.1:{free_port()}"
        oauth = "org.apache.kafka.common.security.oauthbearer.OAuthBearer"
        self.settings += [
            f"listeners=PLAINTEXT://{self.address},SASL_PLAINTEXT://{self.secure_address},"
            f"CONTROLLER://127.0.0.1:{self.controller_port}",
            "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms=OAUTHBEARER",
            f"listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config={oauth}LoginModule required;",
            f"listener.name.sasl_plaintext.oauthbearer.sasl.server.callback.handler.class={oauth}ValidatorCallbackHandler",
            f"sasl.oauthbearer.jwks.endpoint.url={tokens.origin}/keys",
            "sasl.oauthbearer.expected.audience=kafka",
            "sasl.oauthbearer.expected.issuer=tests",
            "sasl.oauthbearer.clock.skew.seconds=1",
            # A connection then ends with its token.
            "connections.max.reauth.ms=3600000",
            "create.topic.policy.class.name=HostedPolicy",
        ]
        self.java_options = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={tokens.origin}/keys"

    def start(self):
        subprocess.run([STACK, "javac", self.folder, Path(__file__).with_name("HostedPolicy.java")], check=True)
        super().start()

    def login(self, **settings):
        """The options for OIDC, with these of its settings changed."""
        oidc = {"method": "oidc", "client.id": "detoast", "client.secret": SECRET, "scope": "read write"}
        oidc |= {"token.endpoint.url": self.tokens.origin + "/token", "extensions": "logicalCluster=lkc-1"}
        return [*SASL, *(word for n, v in (oidc | settings).items() for word in ("-X", f"sasl.oauthbearer.{n}={v}"))]

    def set_quota(self, client, bytes_per_s):
        entity = ["--entity-type", "clients", "--entity-name", client, "--bootstrap-server", self.address]
        change = ["--alter", "--add-config", f"producer_byte_rate={bytes_per_s}"]
        subprocess.run([STACK, "java", "org.apache.kafka.tools.ConfigCommand", *entity, *change], check=True)


SASL = ["-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanism=OAUTHBEARER"]
