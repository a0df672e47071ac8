"""Starts real nodes and real subscribers on loopback."""
import copy
import http.client
import json
import os
import re
import signal
import socket
import sqlite3
import ssl
import subprocess
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("EBBTIDE", str(ROOT / "build" / "ebbtide"))
PATIENCE = 60  # Seconds. Only a failing test waits this long.
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


def shared(name):
    """The path of outside material, or a skip where it is absent."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


def wait_until(condition, what="the condition"):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def ebbtide(*args, status=0, timeout=PATIENCE, **options):
    """Runs a command and requires its exit status."""
    done = subprocess.run([PROGRAM, *map(str, args)], capture_output=True, encoding="utf-8",
                          timeout=timeout, **options)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    assert done.returncode == status, done.stderr
    return done


def reserve_port():
    """A bound socket that refuses connections and keeps others off its port."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


@dataclass
class Message:
    """An HTTP reply (with `status`) or request (with `path`)."""
    headers: http.client.HTTPMessage
    body: bytes
    status: int = 0
    path: str = ""

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)

    def lines(self):
        return json_lines(self.body)


class Node:
    """One `ebbtide run`. It keeps its port and its data across restarts."""

    def __init__(self, folder, *args):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.args = list(args)
        self.holder = reserve_port()
        self.port = self.holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.token = None
        self.ca_file = None

    def using(self, token):
        """The same node, as a client with this token (or with none) calls it."""
        client = copy.copy(self)
        client.token = token
        return client

    def new_token(self, name, *rights):
        """Returns the node as that token's holder calls it."""
        return self.using(self.command("token", "create", name, *rights).stdout.strip())

    def guard(self):
        """Puts a policy in force, and goes on as its admin."""
        self.token = self.new_token("admin", "--admin").token
        return self

    def connect(self):
        if self.ca_file:
            return http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=PATIENCE,
                context=ssl.create_default_context(cafile=self.ca_file))
        return http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)

    @property
    def credentials(self):
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    @property
    def log(self):
        return (self.folder / "stderr.txt").read_text()

    def start(self, wrapper=()):
        with open(self.folder / "stderr.txt", "a") as log:
            self.process = subprocess.Popen(
                [*wrapper, PROGRAM, "run", "--data", self.data, "--listen",
                 f"127.0.0.1:{self.port}", *map(str, self.args)], stderr=log)
        wait_until(self._answers, "the node to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.request("GET", "/healthz")
        except ConnectionError:
            return None

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def stop(self):
        process, self.process = self.process, None
        process.send_signal(signal.SIGTERM)
        try:
            assert process.wait(PATIENCE) == 0, self.log
        finally:
            process.kill()

    def close(self):
        self.holder.close()
        if self.process:
            self.stop()
        assert not SANITIZER_REPORT.search(self.log), self.log

    def request(self, method, path, body=None, headers=None):
        """A dict or a list is sent as JSON."""
        if isinstance(body, (dict, list)):
            body = json.dumps(body)
        if isinstance(body, str):
            body = body.encode()
        with closing(self.connect()) as connection:
            connection.request(method, path, body, {
                "Content-Type": "application/json", **self.credentials, **(headers or {})})
            reply = connection.getresponse()
            return Message(reply.headers, reply.read(), reply.status)

    def send_raw(self, request):
        """Sends bytes as they are and returns the final reply."""
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            connection.sendall(request)
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            return Message(reply.headers, reply.read(), reply.status)

    def get(self, path):
        reply = self.request("GET", path)
        assert reply.status == 200, reply.text
        return reply

    def publish(self, events):
        reply = self.request("POST", "/api/v1/events", events)
        assert reply.status == 200, reply.text
        return reply.json()

    def history(self, topic="%23"):
        return self.get(f"/api/v1/events?limit=0&topic={topic}").lines()

    def subscribe(self, topic, url, **more):
        reply = self.request("POST", "/api/v1/subscriptions", {"topic": topic, "url": url, **more})
        assert reply.status == 201, reply.text
        return reply.json()["id"]

    def subscriptions(self):
        return self.get("/api/v1/subscriptions").json()

    def status(self):
        return self.get("/api/v1/status").json()

    def command(self, *args, **options):
        access = {"--url": self.url, "--token": self.token, "--ca-file": self.ca_file}
        return ebbtide(*args, *(word for pair in access.items() if pair[1] for word in pair),
                       **options)

    def audit(self, action=None):
        """The parts of its audit events."""
        return [event["parts"] for event in self.history("$node/audit")
                if action in (None, event["parts"]["action"])]

    def sql(self, query, *values):
        with closing(sqlite3.connect(f"file:{self.data}/ebbtide.db?mode=ro", uri=True)) as db:
            return db.execute(query, values).fetchall()


class Receiver:
    """An HTTP server that refuses connections until it is started.

    `answer(request)` gives (status, body), or None to hang. `requests` holds all that arrived
    and `accepted` those that were answered with 2xx."""

    def __init__(self, answer=lambda request: (200, b"")):
        self.answer = answer
        self.requests = []
        self.accepted = []
        self.holder = reserve_port()
        self.port = self.holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/hook"
        self.closing = threading.Event()
        self.server = None

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True
            wbufsize = -1

            def do_POST(self):
                length = int(self.headers["Content-Length"])
                request = Message(self.headers, self.rfile.read(length), path=self.path)
                if len(request.body) == length:
                    receiver._serve(self, request)

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, request, client_address):
                """A killed node resets its connections."""

        self.server = Server(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def _serve(self, handler, request):
        self.requests.append(request)
        answer = self.answer(request)
        if answer is None:
            self.closing.wait()
            handler.close_connection = True
            return
        status, body = answer
        if 200 <= status < 300:
            self.accepted.append(request)
        handler.send_response(status)
        handler.send_header("Content-Type", "text/xml; charset=utf-8")
        handler.send_header("Content-Length", str(len(body)))
        handler.end_headers()
        handler.wfile.write(body)

    def events(self):
        """What a webhook has accepted."""
        return [event for request in list(self.accepted) for event in request.lines()]

    def close(self):
        self.closing.set()
        self.holder.close()
        if self.server:
            self.server.shutdown()
            self.server.server_close()
