// Real servers for the tests. Importing this starts the one that they share.

import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type ConnectOptions, Memory, type Scope } from "../../src/index.js";
import { runningChildren, temporaryFolder } from "./cleanup.js";

export const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
export const PYTHON = process.env.QUOTH_PYTHON ?? join(PACKAGE, "../../.venv/bin/python");

/** A `quoth serve` process on a loopback port, with a data folder of its own. */
export class Server {
  address = "";
  readonly data = temporaryFolder();
  readonly #flags: string[];
  #child: ChildProcess | undefined;

  constructor(...flags: string[]) {
    this.#flags = flags;
  }

  get key(): string {
    return readFileSync(join(this.data, "admin.key"), "utf8");
  }

  /** Return a client with the admin key, unless the options give another. */
  connect(options: ConnectOptions = {}): Memory {
    return Memory.connect(this.address, { key: this.key, ...options });
  }

  /** Start the server and wait until it listens. A second start has the same port and data. */
  async start(): Promise<this> {
    this.address ||= await closedPort();
    const command = ["-m", "quoth", "serve", "--data", this.data, "--listen", this.address, ...this.#flags];
    const child = spawn(PYTHON, command, { stdio: ["ignore", "ignore", "pipe"] });
    runningChildren.add(child);
    this.#child = child;
    await new Promise<void>((resolve, reject) => {
      let log = "";
      child.stderr.on("data", (chunk) => {
        log += chunk;
        if (/Listening on \S+:\d+\s/.test(log)) resolve();
      });
      child.on("error", reject).on("close", () => reject(new Error(`the server exited:\n${log}`)));
    });
    child.unref();
    (child.stderr as Socket).unref();
    return this;
  }

  /** Kill the server without letting it shut down. */
  async kill(): Promise<void> {
    const child = this.#child;
    if (!child || !runningChildren.delete(child)) return;
    child.ref();
    child.kill("SIGKILL");
    await once(child, "exit");
  }
}

/** The server for all tests, which run one at a time and each in a scope of its own. */
export const server = await new Server("--webhook-allow", "127.0.0.1", "--http", "127.0.0.1:0").start();
export const memory = server.connect();

/** Return a scope that no other test uses. */
export function freshScope(client = memory): Scope {
  return client.scope(`test-${randomUUID()}`);
}

/** Open a loopback port that accepts connections and never answers. Once closed, it is a port with no server. */
export async function silentPort(): Promise<{ address: string; close: () => Promise<void> }> {
  const sockets: Socket[] = [];
  const listener = createServer((socket) => sockets.push(socket.on("error", () => {}))).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const close = async () => {
    for (const socket of sockets) socket.destroy();
    await once(listener.close(), "close");
  };
  return { address: `127.0.0.1:${(listener.address() as AddressInfo).port}`, close };
}

/**
 * Return a loopback address at which nothing listens, and whose port stays reserved until the tests end.
 *
 * Node cannot bind a socket without listening, so an idle connection to the port holds it. A server can still listen
 * there, but the system gives the port to nobody who asks for just any, as every outgoing connection does.
 */
export async function closedPort(): Promise<string> {
  const listener = createServer((accepted) => accepted.unref()).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  connect(port, "127.0.0.1").unref();
  await once(listener, "connection");
  listener.close();
  return `127.0.0.1:${port}`;
}
