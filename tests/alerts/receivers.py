"""A mail server and a webhook's receiver, on loopback."""

import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


class Mailbox:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.mails, self.refusals = [], {}
        self.controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", ready_timeout=60)
        self.controller.start()

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    @property
    def subjects(self):
        return [mail["Subject"].partition("] ")[2] for mail in self.mails]


class Hook(ThreadingHTTPServer):
    """`answer` is a status, or a function that writes whatever it likes."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests, self.connections, self.answer = [], 0, 200
        self.url = f"http://127.0.0.1:{self.server_port}/hook?key=s3cret"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass  # the sender hangs up on purpose

    def close(self):
        self.shutdown()
        self.server_close()

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(self)
        if callable(self.server.answer):
            return self.server.answer(self)
        self.send_response(self.server.answer)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
