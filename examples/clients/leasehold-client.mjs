// A client for `leasehold elect --socket PATH` and `leasehold shards --socket PATH`.
// Copy this file, or try it: node leasehold-client.mjs PATH [shards]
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
const LONGEST_LINE = 1024;
const UPTIME_STEP_MS = 10;
const SIDECAR_ABSENT = ["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"];

/**
 * @typedef {{event: string, token: number, token_text?: string, slot?: number, shard: number,
 *   until_boottime_ns: number, now_boottime_ns?: number, detail?: string, key?: string, identity: string | null,
 *   value: string | null}} Message
 * @typedef {{shard: number, identity: string | null, value: string | null}} Owner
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

/** @type {Set<Connection>} */
const clients = new Set();
let turnDueMs = Infinity;

/** One spell of leading, or of owning a shard. Send its token with every write. */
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
    this.shard = message.shard;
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

/** A member of a group of shards, for as long as run() lasts. */
export class Shards {
  #path;
  /** @type {ShardClient | undefined} */
  #client;
  #withdrawn = false;

  /** @param {string} path */
  constructor(path) {
    this.#path = path;
  }

  /**
   * Calls `work` once in each term on each shard. The shard is kept until that has settled, so leave nothing running
   * after it. If it throws or returns while the term goes on, the shard goes to another member.
   * Ends after SIGTERM or stop(), once all work has. Waits for the sidecar if it is not there, and throws as terms().
   * @param {(term: Term) => Promise<void>} work
   */
  async run(work) {
    if (this.#client) throw new Error("run() is running already. Pass all the work in one call.");
    const client = (this.#client = new ShardClient(this.#path, work));
    try {
      if (this.#withdrawn) client.setWithdrawn(true);
      await client.serve();
    } finally {
      this.#client = undefined;
      client.close();
    }
  }

  /**
   * The key's shard, and whom the table gives it to. That is null for nobody, and can be out of date.
   * Rejects if the sidecar is not there.
   * @param {string} key
   * @returns {Promise<Owner>}
   */
  async owner(key) {
    if (!this.#client) throw new Error("owner() works only while run() does.");
    return this.#client.owner(key);
  }

  /** Says that this member is unfit: its shards drain to the others, and it gets none until rejoin(). */
  withdraw() {
    this.#withdrawn = true;
    this.#client?.setWithdrawn(true);
  }

  rejoin() {
    this.#withdrawn = false;
    this.#client?.setWithdrawn(false);
  }

  /** As SIGTERM does. */
  stop() {
    this.#client?.stop(false);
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

/** Lines to and from the sidecar, through a thread of its own. */
class Connection {
  /** @type {Error | undefined} */
  error;
  connected = false;
  stopped = false;
  wake = () => {};
  #port;
  #worker;
  #written = new Int32Array(new SharedArrayBuffer(4));
  #lag = new Lag();
  /** When we last became ready for a term. */
  #readyMs = 0;
  #mustExit = false;
  #onExit = () => this.close();

  /** @param {string} path */
  constructor(path) {
    if (workerData?.leaseholdRelay) throw new Error("leasehold-client.mjs was bundled. Keep it as a file of its own.");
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

  /** Takes in all that has arrived, without waiting. */
  read() {
    for (let item; (item = receiveMessageOnPort(this.#port)); ) this.#onNews(item.message);
  }

  /** @param {boolean} mustExit Nothing else will end the program. */
  stop(mustExit) {
    this.stopped = true;
    this.#mustExit ||= mustExit;
    this.windDown();
    this.wake();
  }

  /**
   * Blocks until it is written, since the process may be exiting.
   * @param {object} request
   */
  send(request) {
    Atomics.store(this.#written, 0, 0);
    this.#port.postMessage(request);
    Atomics.wait(this.#written, 0, 0, LONGEST_WRITE_MS);
  }

  becomeReady() {
    this.#readyMs = boottimeMs();
  }

  async nextNews() {
    await new Promise((resolve) => (this.wake = () => resolve(undefined)));
  }

  async reconnect() {
    await sleep(RECONNECT_MS);
    if (!this.stopped) this.#connect();
  }

  close() {
    this.#port.close();
    this.#worker.terminate();
    process.off("exit", this.#onExit);
    clients.delete(this);
    this.connected = false;
    if (clients.size > 0) return;
    process.off("SIGTERM", onSigterm);
    // A server, or the code after the loop, must not make the program outlive the signal.
    if (this.#mustExit) setTimeout(() => process.exit(143), EXIT_MS).unref();
  }

  /** @param {Line} line */
  startTerm(line) {
    if (line.message.until_boottime_ns / 1e6 <= this.#readyMs - UPTIME_STEP_MS) {
      this.error = new Error(
        "this process's clock is ahead of the sidecar's, so every term seems to be over. " +
          "Run both in one time namespace.",
      );
    }
    return new Term(line.message, this.deadlineNs(line));
  }

  /** @param {Line} line */
  deadlineNs(line) {
    this.#lag.learn(line);
    return line.message.until_boottime_ns - this.#lag.atWorstMs() * 1e6;
  }

  /** No more work may start, because of a stop or because the sidecar has gone. */
  windDown() {}

  /** @type {(line: Line) => void} */
  onLine() {}

  #connect() {
    this.connected = true;
    this.#lag = new Lag();
    this.becomeReady();
    this.#port.postMessage("connect");
  }

  /** @param {News} news */
  #onNews(news) {
    if ("closed" in news) {
      this.connected = false;
      this.windDown();
    } else if ("error" in news) {
      this.error ??= Object.assign(news.error, news.code && { code: news.code });
    } else if (news.message.event === "refused") {
      this.error = new Error(news.message.detail);
    } else {
      this.onLine(news);
    }
    this.wake();
  }
}

/** Keeps an elector's newest Term up to date. */
class Client extends Connection {
  /** The loop's body has begun, and has not run to its end. */
  working = false;
  /** @type {Term | undefined} */
  #term;
  /** @type {string | number | undefined} The token for which "drained" is still to be said. */
  #owed;

  async nextTerm() {
    while (!this.stopped) {
      if (this.error) throw this.error;
      if (this.#owed !== undefined) return this.#term;
      await (this.connected ? this.nextNews() : this.reconnect());
    }
    return undefined;
  }

  sayDrained() {
    if (this.#owed === undefined) return;
    this.becomeReady();
    this.send({ request: "drained", token: this.#owed });
    this.#owed = undefined;
  }

  close() {
    this.read(); // A term that has only just arrived is given back too.
    // A break, an exception or an exit may have cut a batch short.
    if (!this.working || !mayHaveChildren()) this.sayDrained();
    super.close();
  }

  windDown() {
    if (this.#term) this.#term.stopping = true;
  }

  /** @param {Line} line */
  onLine(line) {
    const { message } = line;
    if (message.event === "started_leading") {
      this.#term = this.startTerm(line);
      this.#owed = message.token_text ?? message.token;
    } else if (message.event === "started_shard") {
      this.error = new Error("this is the socket of `leasehold shards`. Use the class Shards, not terms().");
    } else if (this.#term) {
      if (message.event === "extended") this.#term.untilNs = this.deadlineNs(line);
      else if (message.event === "stopping") this.#term.stopping = true;
      else if (message.event === "stopped_leading") this.#term.over = true;
    }
  }
}

/** Runs the work of each shard, and keeps its Term up to date. */
class ShardClient extends Connection {
  #work;
  /** @type {Map<number, Term>} Those whose work has not settled. */
  #terms = new Map();
  /** @type {{resolve: (owner: Owner) => void, reject: (error: Error) => void}[]} In the order of the questions. */
  #asking = [];
  #withdrawn = false;

  /**
   * @param {string} path
   * @param {(term: Term) => Promise<void>} work
   */
  constructor(path, work) {
    super(path);
    this.#work = work;
  }

  async serve() {
    while (!(this.stopped || this.error) || this.#terms.size > 0) {
      if (this.error && !this.stopped) this.stop(false);
      if (this.connected || this.#terms.size > 0) {
        await this.nextNews();
      } else {
        await this.reconnect();
        if (this.#withdrawn) this.setWithdrawn(true);
      }
    }
    if (this.error) throw this.error;
  }

  /**
   * @param {string} key
   * @returns {Promise<Owner>}
   */
  owner(key) {
    const request = { request: "owner", key };
    if (typeof key !== "string" || Buffer.byteLength(JSON.stringify(request)) > LONGEST_LINE) {
      throw new Error("a key must be a string of under 1000 bytes. Hash a longer one first.");
    }
    if (!this.connected) throw new Error("the sidecar is not there.");
    this.send({ request: "owner", key: Buffer.from(key).toString() }); // Which mends half of a surrogate pair.
    return new Promise((resolve, reject) => this.#asking.push({ resolve, reject }));
  }

  /** @param {boolean} withdrawn */
  setWithdrawn(withdrawn) {
    this.#withdrawn = withdrawn;
    if (this.connected && !this.stopped) this.send({ request: withdrawn ? "withdraw" : "rejoin" });
  }

  /** @param {boolean} mustExit */
  stop(mustExit) {
    this.setWithdrawn(true); // Or the sidecar would take each "drained" for a failure.
    super.stop(mustExit);
  }

  close() {
    this.read();
    super.close();
    this.windDown();
  }

  windDown() {
    for (const term of this.#terms.values()) term.stopping = true;
    if (this.connected) return;
    for (const { reject } of this.#asking.splice(0)) reject(new Error("the sidecar is not there."));
  }

  /** @param {Line} line */
  onLine(line) {
    const { event, shard, identity, value } = line.message;
    const term = this.#terms.get(shard);
    if (event === "started_shard") {
      this.#run(this.startTerm(line));
    } else if (event === "extended") {
      const untilNs = this.deadlineNs(line);
      for (const each of this.#terms.values()) each.untilNs = untilNs;
    } else if (event === "owner") {
      this.#asking.shift()?.resolve({ shard, identity, value });
    } else if (event === "started_leading") {
      this.error = new Error("this is the socket of `leasehold elect`. Use terms(), not the class Shards.");
    } else if (term) {
      term.stopping ||= event === "stopping";
      term.over ||= event === "stopped_shard";
    }
  }

  /** @param {Term} term */
  async #run(term) {
    this.#terms.set(term.shard, term);
    try {
      // Lines are also read inside mayStart(), where another shard's work must not begin.
      if (!this.stopped && !this.error) await Promise.resolve(term).then(this.#work);
    } catch (error) {
      console.error(`leasehold: the work of shard ${term.shard} threw, so the shard is given up.`, error);
    }
    term.over = true;
    this.#terms.delete(term.shard);
    if (this.connected) this.send({ request: "drained", shard: term.shard, token: term.token });
    this.wake();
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
  const work = async (/** @type {Term} */ term) => {
    const name = term.shard === undefined ? term.token : `${term.token} shard ${term.shard}`;
    while (term.mayStart(1000)) {
      console.log(`begin ${name}`);
      await sleep(200); // Your work goes here.
      console.log(`end ${name}`);
    }
  };
  if (process.argv[3] === "shards") await new Shards(process.argv[2]).run(work);
  else for await (const term of terms(process.argv[2])) await work(term);
}
