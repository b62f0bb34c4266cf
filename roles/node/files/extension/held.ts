// A shared session's transcript travels, so it may not use a file that a private session changed.

import { agentDir, realPath } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import { path, type sdk } from "./imports.ts";
import { PRIVATE } from "./pause.ts";
import { fileOf } from "./writes.ts";

const TOOL_REFUSED =
  "Nothing was done: a private session changed that file, and this session's transcript travels. Do not try another way. " +
  "The user can release the file with `pi-hive share`, or go on in a private session.";

export function registerHeld(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  pi.on("input", ({ text }, ctx) => {
    const name = heldCommand(pi, conversation, text);
    if (!name) return undefined;
    tell(ctx, `Nothing was sent: a private session changed ${name}. Release it with \`pi-hive share\`, or use \`pi --private\`.`, "warning");
    if (ctx.mode === "tui") ctx.ui.setEditorText(text);
    return { action: "handled" };
  });

  pi.on("tool_call", (event, ctx) => {
    const held = heldFiles(conversation);
    if (!held.length) return undefined;
    const [file, command] = [fileOf(event, ctx), String((event.input as { command?: unknown }).command)];
    // A bare name, such as AGENTS.md, is more likely a project's file.
    const inCommand = (name: string) => command.includes(name.includes("/") ? name : path.join(path.basename(agentDir), name));
    return held.some((name) => file === realFile(name) || inCommand(name)) ? { block: true, reason: TOOL_REFUSED } : undefined;
  });
}

/** The held skill or prompt template that pi would put in place of this message. */
export function heldCommand(pi: sdk.ExtensionAPI, conversation: Conversation, text: string): string | undefined {
  const held = heldFiles(conversation);
  if (!held.length) return undefined;
  const [word] = text.split(/\s/, 1);
  const command = pi.getCommands().find(({ name }) => `/${name}` === word);
  return command && held.find((name) => realFile(name) === realPath(command.sourceInfo.path));
}

function heldFiles(conversation: Conversation): string[] {
  return process.env[PRIVATE] ? [] : Object.keys(conversation.briefing?.held ?? {});
}

function realFile(name: string): string {
  return realPath(path.join(agentDir, name));
}
