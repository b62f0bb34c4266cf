// /hive: choosing a session from any node.

import { ask, read, within } from "./command.ts";
import { tell, unsyncedFolder } from "./display.ts";
import { path, type sdk } from "./imports.ts";
import { WAIT } from "./link.ts";
import { openSession } from "./sessions.ts";

interface Row {
  session: string;
  node: string;
  date: string;
  cwd: string;
  title: string;
}

export async function showStatus(ctx: sdk.ExtensionContext): Promise<void> {
  const { text } = await read(["status", "--local"], ctx.sessionManager.getSessionId());
  tell(ctx, [text, ...unsyncedFolder(ctx)].join("\n"), "info");
}

/** `words` is what follows /hive. */
export async function pick(ctx: sdk.ExtensionCommandContext, words: string): Promise<void> {
  if (words) {
    if (!(await openSession(ctx, words))) tell(ctx, `No single session has the id ${words}.`, "warning");
    return;
  }
  await showStatus(ctx);
  const sessions = (await within(WAIT.transfer, ask<{ sessions: Row[] }>(["sessions", "--limit=15"], "sessions")))?.sessions ?? [];
  const rows = sessions.map((each, index) => `${index + 1}. ${each.date} UTC  ${each.node}  ${path.basename(each.cwd)}  ${each.title}`);
  const chosen = rows.length ? await ctx.ui.select("Continue a session from any node", rows) : undefined;
  if (chosen) await openSession(ctx, sessions[rows.indexOf(chosen)].session);
}
