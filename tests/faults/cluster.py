"""The cluster of a fault run: two replicas and a worker on one database, joined by relays that a fault can break."""

import contextlib
import itertools
import re
import threading

from quoth import Memory
from support.endpoints import Endpoint
from support.forking import Forker
from support.harness import eventually
from support.postgres import Postgres
from support.relay import Relay

_REPLICA_ROLES = ("all", "api")
_READY_LINE = re.compile(r"Listening on (\S+)\n|Working on")
_START_SECONDS = 240
_DEFAULT_RESTART_SECONDS = 0.2


class Node:
    """One `quoth serve`, which a thread starts again whenever it ends. Each start has a port and a log of its own."""

    def __init__(self, cluster, role, folder, database_url):
        self.folder = folder
        self.address = None
        self.serving = threading.Event()

        self._cluster = cluster
        self._role = role
        self._closing = threading.Event()
        self._process = None
        self._restart_seconds = None  # None unless a fault has killed the current process.

        self._arguments = ["serve", "--data", folder, "--role", role, "--listen", "127.0.0.1:0"]
        self._arguments += ["--embedder", "counted-words", "--embedder-url", cluster.embedder.url]
        if database_url:
            self._arguments += ["--database", database_url]

    def __enter__(self):
        threading.Thread(target=self._supervise, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()

    def wait_for_process(self):
        """Wait until the node is serving, and return its process."""
        eventually(self.serving.is_set, _START_SECONDS)
        return self._process

    def kill(self, restart_after):
        """Kill the process and return at once. It is started again after that many seconds."""
        process = self.wait_for_process()
        self._restart_seconds = restart_after
        self.serving.clear()
        process.kill()

    def _supervise(self):
        """Keep the server running until the node is closed. An end that no fault explains is a mishap."""
        for start_number in itertools.count(1):
            log = self._cluster.folder / f"{self._role}-{start_number}.log"
            self._restart_seconds = None
            has_served = self._run_once(log)
            if self._closing.wait(self._restart_seconds or _DEFAULT_RESTART_SECONDS):
                return

            was_killed = self._restart_seconds is not None
            found_database_down = not has_served and "cannot be used" in log.read_text()
            if not was_killed and not found_database_down:
                self._cluster.mishaps.append(f"a server ended by itself; see {log}")

    def _run_once(self, log):
        """Run the server until it ends, and return whether it got as far as serving."""
        process = self._cluster.forker.start(self._arguments, log)
        self._process = process
        eventually(lambda: _READY_LINE.search(log.read_text()) or process.poll() is not None, _START_SECONDS)
        ready_line = _READY_LINE.search(log.read_text())
        if not ready_line:
            return False

        self.address = ready_line[1]
        self.serving.set()
        self._cluster.route_clients()

        process.wait()
        self.serving.clear()
        self._cluster.route_clients()
        return True


class Cluster(contextlib.ExitStack):
    """The nodes, their database and embedder, and the relays. Enter it, and then call `start`."""

    def __init__(self, database, folder):
        super().__init__()
        self.folder = folder
        self.mishaps = []
        self.nodes = []
        """The replicas, and then the worker."""
        self.postgres = Postgres() if database == "postgresql" else None
        self.database_url = None
        """PostgreSQL's own address, which bypasses the relays."""
        self.client_relays = []
        """The relays from the clients to each replica."""
        self.database_relays = []
        """The relays from each node to PostgreSQL."""
        self._routing_lock = threading.Lock()

    def start(self):
        """Start everything, and wait until every node is serving."""
        self.embedder = self.enter_context(Endpoint())
        self.embedder.handle_error = lambda *_: None  # A server that is killed can leave it half a request.
        self.client_relays = [self.enter_context(Relay(None, notes=False)) for _ in _REPLICA_ROLES]
        if self.postgres:
            self.database_url = self.enter_context(self.postgres).new_database()

        self.forker = self.enter_context(Forker())
        self.nodes = [self._make_node(role) for role in (*_REPLICA_ROLES, "worker")]
        for node in self.nodes:
            self.enter_context(node)
        self.wait_until_serving()

    @property
    def replicas(self):
        """The nodes that serve clients."""
        return self.nodes[:-1]

    @property
    def worker(self):
        """The node that only runs jobs."""
        return self.nodes[-1]

    @property
    def data_folder(self):
        """The first replica's data folder, which on SQLite is every node's."""
        return self.replicas[0].folder

    @property
    def admin_key(self):
        """The key that the clients use."""
        return (self.data_folder / "admin.key").read_text()

    def wait_until_serving(self):
        """Wait until every node is serving, and each client relay leads to its own replica."""
        eventually(lambda: all(node.serving.is_set() for node in self.nodes), _START_SECONDS)
        self.route_clients()

    def connect(self):
        """Connect straight to the first replica, bypassing the relays."""
        return Memory.connect(self.replicas[0].address, self.admin_key)

    def route_clients(self):
        """Point each client relay at its own replica, or at the other while that is down, as a load balancer would."""
        with self._routing_lock:
            addresses = [node.address if node.serving.is_set() else None for node in self.replicas]
            fallback_address = next(filter(None, addresses), None)
            for relay, address in zip(self.client_relays, addresses, strict=True):
                target = address or fallback_address
                if relay.target != target:
                    relay.target = target
                    relay.cut()

    def _make_node(self, role):
        """Return a node. On PostgreSQL, it has a data folder and a relay to the database of its own."""
        if not self.postgres:
            return Node(self, role, self.folder / "data", database_url=None)

        postgres_address = f"127.0.0.1:{self.postgres.port}"
        relay = self.enter_context(Relay(postgres_address, notes=False))
        self.database_relays.append(relay)
        return Node(self, role, self.folder / role, self.database_url.replace(postgres_address, relay.address))
