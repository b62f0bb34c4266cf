// What the user sees, in the footer and in warnings, and what the model is told of it.

import { agentDir, realPath } from "./command.ts";
import { path, type sdk } from "./imports.ts";
import { QUIET } from "./knowledge.ts";
import type { Look, Worded } from "./link.ts";
import type { Reader } from "./transcript.ts";

export const MAY_BE_STALE =
  "The remote has not answered, so this conversation may be behind: turns made on other nodes are not here.";
const LOCAL_MEMORY = "The remote has not answered, so this is local memory and may be behind.";
const BROKEN = {
  user: "pi-hive did not answer, so memory is not kept current. `pi-hive doctor` says why.",
  model: `pi-hive did not answer, so memory may be missing or behind. Its files are in ${path.join(agentDir, "memory")}.`,
};
const TROUBLE_LEAD = "This trouble with the hive is for the user to fix. Act on it only if they ask; `pi-hive doctor` has the remedies.";

export class Display {
  private told = new Set<string>();
  private silentSince = 0;
  private state: "syncing" | "synced" | "offline" | "trouble" = "syncing";
  private readonly pinned = new Map<string, string>();

  /** Gives each warning once for as long as it holds. */
  update(ctx: sdk.ExtensionContext, { briefing, current }: Look, warnings: string[] = []): void {
    const unsynced = unsyncedFolder(ctx);
    const own = [...(unsynced ? [unsynced.user] : []), ...(briefing ? [] : [BROKEN.user]), ...warnings];
    const trouble = (briefing?.trouble ?? []).map((each) => each.user);
    const fresh = [...own, ...(ctx.hasUI ? trouble : [])].filter((text) => !this.told.has(text));
    if (fresh.length) tell(ctx, fresh.join("\n"), "warning");
    this.told = new Set([...own, ...trouble]);

    const since = briefing?.outcome === "offline" ? briefing.since * 1000 : 0;
    this.silentSince = current ? 0 : since || this.silentSince || Date.now();
    this.state = trouble.length || unsynced || !briefing ? "trouble" : current ? "synced" : "offline";
  }

  /** With no screen, this is the only time that the user hears of trouble. */
  happened(ctx: sdk.ExtensionContext, texts: string[]): void {
    if (texts.length) tell(ctx, texts.join("\n"), "warning");
    for (const text of texts) this.told.add(text);
  }

  footer(ctx: sdk.ExtensionContext, waiting: boolean): void {
    const text = {
      trouble: "needs attention (/hive)",
      offline: `offline since ${clock(this.silentSince)}`,
      syncing: "syncing",
      synced: waiting ? "syncing" : "synced",
    }[this.state];
    const colour = this.state === "trouble" ? "warning" : "dim";
    ctx.ui.setStatus("pi-hive", ctx.mode === "tui" ? ctx.ui.theme.fg(colour, `hive: ${text}`) : `hive: ${text}`);
  }

  /** Keeps a line above the editor, where no redraw wipes it. With no screen it is said once. */
  pin(ctx: sdk.ExtensionContext, subject: string, text: string): void {
    if (this.pinned.get(subject) === text) return;
    this.pinned.set(subject, text);
    if (ctx.mode === "tui") return this.draw(ctx);
    tell(ctx, text, "warning");
    if (ctx.hasUI) complain(text); // a program in RPC mode need not show notifications
  }

  /** With no `subject`, every line. */
  unpin(ctx: sdk.ExtensionContext, subject?: string): void {
    if (subject) this.pinned.delete(subject);
    else this.pinned.clear();
    this.draw(ctx);
  }

  /** pi clears the screen when it opens a session. */
  reopened(ctx: sdk.ExtensionContext): void {
    if (ctx.mode === "tui") this.told.clear();
    this.draw(ctx);
  }

  private draw(ctx: sdk.ExtensionContext): void {
    if (ctx.mode !== "tui") return;
    const lines = [...this.pinned.values()].map((text) => ctx.ui.theme.fg("warning", text));
    ctx.ui.setWidget("pi-hive", lines.length ? lines : undefined);
  }
}

/** The notices for the model. */
export function noticesOf(ctx: sdk.ExtensionContext, { briefing, current }: Look): string[] {
  if (!briefing) return [BROKEN.model];
  const trouble = [unsyncedFolder(ctx) ?? [], briefing.trouble].flat().map((each) => `- ${each.model}`);
  const unsaid = !current && briefing.outcome !== "offline" ? [LOCAL_MEMORY] : [];
  return [...briefing.remarks, ...unsaid, ...(trouble.length ? [TROUBLE_LEAD, ...trouble] : [])];
}

/** Tells the model something, once. Providers have no role for it but the user's. */
export function sendEvent(pi: sdk.ExtensionAPI, text: string, { display = false } = {}): void {
  pi.sendMessage({ customType: "pi-hive-event", content: `From the hive, not from the user: ${text}`, display }, QUIET);
}

export function tell(ctx: sdk.ExtensionContext, text: string, level: "info" | "warning"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else complain(text);
}

/** A sub-agent inside the terminal interface has no UI of its own, and must not write over that screen. */
function complain(text: string): void {
  if (!process.stdin.isRaw) console.error(text.replace(/^/gm, "pi-hive: "));
}

/** A warning if pi keeps this session where nothing syncs it. */
export function unsyncedFolder(ctx: Reader): Worded | undefined {
  const folder = realPath(path.dirname(ctx.sessionManager.getSessionFile() ?? ""));
  const sessions = path.join(realPath(agentDir), "sessions");
  if ((folder + path.sep).startsWith(sessions + path.sep)) return undefined;
  const problem = `This session is kept in ${folder}, outside the hive, so it does not sync.`;
  const remedy = `Remove sessionDir from settings.json, --session-dir or PI_CODING_AGENT_SESSION_DIR, and pi keeps sessions in ${sessions}.`;
  return { user: `${problem} ${remedy}`, model: problem };
}

/** Local time, with the day unless it is today. */
function clock(milliseconds: number): string {
  const time = new Date(milliseconds);
  const day = time.toDateString() === new Date().toDateString() ? "" : time.toDateString().slice(4, 11);
  return day + time.toTimeString().slice(0, 5);
}
