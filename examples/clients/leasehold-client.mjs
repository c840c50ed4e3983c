// A client for `leasehold elect --socket PATH`. Copy this file, or try it: node leasehold-client.mjs PATH

import { readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const RECONNECT_MS = 200;
const SIDECAR_ABSENT = ["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"];

/**
 * Node has no CLOCK_BOOTTIME. The file shows it, rounded down to 10 ms, unless a container makes up an uptime of its
 * own. The other clock is the same, except that it stands still while the machine is suspended.
 */
const boottimeMs = () =>
  Math.max(parseFloat(readFileSync("/proc/uptime", "ascii")) * 1000 + 10, Number(process.hrtime.bigint()) / 1e6);

/** One spell of leading. Send its token with every write. */
export class Term {
  stopping = false;
  over = false;

  /** @param {{token: number, slot?: number, until_boottime_ns: number}} message */
  constructor(message) {
    this.token = message.token;
    this.slot = message.slot;
    this.untilNs = message.until_boottime_ns;
  }

  /** How long no other replica can lead. It reads the clock, so it is right after a pause. */
  remainingMs() {
    return this.over ? 0 : Math.max(0, this.untilNs / 1e6 - boottimeMs());
  }

  /**
   * Whether to start a piece of work that takes at most so long.
   * @param {number} ms
   */
  mayStart(ms) {
    return !this.stopping && this.remainingMs() > ms;
  }
}

/**
 * Yields each term. The Lease is kept until the loop's body ends, so leave no work running after it.
 * Waits for the sidecar if it is not there. Throws if the sidecar has another client.
 * @param {string} path
 * @returns {AsyncGenerator<Term>}
 */
export async function* terms(path) {
  for (;;) {
    const socket = createConnection({ path });
    try {
      for await (const item of newsOn(socket)) {
        if (item instanceof Error) throw item;
        try {
          yield item;
        } finally {
          item.over = true;
        }
        socket.write(JSON.stringify({ request: "drained", token: item.token }) + "\n");
      }
    } finally {
      socket.destroy();
    }
    await sleep(RECONNECT_MS);
  }
}

/**
 * Reads on while the work runs, and keeps the newest Term up to date.
 * @param {import("node:net").Socket} socket
 * @returns {AsyncIterable<Term | Error>}
 */
function newsOn(socket) {
  const news = new PassThrough({ objectMode: true });
  let term = new Term({ token: 0, until_boottime_ns: 0 });
  let partial = "";
  socket.on("data", (bytes) => {
    const lines = (partial + bytes).split("\n");
    partial = lines.pop() ?? "";
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.event === "started_leading") news.write((term = new Term(message)));
      else if (message.event === "extended") term.untilNs = message.until_boottime_ns;
      else if (message.event === "stopping") term.stopping = true;
      else if (message.event === "stopped_leading") term.over = true;
      else if (message.event === "refused") news.write(new Error(message.detail));
    }
  });
  socket.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
    if (!SIDECAR_ABSENT.includes(error.code ?? "")) news.write(error);
  });
  socket.on("close", () => {
    term.stopping = true; // The sidecar has gone, so the term will not be extended.
    news.end();
  });
  return news;
}

if (import.meta.url === pathToFileURL(process.argv[1] ?? "").href) {
  // Exiting closes the socket, which hands the Lease over. As PID 1, Node would ignore SIGTERM.
  process.on("SIGTERM", () => process.exit());
  for await (const term of terms(process.argv[2])) {
    while (term.mayStart(1000)) {
      console.log(`begin ${term.token}`);
      await sleep(200); // Your work goes here.
      console.log(`end ${term.token}`);
    }
  }
}
