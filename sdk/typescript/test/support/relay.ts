// A TCP relay that loses answers and breaks links on demand.

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A loopback port that leads to a server. While `mute`, new links lose its answers, so a write has no ack. */
export class Relay {
  mute = true;
  readonly #sockets = new Set<Socket>();
  readonly #listener = createServer((client) => this.#link(client));
  /** Fulfilled once a client has connected. */
  readonly linked = new Promise((resolve) => this.#listener.once("connection", resolve));
  readonly #target: URL;

  constructor(target: string) {
    this.#target = new URL(`http://${target}`);
  }

  get address(): string {
    return `127.0.0.1:${(this.#listener.address() as AddressInfo).port}`;
  }

  async start(): Promise<this> {
    await once(this.#listener.listen(0, "127.0.0.1"), "listening");
    return this;
  }

  /** Break the links that exist. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  async close(): Promise<void> {
    this.cut();
    await once(this.#listener.close(), "close");
  }

  #link(client: Socket): void {
    const upstream = connect(Number(this.#target.port), this.#target.hostname);
    const ends = [client, upstream];
    for (const socket of ends) {
      this.#sockets.add(socket);
      socket.on("error", () => {});
      socket.on("close", () => {
        for (const end of ends) end.destroy();
      });
    }
    client.pipe(upstream);
    if (this.mute) upstream.resume();
    else upstream.pipe(client);
  }
}
