// What the model may not write: a mask, and a whole file over changes that it has never seen.

import { agentDir, realPath, within } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { request } from "./engine.ts";
import { fs, os, path, type sdk } from "./imports.ts";
import { firstTurns, masksIn } from "./knowledge.ts";
import { WAIT } from "./link.ts";
import { dataOf } from "./transcript.ts";

const FILE_SEEN = "pi-hive-seen";
const READ_ONLY_TOOL = /^(read|grep|find|ls|(hive_)?(recall|remember))$/;
// A close carries working memory over, masks and all, and the node that has a value gets it back.
const CLOSE = /\bpi-hive\s+close\b/;
const MASK_REFUSED =
  "Nothing was done: this holds a mask, `[masked by pi-hive …]`, which is not the real value and would replace it. " +
  "Read the file again, and keep the value that it has here. If it has none, ask the user for it. " +
  "Only `pi-hive close` takes a mask as it is, in the same shell command.";

/** The conversation saw this file of the agent directory as it was at `commit` on `node`. */
interface FileSeen {
  path: string;
  commit: string;
  node: string;
}

export function registerWrites(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  const seeing = new Map<string, FileSeen>();

  pi.on("tool_call", async (event, ctx) => {
    const file = fileOf(event, ctx);
    if (addsMask(event, file)) return { block: true, reason: MASK_REFUSED };
    const name = file && path.relative(realPath(agentDir), file);
    if (!conversation.ctx || !name || name.startsWith("../") || !["read", "write"].includes(event.toolName)) return undefined;
    const seen = event.toolName === "write" ? lastSeen(ctx, name) : undefined;
    const asked = request<FileSeen & { changers: string[] }>("conversation.file", { path: name, commit: seen?.commit, node: seen?.node });
    const now = await within(WAIT.local, asked);
    if (now?.changers.length) {
      const reason = `Nothing was written: ${name} was changed on ${now.changers.join(" and ")} since this conversation saw it.`;
      return { block: true, reason: `${reason} Read it again with the read tool, and keep those changes in what you write.` };
    }
    if (now) seeing.set(event.toolCallId, { path: name, commit: now.commit, node: now.node });
    return undefined;
  });

  // A read that finds the file gone has seen that too.
  pi.on("tool_result", ({ toolCallId, toolName, isError }) => {
    const seen = seeing.get(toolCallId);
    seeing.delete(toolCallId);
    if (seen && (!isError || (toolName === "read" && !fs.existsSync(path.join(agentDir, seen.path))))) pi.appendEntry(FILE_SEEN, seen);
  });
}

/** A file that the conversation has not read counts as seen when the conversation began. */
function lastSeen(ctx: sdk.ExtensionContext, name: string): Partial<FileSeen> | undefined {
  const records = ctx.sessionManager.getBranch().flatMap((entry) => dataOf<FileSeen>(entry, FILE_SEEN) ?? []);
  return records.findLast((each) => each.path === name) ?? firstTurns(ctx);
}

/** A file that came from another node may hold masks, and keeps them. */
function addsMask({ toolName, input }: sdk.ToolCallEvent, file: string | undefined): boolean {
  const given = input as { command?: unknown; content?: unknown; edits?: { oldText?: string; newText?: string }[] };
  const written = masksIn(JSON.stringify(input));
  if (!written.length || READ_ONLY_TOOL.test(toolName)) return false;
  if (toolName === "bash") return !CLOSE.test(String(given.command));
  if (toolName === "edit" && given.edits) {
    const [before, after] = [given.edits.map((each) => each.oldText), given.edits.map((each) => each.newText)];
    return hasMore(masksIn(after.join("\n")), masksIn(before.join("\n")));
  }
  const isFile = toolName === "write" && file && fs.statSync(file, { throwIfNoEntry: false })?.isFile();
  return hasMore(written, isFile ? masksIn(fs.readFileSync(file, "utf8")) : []);
}

function hasMore(masks: string[], allowed: string[]): boolean {
  const count = (list: string[], mask: string) => list.filter((each) => each === mask).length;
  return masks.some((mask) => count(masks, mask) > count(allowed, mask));
}

/** The file that a tool names, as pi reads the name, and with its links resolved. */
export function fileOf({ input }: sdk.ToolCallEvent, ctx: sdk.ExtensionContext): string | undefined {
  const name = (input as { path?: unknown }).path;
  if (typeof name !== "string") return undefined;
  const resolved = (file: string): string =>
    fs.existsSync(file) ? fs.realpathSync(file) : path.join(resolved(path.dirname(file)), path.basename(file));
  return resolved(path.resolve(ctx.cwd, name.replace(/^@/, "").replace(/^~(?=\/)/, os.homedir())));
}
