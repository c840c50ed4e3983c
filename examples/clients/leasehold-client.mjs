// A client for `leasehold elect --socket PATH`. Copy this file, or try it: node leasehold-client.mjs PATH
// It starts itself as a worker thread, so keep it out of bundles.

import { readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { MessageChannel, receiveMessageOnPort, Worker, workerData } from "node:worker_threads";

const RECONNECT_MS = 200;
/** How often the socket is checked, which bounds the age of a line that is found there. */
const CHECK_MS = 100;
/** How long a program with no SIGTERM listener may run on after its loop has ended. */
const EXIT_MS = 2000;
/** How long work may keep the event loop from turning before it counts as synchronous: at a term's start, and later. */
const FIRST_TURN_MS = 1000;
const LATER_TURN_MS = 10000;
const LONGEST_WRITE_MS = 5000;
const UPTIME_STEP_MS = 10;
const SIDECAR_ABSENT = ["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"];

/**
 * @typedef {{event: string, token: number, token_text?: string, slot?: number, until_boottime_ns: number,
 *   now_boottime_ns?: number, detail?: string}} Message
 * @typedef {{message: Message, earliestMs: number, latestMs: number}} Line A message, and when it was written.
 * @typedef {Line | {closed: true} | {error: Error, code?: string}} News
 */

/**
 * Node has no CLOCK_BOOTTIME. The file shows it, rounded down, unless a container makes up an uptime of its own. The
 * other clock is the same, except that it stands still while the machine is suspended.
 */
const boottimeMs = () =>
  Math.max(
    parseFloat(readFileSync("/proc/uptime", "ascii")) * 1000 + UPTIME_STEP_MS,
    Number(process.hrtime.bigint()) / 1e6,
  );

/** @type {Set<Client>} */
const clients = new Set();
let turnDueMs = Infinity;

/** One spell of leading. Send its token with every write. */
export class Term {
  stopping = false;
  over = false;

  /**
   * @param {Message} message
   * @param {number} untilNs
   */
  constructor(message, untilNs) {
    /** In decimal, since a Number would round it. Compare two with BigInt(). */
    this.token = message.token_text ?? String(message.token);
    this.slot = message.slot;
    this.untilNs = untilNs;
  }

  /** How long no other replica can lead. It reads the clock, so it is right after a pause. */
  remainingMs() {
    for (const client of clients) client.read(); // The work may never reach the event loop.
    expectTurnWithin(LATER_TURN_MS);
    return this.over ? 0 : Math.max(0, this.untilNs / 1e6 - boottimeMs());
  }

  /**
   * Whether to start a piece of work that takes at most so long.
   * @param {number} ms
   */
  mayStart(ms) {
    return this.remainingMs() > ms && !this.stopping;
  }
}

/**
 * Yields each term. The Lease is kept until the loop's body ends, so leave no work running after it.
 * SIGTERM stops the term, and ends the loop after its body. Waits for the sidecar if it is not there.
 * Throws if the sidecar has another client, or if its deadlines are of no use on this clock.
 * @param {string} path
 * @returns {AsyncGenerator<Term>}
 */
export async function* terms(path) {
  if (workerData?.leaseholdRelay) throw new Error("leasehold-client.mjs was bundled. Keep it as a file of its own.");
  const client = new Client(path);
  try {
    for (let term; (term = await client.nextTerm()); ) {
      expectTurnWithin(FIRST_TURN_MS);
      client.working = true;
      try {
        yield term;
      } finally {
        term.over = true;
      }
      client.working = false;
      client.sayDrained();
    }
  } finally {
    client.close();
  }
}

/**
 * Listeners run only when the event loop turns. Ours steps aside while that does not, so that SIGTERM can still kill.
 * @param {number} ms
 */
function expectTurnWithin(ms) {
  if (turnDueMs === Infinity) {
    turnDueMs = performance.now() + ms;
    setImmediate(() => {
      turnDueMs = Infinity;
      listenForSigterm();
    });
  } else if (performance.now() > turnDueMs && process.pid !== 1 && process.listenerCount("SIGTERM") === 1) {
    process.off("SIGTERM", onSigterm);
  }
}

function listenForSigterm() {
  if (clients.size > 0 && !process.listeners("SIGTERM").includes(onSigterm)) {
    process.prependListener("SIGTERM", onSigterm);
  }
}

/** Node would otherwise die in mid-batch, or as PID 1 ignore the signal. */
function onSigterm() {
  for (const client of clients) client.stop(process.listenerCount("SIGTERM") === 1);
}

function mayHaveChildren() {
  try {
    return readFileSync("/proc/thread-self/children", "ascii") !== "";
  } catch {
    return true;
  }
}

/** How far our clock is behind the sidecar's, as it can be in another time namespace. */
class Lag {
  #least = 0;
  #most = Infinity;

  /** @param {Line} line */
  learn({ message, earliestMs, latestMs }) {
    const sidecarMs = (message.now_boottime_ns ?? 0) / 1e6;
    this.#least = Math.max(this.#least, sidecarMs - latestMs);
    this.#most = Math.min(this.#most, sidecarMs - earliestMs);
  }

  atWorstMs() {
    const clocksAgree = this.#least === 0 && this.#most < 2 * CHECK_MS;
    return clocksAgree ? 0 : Math.max(this.#least, this.#most);
  }
}

/** Keeps the newest Term up to date, from what a thread of its own reads on the socket. */
class Client {
  /** The loop's body has begun, and has not run to its end. */
  working = false;
  #port;
  #worker;
  #written = new Int32Array(new SharedArrayBuffer(4));
  #lag = new Lag();
  /** When we last became ready for a term. */
  #readyMs = 0;
  /** @type {Term | undefined} */
  #term;
  /** @type {string | number | undefined} The token for which "drained" is still to be said. */
  #owed;
  /** @type {Error | undefined} */
  #error;
  #connected = false;
  #stopped = false;
  #mustExit = false;
  #wake = () => {};
  #onExit = () => this.close();

  /** @param {string} path */
  constructor(path) {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1.on("message", (news) => this.#onNews(news));
    this.#worker = new Worker(new URL(import.meta.url), {
      workerData: { leaseholdRelay: { path, port: port2, written: this.#written } },
      transferList: [port2],
      execArgv: [],
    }).on("error", (error) => this.#onNews({ error }));
    clients.add(this);
    process.on("exit", this.#onExit);
    listenForSigterm();
    this.#connect();
  }

  async nextTerm() {
    while (!this.#stopped) {
      if (this.#error) throw this.#error;
      if (this.#owed !== undefined) return this.#term;
      if (this.#connected) {
        await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
      } else {
        await sleep(RECONNECT_MS);
        if (!this.#stopped) this.#connect();
      }
    }
    return undefined;
  }

  /** Takes in all that has arrived, without waiting. */
  read() {
    for (let item; (item = receiveMessageOnPort(this.#port)); ) this.#onNews(item.message);
  }

  /** @param {boolean} mustExit Nothing else will end the program. */
  stop(mustExit) {
    this.#stopped = true;
    this.#mustExit ||= mustExit;
    if (this.#term) this.#term.stopping = true;
    this.#wake();
  }

  /** Blocks until it is written, since the process may be exiting. */
  sayDrained() {
    if (this.#owed === undefined) return;
    this.#readyMs = boottimeMs();
    Atomics.store(this.#written, 0, 0);
    this.#port.postMessage({ request: "drained", token: this.#owed });
    this.#owed = undefined;
    Atomics.wait(this.#written, 0, 0, LONGEST_WRITE_MS);
  }

  close() {
    this.read(); // A term that has only just arrived is given back too.
    // A break, an exception or an exit may have cut a batch short.
    if (!this.working || !mayHaveChildren()) this.sayDrained();
    this.#port.close();
    this.#worker.terminate();
    process.off("exit", this.#onExit);
    clients.delete(this);
    if (clients.size > 0) return;
    process.off("SIGTERM", onSigterm);
    // A server, or the code after the loop, must not make the program outlive the signal.
    if (this.#mustExit) setTimeout(() => process.exit(143), EXIT_MS).unref();
  }

  #connect() {
    this.#connected = true;
    this.#lag = new Lag();
    this.#readyMs = boottimeMs();
    this.#port.postMessage("connect");
  }

  /** @param {News} news */
  #onNews(news) {
    if ("message" in news) {
      this.#onLine(news);
    } else if ("closed" in news) {
      this.#connected = false;
      if (this.#term) this.#term.stopping = true; // The sidecar has gone, so the term will not be extended.
    } else {
      this.#error ??= Object.assign(news.error, news.code && { code: news.code });
    }
    this.#wake();
  }

  /** @param {Line} line */
  #onLine(line) {
    const { message } = line;
    if (message.event === "started_leading") {
      this.#term = new Term(message, this.#deadlineNs(line));
      this.#owed = message.token_text ?? message.token;
      if (message.until_boottime_ns / 1e6 <= this.#readyMs - UPTIME_STEP_MS) {
        this.#error = new Error(
          "this process's clock is ahead of the sidecar's, so every term seems to be over. " +
            "Run both in one time namespace.",
        );
      }
    } else if (message.event === "refused") {
      this.#error = new Error(message.detail);
    } else if (this.#term) {
      if (message.event === "extended") this.#term.untilNs = this.#deadlineNs(line);
      else if (message.event === "stopping") this.#term.stopping = true;
      else if (message.event === "stopped_leading") this.#term.over = true;
    }
  }

  /** @param {Line} line */
  #deadlineNs(line) {
    this.#lag.learn(line);
    return line.message.until_boottime_ns - this.#lag.atWorstMs() * 1e6;
  }
}

/**
 * The worker thread: owns the socket, and reads it however busy the main thread is.
 * @param {{path: string, port: import("node:worker_threads").MessagePort, written: Int32Array}} link
 */
function relay({ path, port, written }) {
  /** @type {import("node:net").Socket} */
  let socket;
  /** All that was written before this time has been read. */
  let quietMs = 0;
  setInterval(() => {
    const beforeMs = boottimeMs() - UPTIME_STEP_MS;
    setImmediate(() => (quietMs = beforeMs)); // Node polls its sockets between the two.
  }, CHECK_MS);

  const connect = () => {
    let partial = "";
    quietMs = boottimeMs() - UPTIME_STEP_MS;
    socket = createConnection({ path });
    socket.on("data", (bytes) => {
      const lines = (partial + bytes).split("\n");
      partial = lines.pop() ?? "";
      const latestMs = boottimeMs();
      for (const line of lines) port.postMessage({ message: JSON.parse(line), earliestMs: quietMs, latestMs });
    });
    socket.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
      if (!SIDECAR_ABSENT.includes(error.code ?? "")) port.postMessage({ error, code: error.code });
    });
    socket.on("close", () => port.postMessage({ closed: true }));
  };
  const confirm = () => {
    Atomics.store(written, 0, 1);
    Atomics.notify(written, 0);
  };
  port.on("message", (order) => {
    if (order === "connect") connect();
    else socket.write(JSON.stringify(order) + "\n", confirm);
  });
}

if (workerData?.leaseholdRelay) {
  relay(workerData.leaseholdRelay);
} else if (import.meta.url === pathToFileURL(process.argv[1] ?? "").href) {
  for await (const term of terms(process.argv[2])) {
    while (term.mayStart(1000)) {
      console.log(`begin ${term.token}`);
      await sleep(200); // Your work goes here.
      console.log(`end ${term.token}`);
    }
  }
}
