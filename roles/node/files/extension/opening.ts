// Which session the user asked for. pi chooses one before the hive has synced, so its choice may be stale.

import { fs, path, type sdk } from "./imports.ts";
import { lastNode } from "./knowledge.ts";
import { find, type Found, type Target } from "./sessions.ts";
import { hasTurns, type Reader } from "./transcript.ts";
import { piFlags } from "./undocumented.ts";

// `pi-hive continue` names the transcript to open here. pi itself opens one only in its recorded folder.
const NAMED = "PI_HIVE_SESSION";

export interface Wish {
  /** `--continue`: the newest session for this folder, from any node. */
  newest?: boolean;
  file?: string;
  /** `--session-id`, which pi did not find on this node. */
  id?: string;
  /** The transcript that this session is a whole copy of. */
  original?: string;
  name?: string;
}

/** Only for the first session of a process. Later ones, such as sub-agents', share its arguments. */
export function wishOfCommandLine(ctx: Reader): Wish {
  const [flags, file] = [piFlags(), process.env[NAMED]];
  delete process.env[NAMED];
  return {
    newest: !!flags.continue && !flags.session && !flags.resume,
    file,
    id: hasTurns(ctx) ? undefined : flags.sessionId,
    original: flags.fork && ctx.sessionManager.getHeader()?.parentSession,
    name: flags.name,
  };
}

/** Whether a stale node would get the wrong session, or the wrong turns. */
export function wishesToResume({ newest, file, id, original }: Wish): boolean {
  return !!(newest || file || id || original);
}

/** The session to move to, if the open one is not the one that was asked for. */
export async function wishedFor(wish: Wish, ctx: sdk.ExtensionContext, node: string | undefined): Promise<Target | undefined> {
  const reader = { cwd: ctx.cwd, sessionManager: ctx.sessionManager }; // pi may end the session meanwhile
  return otherSession(wish, reader, wish.newest ? await find(ctx.cwd, ctx.mode) : undefined, node);
}

/** `newest` is the engine's answer to `--continue`. */
export function otherSession(wish: Wish, ctx: Reader, newest: Partial<Found> | undefined, node: string | undefined): Target | undefined {
  const open = ctx.sessionManager.getSessionFile() ?? "";
  const file = wish.file ?? newest?.path ?? (wish.id && namesake(open, wish.id));
  const note = newest?.node && `Continuing the session that began on ${newest.node}. /new starts another.`;
  if (file) return file === open ? undefined : { path: file, folder: ctx.cwd, note };
  // pi opened a session that is continued elsewhere only by choice, such as that of the master's chat bridge.
  return newest?.error && node && hasTurns(ctx) && lastNode(ctx) !== node ? { folder: ctx.cwd } : undefined;
}

/** The name that the open session had before `--name`, or "". */
export function earlierName(ctx: Reader): string {
  const names = ctx.sessionManager.getEntries().flatMap((entry) => (entry.type === "session_info" ? (entry.name ?? "") : []));
  return names.at(-2) ?? "";
}

/** Whether pi is about to print the header of a session that may be the wrong one. */
export function printsHeaderFirst(): boolean {
  const flags = piFlags();
  return flags.mode === "json" && !flags.noSession && !flags.sessionDir && !!(flags.continue || flags.sessionId || process.env[NAMED]);
}

function namesake(open: string, id: string): string | undefined {
  const folder = path.dirname(open);
  const names = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : [];
  const name = names.find((each) => each.slice(each.indexOf("_")) === `_${id}.jsonl`);
  return name && path.join(folder, name);
}
