// Extensions, packages and commands that arrive while pi is open. pi loads them only at its start, or on /reload.

import { agentDir } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import { fs, path, type sdk } from "./imports.ts";
import { enabledResources } from "./resources.ts";

export function registerReloadHint(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  let loaded = new Map([...versionsIn("extensions"), ...packageVersions()]);
  // pi gets the prompts once more after the first sync.
  pi.on("resources_discover", () => void (loaded = new Map([...loaded, ...versionsIn("prompts")])));

  conversation.onReady.push((ctx) => {
    if (!ctx.hasUI) return;
    const prompts = loaded.has("prompts") ? versionsIn("prompts") : [];
    const now = [...versionsIn("extensions"), ...packageVersions(), ...prompts];
    const changed = now.filter(([name, version]) => loaded.get(name) !== version).map(([name]) => name);
    loaded = new Map(now);
    if (changed.length) tell(ctx, `New or changed since pi started: ${changed.join(", ")}. /reload loads that.`, "info");
  });

  // pi would send a command that it does not know to the model, as text.
  pi.on("input", async ({ text }, ctx) => {
    const name = /^\/(\S+)/.exec(text)?.[1];
    if (!name || !conversation.ctx || ctx.mode !== "tui" && ctx.mode !== "rpc") return undefined;
    if (pi.getCommands().some((command) => command.name === name)) return undefined;
    const { promptPaths, skillPaths } = await enabledResources();
    const prompts = promptPaths.map((file) => path.basename(file, ".md"));
    const skills = skillPaths.map((file) => `skill:${path.basename(path.dirname(file))}`);
    if (![...prompts, ...skills].includes(name)) return undefined;
    tell(ctx, `/${name} arrived after pi started, so nothing was sent. Type /reload, then /${name} again.`, "warning");
    return { action: "handled" };
  });
}

/** The folder itself comes first, so that an empty one is known too. An extension may write in its own folder. */
function versionsIn(folder: string): [string, number][] {
  const stat = (name: string) => fs.statSync(path.join(agentDir, name), { throwIfNoEntry: false });
  const names = stat(folder)?.isDirectory() ? fs.readdirSync(path.join(agentDir, folder)) : [];
  const version = (name: string) => (stat(name)?.isDirectory() ? stat(`${name}/index.ts`) : stat(name))?.mtimeMs ?? 0;
  const loadable = names.filter((name) => /^[^.]+$|^[^.].*\.(ts|js|md)$/.test(name)).map((name) => `${folder}/${name}`);
  return [[folder, 0], ...loadable.map((name): [string, number] => [name, version(name)])];
}

function packageVersions(): [string, number][] {
  try {
    const { packages = [] } = JSON.parse(fs.readFileSync(path.join(agentDir, "settings.json"), "utf8").trim());
    return packages.map((each: string | { source: string }) => [typeof each === "string" ? each : each.source, 0]);
  } catch {
    return []; // pi names what is wrong with its settings
  }
}
