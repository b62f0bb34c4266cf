// Private sessions: they get memory, and nothing of them leaves this node unless the user agrees.

import { agentDir, background, realPath, within } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import { fs, os, path, type sdk } from "./imports.ts";
import { WAIT } from "./link.ts";
import { hasTurns } from "./transcript.ts";
import { piFlags } from "./undocumented.ts";

const PRIVATE_MARKER = "pi-hive-private";
// Sub-agents and commands inherit it. It holds this process's id if it ends with the open session.
const PRIVATE = "PI_HIVE_PRIVATE";
// The id of the private session that may write to memory until its answer is complete.
const SHARING = "PI_HIVE_SHARING";
const WRITES_MEMORY = /\bpi-hive\b[^\n;|&]*\s(close\s(?!\s*(-h|--help)\b)|tidy\s.*--apply\b)/;
const ANSWER_WITHIN = 120_000; // a program in RPC mode may never answer
const PRIVATE_FOOTER = "(private session, stays here)";
const NOT_SHARED = "This session is private, so nothing was written to the shared memory.";
const WAS_SHARED = "This session is private from here on. What it has shared already stays shared.";
const SENT_SWALLOWED = Symbol.for("pi-hive.private-message");

export function registerPrivate(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  pi.registerFlag("private", { type: "boolean", description: "Keep this session on this node, out of the hive" });
  let isPrivate = false;

  /** The marker stays with the transcript when it is resumed or copied. */
  function keepHome(ctx: sdk.ExtensionContext, { inherited = false } = {}): void {
    process.env[PRIVATE] ||= String(process.pid);
    ctx.ui.setStatus(PRIVATE_MARKER, ctx.mode === "tui" ? ctx.ui.theme.fg("accent", PRIVATE_FOOTER) : PRIVATE_FOOTER);
    const file = ctx.sessionManager.getSessionFile();
    if (file) hideFromGit(file);
    if (!file || isMarked(ctx)) return;
    if (hasTurns(ctx) && !inherited) tell(ctx, WAS_SHARED, "warning");
    pi.appendEntry(PRIVATE_MARKER, {});
  }

  function settle(ctx: sdk.ExtensionContext): void {
    if ((isPrivate ||= !!conversation.briefing?.private)) keepHome(ctx);
  }

  pi.on("session_start", (event, ctx) => {
    if (pi.getFlag("private")) process.env[PRIVATE] = "always";
    const parent = event.reason === "new" && ctx.sessionManager.getHeader()?.parentSession;
    isPrivate = !!process.env[PRIVATE] || isMarked(ctx) || (!!parent && isHiddenFromGit(parent));
    // `pi -c` may only be passing through a shared session, so that one is marked when pi stays.
    const isNew = !hasTurns(ctx) || event.reason === "fork" || !!piFlags().fork;
    if (isPrivate && (isNew || isMarked(ctx))) keepHome(ctx, { inherited: true });
    else ctx.ui.setStatus(PRIVATE_MARKER, undefined);
  });
  conversation.onReady.push(settle);
  pi.on("before_agent_start", (_event, ctx) => settle(ctx));
  pi.on("user_bash", (_event, ctx) => void settle(ctx));
  pi.on("session_shutdown", ({ reason }) => {
    delete process.env[SHARING];
    if (process.env[PRIVATE] === String(process.pid) && (reason === "new" || reason === "resume")) delete process.env[PRIVATE];
  });

  // A user's own skill may write the files in any way.
  pi.on("input", async ({ text }, ctx) => {
    if (/^\/skill:remember\b/.test(text) && !(await mayShare(ctx))) return { action: "handled" };
  });
  pi.on("tool_call", async (event, ctx) => {
    if (writesMemory(event, ctx) && !(await mayShare(ctx))) return { block: true, reason: `${NOT_SHARED} Do not try another way.` };
  });
  pi.on("agent_settled", () => void delete process.env[SHARING]);
  sendSwallowedMessage(pi, conversation);
}

/** Whether this session may write to the shared memory. In a private one the user is asked, once for each answer. */
export async function mayShare(ctx: sdk.ExtensionContext): Promise<boolean> {
  const session = ctx.sessionManager.getSessionId();
  if (!process.env[PRIVATE] || process.env[SHARING] === session) return true;
  const question = "Write to the memory that every node shares? The transcript stays here.";
  const agreed = ctx.hasUI && (await ctx.ui.confirm("This session is private", question, { timeout: ANSWER_WITHIN }));
  if (agreed) process.env[SHARING] = session;
  else tell(ctx, ctx.hasUI ? NOT_SHARED : `${NOT_SHARED} /remember in pi's terminal interface asks first.`, "warning");
  return agreed;
}

function writesMemory({ toolName, input }: sdk.ToolCallEvent, ctx: sdk.ExtensionContext): boolean {
  const given = input as { command?: unknown; path?: unknown };
  if (toolName === "bash") return WRITES_MEMORY.test(String(given.command));
  if (toolName !== "write" && toolName !== "edit") return false;
  const file = path.resolve(ctx.cwd, String(given.path).replace(/^@/, "").replace(/^~(?=\/)/, os.homedir()));
  return inAgentDir(file).startsWith("memory/");
}

function isMarked(ctx: sdk.ExtensionContext): boolean {
  return ctx.sessionManager.getEntries().some((entry) => entry.type === "custom" && entry.customType === PRIVATE_MARKER);
}

/** In the form that the engine's sessions/private.py reads. The second rule is for the folder of its sub-agents. */
function hideFromGit(file: string): void {
  if (!inAgentDir(file).startsWith("sessions/") || isHiddenFromGit(file) || !fs.existsSync(path.join(agentDir, ".git"))) return;
  fs.mkdirSync(path.dirname(excludeFile()), { recursive: true });
  fs.appendFileSync(excludeFile(), `\n# private session\n${ruleFor(file)}\n${ruleFor(file).replace(/\.jsonl$/, "")}/\n`);
}

function isHiddenFromGit(file: string): boolean {
  return fs.existsSync(excludeFile()) && fs.readFileSync(excludeFile(), "utf8").includes(`# private session\n${ruleFor(file)}\n`);
}

function excludeFile(): string {
  return path.join(agentDir, ".git", "info", "exclude");
}

function ruleFor(file: string): string {
  return `/${inAgentDir(file).replace(/[*?[\\ ]/g, "\\$&").replace(/[\n\r]/g, "?")}`;
}

function inAgentDir(file: string): string {
  return path.relative(realPath(agentDir), path.join(realPath(path.dirname(file)), path.basename(file)));
}

/** pi takes the word after an extension's flag for its value, even in `pi --private "a message"`, and drops it. */
function sendSwallowedMessage(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  const text = piFlags().unknownFlags?.get("private");
  if (typeof text !== "string" || process.argv.includes(`--private=${text}`)) return;
  const started = new Promise<true>((resolve) => pi.on("agent_start", () => resolve(true)));
  const settled = new Promise<void>((resolve) => pi.on("agent_settled", () => resolve()));

  const send = async (ctx: sdk.ExtensionContext) => {
    if ((await conversation.catchUp()) || Reflect.has(globalThis, SENT_SWALLOWED)) return;
    Reflect.set(globalThis, SENT_SWALLOWED, true);
    pi.sendUserMessage(text, { expandPromptTemplates: true, deliverAs: "followUp" });
    // Print mode ends as soon as it has started.
    if (!ctx.hasUI && (await within(WAIT.remote + WAIT.transfer, started))) await settled;
  };
  pi.on("resources_discover", async (_event, ctx) => {
    if (ctx.mode === "tui") setImmediate(() => background(send(ctx)));
    else await send(ctx);
    return {};
  });
}
