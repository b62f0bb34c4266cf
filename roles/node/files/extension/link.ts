// Keeping this node in step with the remote: a check before each message, and syncs as the transcript grows.

import { within } from "./command.ts";
import { type Asker, endEngine, request, startEngine } from "./engine.ts";

// How long pi waits, in milliseconds. A request that takes longer carries on in the background.
export const WAIT = { start: 1500, remote: 10_000, offline: 1500, transfer: 30_000, local: 3000, exit: 5000 };
// How long a sync is put off, so that what is written meanwhile shares it.
export const DELAY = { afterAnswer: 700, duringTurn: 5000 };
// A message that comes this soon after the start was given on the command line.
const AT_START = 300;
// git stores and hashes a transcript whole. Past this size, syncs take no more than this share of the time.
// Their repacks add half as much again. A rest ends early once the conversation has been quiet for a while.
const PACE = { fromBytes: 2 ** 20, share: 0.12, longestRest: 30_000, quiet: 10_000 };
const SILENCE_SECONDS = 6;

/** A notice. Only the user's words have the remedy. */
export interface Worded {
  user: string;
  model: string;
}

/** As in the engine's memory/standing.py. Each of the `events` is given only once. */
export interface Standing {
  outcome: string;
  since: number;
  trouble: Worded[];
  events: Worded[];
}

/** How often a session has been closed. Its last close has this summary, and dropped these lines of working memory. */
export interface Closes {
  count: number;
  summary: string;
  dropped: string[];
}

/** As in the engine's memory/load.py. */
export interface Briefing extends Standing {
  remarks: string[];
  sections: Record<string, string>;
  closed: Closes;
  has_saved: boolean;
  commit: string;
  held: Record<string, string>;
  node: string;
  project: string;
  root: string;
  private: boolean;
}

/** As in the engine's cli/conversation.py. */
interface Asked {
  outcome: string;
  behind: boolean;
  briefing: Briefing | null;
}

/** `current` says that this node has all that the remote has. No `briefing` means that the engine is broken. */
export interface Look {
  briefing?: Briefing;
  current: boolean;
}

export class Link {
  onSync: (result: Standing | undefined) => void = () => {};
  /** The events that the engine has given, however late, and that nobody has been told yet. */
  readonly events: Worded[] = [];
  private offline = false;
  private current = false;
  private opened?: { at: number; briefing?: Briefing };
  private next?: { due: number; paced: boolean };
  private running?: Promise<void>;
  private restUntil = 0;
  private quietAt = 0;
  private timer?: NodeJS.Timeout;

  /** Whether something that pi wrote has yet to be synced. */
  get waiting(): boolean {
    return !!(this.next || this.running);
  }

  /** The sync at a session's start. `onLate` hears of one that pi did not wait out. */
  async open(asker: Asker, onLate: (look: Look) => void): Promise<Look | undefined> {
    const loading = this.syncAndLoad(asker, SILENCE_SECONDS);
    const briefing = await within(WAIT.start, loading);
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
      return { briefing: opened.briefing ?? (await this.readLocal(asker)), current: this.current };
    }
    return this.refresh(asker);
  }

  /** After a move, the briefing of the start is another session's. */
  moved(): void {
    this.opened = undefined;
  }

  /** Asks the remote, and syncs only if it has news or the last sync failed. */
  async refresh(asker: Asker): Promise<Look> {
    const asking = request<Asked>("conversation.look", { timeout: SILENCE_SECONDS }, asker).then((asked) => {
      if (asked) this.offline = asked.outcome === "offline";
      this.note(asked?.briefing);
      return asked;
    });
    const asked = await within(this.offline ? WAIT.offline : WAIT.remote, asking);
    this.current = asked?.outcome === "synced";
    this.offline = !this.current;
    if (!asked || asked.briefing) return { briefing: asked?.briefing ?? (await this.readLocal(asker)), current: this.current };
    const synced = await within(WAIT.transfer, this.syncAndLoad(asker, WAIT.transfer / 1000));
    const hasFailedOnlyToSend = !!synced && synced.outcome !== "offline" && !asked.behind;
    this.current = synced?.outcome === "synced" || hasFailedOnlyToSend;
    return { briefing: synced ?? (await this.readLocal(asker)), current: this.current };
  }

  /** With the asker's `session`, the engine records which working memory the model is about to be shown. */
  readLocal(asker: Asker): Promise<Briefing | undefined> {
    return within(WAIT.local, request<Briefing>("conversation.load", {}, asker).then((briefing) => this.note(briefing)));
  }

  /** Has what is written so far synced after `delay`, or when pi ends. One sync runs, and one more waits for it. */
  send(delay: number, transcriptBytes = 0): void {
    startEngine();
    this.next ??= { due: Infinity, paced: false };
    this.next.due = Math.min(this.next.due, Date.now() + delay);
    this.next.paced ||= transcriptBytes > PACE.fromBytes;
    this.quietAt = Date.now() + PACE.quiet;
    this.schedule();
  }

  /** What waits for a sync need not wait for more to be written. */
  hurry(): void {
    if (this.next) this.next.due = 0;
    this.schedule();
  }

  /** Syncs now. It is waited for only if the remote has been answering. After the `last`, the engine exits. */
  async flush(asker: Asker = {}, { last = false } = {}): Promise<void> {
    const done = this.sync(asker, last);
    if (last) endEngine();
    if (this.current && !this.offline) await within(WAIT.exit, done);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (!this.next || this.running) return;
    const start = Math.max(this.next.due, Math.min(this.restUntil, this.quietAt));
    this.timer = setTimeout(() => void this.sync({}, false), start - Date.now()).unref();
  }

  private sync(asker: Asker, last: boolean): Promise<void> {
    const [paced, began] = [this.next?.paced, Date.now()];
    clearTimeout(this.timer);
    this.next = undefined;
    const done = this.heed(request<Standing>("conversation.sync", { last }, asker)).then((result) => {
      const period = paced && !this.offline ? (Date.now() - began) / PACE.share : 0;
      this.restUntil = Math.min(began + period, Date.now() + PACE.longestRest);
      if (this.running === done) this.running = undefined;
      this.schedule();
      this.onSync(result);
    });
    return (this.running = done);
  }

  private syncAndLoad(asker: Asker, timeout: number): Promise<Briefing | undefined> {
    return this.heed(request<Briefing>("conversation.load", { timeout }, asker));
  }

  /** Any sync's outcome, however late, decides how long the next message waits. */
  private async heed<T extends Standing>(work: Promise<T | undefined>): Promise<T | undefined> {
    const result = await work;
    if (result) this.offline = result.outcome === "offline";
    return this.note(result);
  }

  private note<T extends Standing>(result: T | null | undefined): T | undefined {
    this.events.push(...(result?.events ?? []));
    return result ?? undefined;
  }
}
