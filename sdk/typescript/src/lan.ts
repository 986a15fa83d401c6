// The address at which other devices reach a server on this machine.

import type { NetworkInterfaceInfo } from "node:os";
import { invalid } from "./errors.js";

// The bridges of containers and virtual machines, and tunnels, none of which a device on the same network is on.
const VIRTUAL = /^(docker|br-|veth|virbr|lxc|lxd|cni|podman|vmnet|vmware|vboxnet|bridge|u?tun|tap|wg|tailscale|zt)/i;
const LINK_LOCAL = "169.254.";

/** `bound` is what the server listens on. Between several networks this does not guess, since a link is kept. */
export function reachable(bound: string, interfaces: NodeJS.Dict<NetworkInterfaceInfo[]>): string {
  const port = /^(?:0\.0\.0\.0|\[::\]):(\d+)$/.exec(bound)?.[1];
  if (!port) return bound;
  const found = Object.entries(interfaces).flatMap(([name, infos = []]) =>
    infos
      .filter(({ family, internal, address }) => family === "IPv4" && !internal && !address.startsWith(LINK_LOCAL))
      .map(({ address }) => ({ name, address: `${address}:${port}` })),
  );
  const [first, ...others] = found.filter(({ name }) => !VIRTUAL.test(name));
  if (first && others.length === 0) return first.address;
  const hint = found.length > 0 ? `such as ${found.map(({ address }) => address).join(" or ")}` : "as HOST:PORT";
  throw invalid(`this machine's network address is unclear; give the address, ${hint}`);
}
