// What the user sees: the footer, and warnings.

import { agentDir, realPath } from "./command.ts";
import { path, type sdk } from "./imports.ts";
import type { Look } from "./link.ts";

export const MAY_BE_STALE =
  "The remote has not answered, so this conversation may be behind: turns made on other nodes are not here.";
const LOCAL_MEMORY = "The remote has not answered, so this is local memory and may be behind.";
const BROKEN = `pi-hive did not answer; \`pi-hive doctor\` says why. Memory is in ${path.join(agentDir, "memory")}.`;

export class Display {
  private told = new Set<string>();
  private silentSince = 0;
  private state: "syncing" | "synced" | "offline" | "trouble" = "syncing";
  private readonly pinned = new Map<string, string>();

  /** Gives each warning once for as long as it holds. */
  update(ctx: sdk.ExtensionContext, { briefing, current }: Look, warnings: string[] = []): void {
    const own = [...unsyncedFolder(ctx), ...warnings];
    const trouble = !briefing ? [BROKEN] : briefing.attention ? briefing.notices : [];
    const fresh = [...own, ...(ctx.hasUI ? trouble : [])].filter((text) => !this.told.has(text));
    if (fresh.length) tell(ctx, fresh.join("\n"), "warning");
    this.told = new Set([...own, ...trouble]);

    const since = briefing?.outcome === "offline" ? briefing.since * 1000 : 0;
    this.silentSince = current ? 0 : since || this.silentSince || Date.now();
    this.state = trouble.length || unsyncedFolder(ctx).length ? "trouble" : current ? "synced" : "offline";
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
  const unsaid = !current && briefing?.outcome !== "offline" ? [LOCAL_MEMORY] : [];
  return [...unsyncedFolder(ctx), ...(briefing ? [...briefing.notices, ...unsaid] : [BROKEN])];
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
export function unsyncedFolder(ctx: sdk.ExtensionContext): string[] {
  const folder = realPath(path.dirname(ctx.sessionManager.getSessionFile() ?? ""));
  const sessions = path.join(realPath(agentDir), "sessions");
  if ((folder + path.sep).startsWith(sessions + path.sep)) return [];
  return [
    `This session is kept in ${folder}, outside the hive, so it does not sync. Remove sessionDir from ` +
      `settings.json, --session-dir or PI_CODING_AGENT_SESSION_DIR, and pi keeps sessions in ${sessions}.`,
  ];
}

/** A warning if the session's model is missing here, so that pi has put another in its place. */
export function otherModel(ctx: sdk.ExtensionContext): string | undefined {
  const used = ctx.sessionManager.getBranch().flatMap((entry) => {
    if (entry.type === "model_change") return [[entry.provider, entry.modelId]];
    return entry.type === "message" && entry.message.role === "assistant" ? [[entry.message.provider, entry.message.model]] : [];
  });
  const [provider, id] = used.at(-1) ?? [];
  if (!provider || !ctx.model || (ctx.model.provider === provider && ctx.model.id === id)) return undefined;
  if (ctx.modelRegistry.getAvailable().some((model) => model.provider === provider && model.id === id)) return undefined;
  return (
    `This session used ${provider}/${id}, which this node lacks or is not logged in to. A message sends its whole ` +
    `history to ${ctx.model.provider}/${ctx.model.id}; /model picks another.`
  );
}

/** Local time, with the day unless it is today. */
function clock(milliseconds: number): string {
  const time = new Date(milliseconds);
  const day = time.toDateString() === new Date().toDateString() ? "" : time.toDateString().slice(4, 11);
  return day + time.toTimeString().slice(0, 5);
}
