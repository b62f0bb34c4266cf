// Keeping this node in step with the remote: a check before each message, and syncs as the transcript grows.

import { ask, askLater, type Job, prepare, within } from "./command.ts";

// How long pi waits, in milliseconds. A command that takes longer carries on in the background.
export const WAIT = { start: 1000, remote: 10_000, offline: 1500, transfer: 30_000, local: 3000, exit: 5000 };
// How long a sync is put off, so that what is written meanwhile shares it.
export const DELAY = { afterAnswer: 700, duringTurn: 5000 };
// A pi that boots quickly gives the first sync the time that it saved, up to this long after launch.
const READY_BY = 1800;
// A message that comes this soon after the start was given on the command line.
const AT_START = 300;
// git stores and hashes a transcript whole. Past this size, syncs take no more than this share of the time.
// Their repacks add half as much again. A rest ends early once the conversation has been quiet for a while.
const PACE = { fromBytes: 2 ** 20, share: 0.12, longestRest: 30_000, quiet: 10_000 };
const SILENCE = "--timeout=6";

/** The output of `pi-hive load`. */
export interface Briefing {
  outcome: string;
  since: number;
  attention: boolean;
  notices: string[];
  sections: Record<string, string>;
  closed: { count: number; summary: string };
  node: string;
  project: string;
  root: string;
  private: boolean;
}

/** The output of `pi-hive sync`. */
export interface Synced {
  outcome: string;
  warnings: string[];
}

/** The output of `pi-hive peek`. */
interface Peeked {
  outcome: string;
  behind: boolean;
}

/** `current` says that this node has all that the remote has. No `briefing` means that pi-hive is broken. */
export interface Look {
  briefing?: Briefing;
  current: boolean;
}

/** Who asks for memory. With `session`, pi-hive records which working memory the model is about to be shown. */
export interface Asker {
  cwd: string;
  session?: string;
}

export class Link {
  onSync: (result: Synced | undefined) => void = () => {};
  private offline = false;
  private current = false;
  private opened?: { at: number; briefing?: Briefing };
  private prepared?: { cwd: string; job: Job<Briefing> };
  private next?: { job: Job<Synced>; due: number; paced: boolean };
  private running?: Promise<void>;
  private restUntil = 0;
  private quietAt = 0;
  private timer?: NodeJS.Timeout;

  /** Whether something that pi wrote has yet to be synced. */
  get waiting(): boolean {
    return !!(this.next || this.running);
  }

  /** Lets Python start while pi does. The command then waits for `open`, and without a session does nothing. */
  warmUp(cwd: string): void {
    this.prepared = { cwd, job: prepare<Briefing>(["load", SILENCE, "--session-id=-"], "sections", cwd) };
  }

  coolDown(): void {
    this.prepared?.job.release();
    this.prepared = undefined;
  }

  /** The sync at a session's start. `onLate` hears of one that pi did not wait out. */
  async open(asker: Asker, onLate: (look: Look) => void): Promise<Look | undefined> {
    const job = this.prepared?.cwd === asker.cwd ? this.prepared.job : undefined;
    job?.release(asker.session);
    if (job) this.prepared = undefined;
    this.coolDown();
    const loading = this.heed(job?.result ?? load(asker, SILENCE));
    const briefing = await within(Math.max(WAIT.start, READY_BY - process.uptime() * 1000), loading);
    if (!briefing) void loading.then((late) => onLate({ briefing: late, current: late?.outcome === "synced" }));
    this.opened = { at: Date.now(), briefing };
    this.current = briefing?.outcome === "synced";
    return briefing && { briefing, current: this.current };
  }

  /** The look for a message. A new conversation cannot be stale, so it does not wait for the remote twice. */
  async forMessage(asker: Asker, resumed: boolean): Promise<Look> {
    const opened = this.opened;
    this.opened = undefined;
    if (opened && Date.now() - opened.at < AT_START && (opened.briefing || !resumed)) {
      return { briefing: opened.briefing ?? (await readLocal(asker)), current: this.current };
    }
    return this.refresh(asker);
  }

  /** After a move, the briefing of the start is another session's. */
  moved(): void {
    this.opened = undefined;
  }

  /** Asks the remote while it reads local memory, and syncs only if there is news or the last sync failed. */
  async refresh(asker: Asker): Promise<Look> {
    const timeout = this.offline ? WAIT.offline : WAIT.remote;
    const peeking = this.heed(ask<Peeked>(["peek", SILENCE], "behind"));
    const [peeked, local] = await Promise.all([within(timeout, peeking), readLocal(asker)]);
    this.current = peeked?.outcome === "synced";
    this.offline = !this.current;
    if (!this.current || !(peeked?.behind || (local && local.outcome !== "synced"))) {
      return { briefing: local, current: this.current };
    }
    const synced = await within(WAIT.transfer, this.heed(load(asker, `--timeout=${WAIT.transfer / 1000}`)));
    this.current = !!synced && synced.outcome !== "offline" && (synced.outcome === "synced" || !peeked?.behind);
    return { briefing: synced ?? (await readLocal(asker)), current: this.current };
  }

  /** Has what is written so far synced after `delay`, or when pi ends. One sync runs, and one more waits for it. */
  send(delay: number, transcriptBytes = 0): void {
    this.next ??= { job: askLater<Synced>(["sync", "--no-wait"], "warnings"), due: Infinity, paced: false };
    this.next.due = Math.min(this.next.due, Date.now() + delay);
    this.next.paced ||= transcriptBytes > PACE.fromBytes;
    this.quietAt = Date.now() + PACE.quiet;
    this.schedule();
  }

  /** Syncs now. It is waited for only if the remote has been answering. */
  async flush(): Promise<void> {
    this.send(0);
    this.startNext();
    if (this.running && this.current && !this.offline) await within(WAIT.exit, this.running);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (!this.next || this.running) return;
    const start = Math.max(this.next.due, Math.min(this.restUntil, this.quietAt));
    this.timer = setTimeout(() => this.startNext(), start - Date.now()).unref();
  }

  private startNext(): void {
    if (!this.next) return;
    const [{ job, paced }, began] = [this.next, Date.now()];
    this.next = undefined;
    job.release();
    const done = this.heed(job.result).then((result) => {
      const period = paced && !this.offline ? (Date.now() - began) / PACE.share : 0;
      this.restUntil = Math.min(began + period, Date.now() + PACE.longestRest);
      if (this.running === done) this.running = undefined;
      this.schedule();
      this.onSync(result);
    });
    this.running = done;
  }

  /** Any answer, however late, decides how long the next message waits. */
  private async heed<T extends { outcome: string }>(work: Promise<T | undefined>): Promise<T | undefined> {
    const result = await work;
    if (result) this.offline = result.outcome === "offline";
    return result;
  }
}

function load({ cwd, session }: Asker, option: string): Promise<Briefing | undefined> {
  return ask<Briefing>(["load", option, ...(session ? [`--session-id=${session}`] : [])], "sections", { cwd });
}

export function readLocal(asker: Asker): Promise<Briefing | undefined> {
  return within(WAIT.local, load(asker, "--no-sync"));
}
