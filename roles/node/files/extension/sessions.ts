// Finding a session from any node, and having pi switch to it, so that every extension starts on the real one.

import { within } from "./command.ts";
import { run } from "./engine.ts";
import type { sdk } from "./imports.ts";
import { WAIT } from "./link.ts";
import { newestLeaf, readEntries } from "./transcript.ts";
import { steerOpening } from "./undocumented.ts";

export const HIVE_COMMAND = "Continue a session from any node: /hive [WORDS | ID | status | bring | help]";
export const MOVE = "--move";

/** The context of the session that pi has switched to. */
export type Switched = Parameters<NonNullable<SwitchOptions["withSession"]>>[0];
type SwitchOptions = NonNullable<Parameters<sdk.ExtensionCommandContext["switchSession"]>[1]>;

/** The output of `pi-hive continue --dry-run`. `folder` is where the session goes on here. */
export interface Found {
  path: string;
  folder: string;
  node: string;
  error: string;
}

/** With no `path`, a new session. With no `leaf`, at the newest turn. `note` is for the user. */
export interface Target {
  path?: string;
  folder: string;
  leaf?: string;
  note?: string;
}

/** The session with this id, or else the newest for the folder. */
export async function find(cwd: string, mode: sdk.ExtensionContext["mode"], id?: string): Promise<Partial<Found> | undefined> {
  const words = ["continue", "--dry-run", "--no-sync", ...(mode === "tui" ? [] : ["--program"]), ...(id ? [id] : [])];
  return (await within(WAIT.remote, run<Partial<Found>>(words, { cwd })))?.result;
}

/** Opens the session with this id in its folder on this node. False if no single session has the id. */
export async function openSession(ctx: sdk.ExtensionCommandContext, id: string): Promise<boolean> {
  const found = await find(ctx.cwd, ctx.mode, id);
  if (found?.path && found.folder) await switchTo(ctx, { path: found.path, folder: found.folder });
  return !!found?.path;
}

/** Nothing if another extension refuses the switch. */
export async function switchTo(ctx: sdk.ExtensionCommandContext, { path, folder, leaf }: Target): Promise<Switched | undefined> {
  let switched: Switched | undefined;
  const options = { withSession: async (next: Switched) => void (switched = next) };
  if (path) {
    const stopSteering = steerOpening(path, folder, leaf ?? newestLeaf(readEntries(path)));
    await ctx.switchSession(path, options).finally(stopSteering);
  } else await ctx.newSession(options);
  return switched;
}

/** Only a command may switch sessions. pi numbers ours if another extension has one of the same name. */
export function runOwnCommand(pi: sdk.ExtensionAPI): void {
  const name = pi.getCommands().find((command) => command.description === HIVE_COMMAND)?.name;
  pi.sendUserMessage(`/${name} ${MOVE}`, { expandPromptTemplates: true });
}
