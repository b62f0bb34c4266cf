// The open session's file, which sync, other nodes and git used by hand all write to.

import { agentDir, realPath } from "./command.ts";
import { fs, os, path, type sdk } from "./imports.ts";
import type { Briefing } from "./link.ts";

type Entry = sdk.SessionEntry;
/** The part of a context that also exists before a session starts. */
export type Reader = Pick<sdk.ExtensionContext, "cwd" | "sessionManager">;

const ORIGIN = "pi-hive";

export class Transcript {
  readonly file: string;
  /** The entries in the file that pi has not read. */
  arrived: Entry[] = [];
  /** The file as last read, if anything had arrived. */
  private stored: Entry[] = [];
  private readonly manager: sdk.ExtensionContext["sessionManager"];
  private forgettingsRead = forgettings();
  private checked?: { inode: number; bytes: number; entries: number };

  constructor(ctx: sdk.ExtensionContext, file: string) {
    this.manager = ctx.sessionManager;
    this.file = file;
  }

  get bytes(): number {
    return fs.statSync(this.file, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Whether pi may hold text that has been forgotten since it read the file. */
  get outdated(): boolean {
    return forgettings() !== this.forgettingsRead;
  }

  /** What pi has and what has arrived, in the file's order. */
  get entries(): Entry[] {
    const stored = idsOf(this.stored);
    return [...this.stored, ...this.manager.getEntries().filter((entry) => !stored.has(entry.id))];
  }

  /** pi has read the file again. */
  reread(): void {
    [this.arrived, this.stored, this.checked, this.forgettingsRead] = [[], [], undefined, forgettings()];
  }

  /** Adds what this session lacks of the newest branch of the one that it was copied from. */
  takeTurnsOf(original: string): void {
    if (!fs.existsSync(original) || !fs.existsSync(this.file)) return;
    const [theirs, ours] = [readEntries(original), idsOf(readEntries(this.file))];
    const byId = new Map(theirs.map((entry) => [entry.id, entry]));
    const lacking = [];
    for (let entry = byId.get(newestLeaf(theirs) ?? ""); entry && !ours.has(entry.id); entry = byId.get(entry.parentId ?? "")) {
      ours.add(entry.id);
      lacking.unshift(entry);
    }
    if (lacking.some(isTurn)) fs.appendFileSync(this.file, asLines(lacking));
  }

  /** Notes what others added, and puts back what pi wrote and the file has lost, as to `git reset --hard`. */
  check(): void {
    const ours = this.manager.getEntries();
    const stat = fs.statSync(this.file, { throwIfNoEntry: false });
    if (!stat && !this.checked) return; // pi writes the file only once there is a conversation
    if (stat && stat.ino === this.checked?.inode) {
      const bytes = this.checked.bytes + Buffer.byteLength(asLines(ours.slice(this.checked.entries)));
      if (stat.size === bytes) return void (this.checked = { inode: stat.ino, bytes, entries: ours.length });
    }
    const text = stat ? fs.readFileSync(this.file, "utf8") : "";
    const stored = parseLines(text);
    const [ourIds, storedIds] = [idsOf(ours), idsOf(stored)];
    this.arrived = stored.filter(isEntry).filter((entry) => !ourIds.has(entry.id));
    this.stored = this.arrived.length ? stored.filter(isEntry) : [];
    if (this.outdated) {
      // What is missing may have been removed on purpose.
      this.checked = stat && { inode: stat.ino, bytes: stat.size, entries: ours.length };
      return;
    }
    const lost = asLines(ours.filter((entry) => !storedIds.has(entry.id)));
    const header = stored.some((entry) => entry.type === "session") ? "" : asLines([this.manager.getHeader()]);
    const added = lost && !header && !text.endsWith("\n") ? `\n${lost}` : lost;
    if (header) {
      fs.mkdirSync(path.dirname(this.file), { recursive: true });
      fs.writeFileSync(this.file, header + added + text);
    } else if (added) fs.appendFileSync(this.file, added);
    const bytes = Buffer.byteLength(header + added) + (stat?.size ?? 0);
    this.checked = { inode: stat?.ino ?? fs.statSync(this.file).ino, bytes, entries: ours.length };
  }
}

/** How many forgettings this node has followed. */
export function forgettings(): number {
  const folder = path.join(agentDir, ".hive", "forgotten");
  return fs.existsSync(folder) ? fs.readdirSync(folder).length : 0;
}

export function readEntries(file: string): Entry[] {
  return parseLines(fs.readFileSync(file, "utf8")).filter(isEntry);
}

/** Where the newest turn's branch ends. pi goes by the last line, which may be a note that an idle pi put on an old turn. */
export function newestLeaf(entries: Entry[]): string | undefined {
  let leaf = entries.findLast(isTurn)?.id;
  for (const entry of entries) if (leaf && entry.parentId === leaf) leaf = entry.id;
  return leaf;
}

export function isTurn(entry: Entry): boolean {
  if (entry.type === "message") return (entry.message?.role ?? "system") !== "system";
  return entry.type === "compaction" || entry.type === "branch_summary";
}

export function hasTurns(ctx: Reader): boolean {
  return ctx.sessionManager.getEntries().some(isTurn);
}

/** The data of an entry that `appendEntry` made with this type. */
export function dataOf<T>(entry: Entry | undefined, customType: string): T | undefined {
  return entry?.type === "custom" && entry.customType === customType ? (entry.data as T) : undefined;
}

/** The data of the last such entry. */
export function lastData<T>(entries: Entry[], customType: string): T | undefined {
  const last = entries.findLast((entry) => dataOf(entry, customType));
  return dataOf<T>(last, customType);
}

/** pi's header has the folder, but not the home directory or project by which other nodes find it. */
export function recordOrigin(pi: sdk.ExtensionAPI, ctx: sdk.ExtensionContext, briefing: Briefing | undefined): void {
  const session = ctx.sessionManager.getSessionId();
  const isOurs = (entry: Entry) => dataOf<{ session?: string }>(entry, ORIGIN)?.session === session;
  if (ctx.sessionManager.getHeader()?.cwd !== ctx.cwd || ctx.sessionManager.getEntries().some(isOurs)) return;
  // pi's folder has its links resolved. The shell's may still lie under the home directory, as in ~/code -> /data.
  const [home, typed] = [os.homedir(), process.env.PWD ?? ""];
  const asTyped = typed.startsWith(`${home}/`) && realPath(typed) === ctx.cwd;
  const folder = asTyped ? { home, cwd: typed } : { home: realPath(home), cwd: ctx.cwd };
  const [project, root] = [briefing?.project || undefined, briefing?.root || undefined];
  pi.appendEntry(ORIGIN, { session, ...folder, project, root, program: ctx.mode !== "tui" });
}

/** Like pi, this skips a torn line. */
function parseLines(text: string): sdk.FileEntry[] {
  return text.split("\n").flatMap((line) => {
    try {
      const entry = JSON.parse(line.trim());
      return typeof entry?.id === "string" ? [entry] : [];
    } catch {
      return [];
    }
  });
}

function isEntry(entry: sdk.FileEntry): entry is Entry {
  return entry.type !== "session";
}

function asLines(entries: unknown[]): string {
  return entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
}

function idsOf(entries: sdk.FileEntry[]): Set<string> {
  return new Set(entries.map((entry) => entry.id));
}
