"""Two replicas and a worker on one database, with relays to break and a supervisor that starts what was killed."""

import contextlib
import itertools
import re
import threading

from quoth import Memory
from support.forking import Forker
from support.harness import Endpoint, eventually
from support.postgres import Postgres
from support.relay import Relay

ROLES = ("all", "api", "worker")
WORKER = ROLES.index("worker")

_READY = re.compile(r"Listening on (\S+)\n|Working on")


class Node:
    """One `quoth serve` through all its lives, each with a port and a log of its own."""

    def __init__(self, cluster, role, folder, url):
        self.folder, self.address, self.up = folder, None, threading.Event()
        self._cluster, self._role, self._closing = cluster, role, threading.Event()
        self._arguments = ["serve", "--data", folder, "--role", role, "--listen", "127.0.0.1:0"]
        self._arguments += ["--embedder", "counted-words", "--embedder-url", cluster.endpoint.url]
        self._arguments += ["--database", url] if url else []
        self._process = self._pause = None

    def __enter__(self):
        threading.Thread(target=self._supervise, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()

    @property
    def process(self):
        """Once it is serving."""
        eventually(self.up.is_set, 240)
        return self._process

    def kill(self, seconds):
        """It is started again after so long, while the run goes on."""
        process, self._pause = self.process, seconds
        self.up.clear()
        process.kill()

    def _supervise(self):
        for life in itertools.count(1):
            log = self._cluster.folder / f"{self._role}-{life}.log"
            self._pause = None
            served = self._live(log)
            if self._closing.wait(self._pause or 0.2):
                return
            if self._pause is None and (served or "cannot be used" not in log.read_text()):  # Its database may be down.
                self._cluster.mishaps.append(f"a server ended by itself; see {log}")

    def _live(self, log):
        """Run it to its end, and tell whether it got as far as serving."""
        process = self._process = self._cluster.forker.start(self._arguments, log)
        eventually(lambda: _READY.search(log.read_text()) or process.poll() is not None, 240)
        if ready := _READY.search(log.read_text()):
            self.address = ready[1]
            self.up.set()
            self._cluster.route()
            process.wait()
            self.up.clear()
            self._cluster.route()
        return bool(ready)


class Cluster(contextlib.ExitStack):
    def __init__(self, database, folder):
        super().__init__()
        self.folder, self.mishaps, self.nodes = folder, [], []
        self.postgres = Postgres() if database == "postgresql" else None
        self.url = None
        """PostgreSQL's own, past the relays."""
        self.links = []
        """The relays from each node to PostgreSQL."""
        self._routing = threading.Lock()

    def start(self):
        self.endpoint = self.enter_context(Endpoint())
        self.endpoint.handle_error = lambda *_: None  # A server that is killed can leave it half a request.
        self.doors = [self.enter_context(Relay(None, notes=False)) for _ in range(WORKER)]
        """The relays from the clients to each replica."""
        if self.postgres:
            self.url = self.enter_context(self.postgres).new_database()
        self.forker = self.enter_context(Forker())
        self.nodes = [self._node(role) for role in ROLES]
        for node in self.nodes:
            self.enter_context(node)
        self.wait()

    def wait(self):
        eventually(lambda: all(node.up.is_set() for node in self.nodes), 240)
        self.route()

    @property
    def data(self):
        """The first replica's folder, which on SQLite is everyone's."""
        return self.nodes[0].folder

    @property
    def key(self):
        return (self.data / "admin.key").read_text()

    def connect(self):
        """Past the relays."""
        return Memory.connect(self.nodes[0].address, self.key)

    def route(self):
        """As a load balancer would: a door leads to its own replica, or while that is down to the other."""
        with self._routing:
            serving = [node.address if node.up.is_set() else None for node in self.nodes[:WORKER]]
            for door, own in zip(self.doors, serving, strict=True):
                if door.target != (target := own or next(filter(None, serving), None)):
                    door.target = target
                    door.cut()

    def _node(self, role):
        if not self.postgres:
            return Node(self, role, self.folder / "data", None)
        direct = f"127.0.0.1:{self.postgres.port}"
        self.links.append(link := self.enter_context(Relay(direct, notes=False)))
        return Node(self, role, self.folder / role, self.url.replace(direct, link.address))
