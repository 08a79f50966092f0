"""An HTTP proxy on loopback, at which a test decides what becomes of each request."""

import http.client
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    port: int
    method: str
    path: str
    headers: Message
    body: bytes

    def forward(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(self.method, self.path, self.body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        result = answer.status, answer.read()
        connection.close()
        return result


class Gateway(ThreadingHTTPServer):
    """`handle` takes a Request, and returns a status and a body, or None to hang up."""

    def __init__(self, target_port):
        self.handle = Request.forward
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if result := gateway.handle(Request(target_port, self.command, self.path, self.headers, body)):
                    self.send_response(result[0])
                    self.send_header("Content-Length", str(len(result[1])))
                    self.end_headers()
                    self.wfile.write(result[1])

            do_GET = do_POST = do_DELETE = answer

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
