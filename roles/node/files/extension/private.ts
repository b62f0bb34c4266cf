// Private sessions: they get memory, and nothing of them leaves this node unless the user agrees.

import { agentDir, background, realPath, within } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { sendEvent, tell } from "./display.ts";
import { fs, os, path, type sdk } from "./imports.ts";
import { WAIT } from "./link.ts";
import { PRIVATE, pauseProject, Pauses } from "./pause.ts";
import { hasTurns } from "./transcript.ts";
import { piFlags } from "./undocumented.ts";

const PRIVATE_MARKER = "pi-hive-private";
// The id of the private session that may write to memory until its tool call ends.
const SHARING = "PI_HIVE_SHARING";
const WRITES_MEMORY = /\bpi-hive\b[^\n;|&]*\s(close\s(?!\s*(-h|--help)\b)|tidy\s.*--apply\b)/;
const READS_FILE = /(?:--(?:diary|working|apply)[ =]|(?<!<)<|\bcat\s)\s*["']?([^\s"'<>|;&)]{1,255})/g;
const ANSWER_WITHIN = 120_000; // a program in RPC mode may never answer
const PRIVATE_FOOTER = "(private session, stays here)";
const NOT_SHARED = "This session is private, so nothing was written to the shared memory.";
const WAS_SHARED = "This session is private from here on. What it has shared already stays shared.";
const FOR_MODEL =
  "This session is private. Its transcript stays on this node, and so does whatever its tools change, in a project or in " +
  "the agent directory. Only what the user agrees to, word for word, goes into the shared memory. Never run `pi-hive share`.";
const SENT_SWALLOWED = Symbol.for("pi-hive.private-message");

export function registerPrivate(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  pi.registerFlag("private", { type: "boolean", description: "Keep this session on this node, out of the hive" });
  const pauses = new Pauses(pi);
  let isPrivate = false;
  let modelKnows = false;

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

  conversation.onOpen.push((ctx, reason) => {
    if (pi.getFlag("private")) process.env[PRIVATE] = "always";
    const parent = reason === "new" && ctx.sessionManager.getHeader()?.parentSession;
    isPrivate = !!process.env[PRIVATE] || isMarked(ctx) || (!!parent && isHiddenFromGit(parent));
    // `pi -c` may only be passing through a shared session, so that one is marked when pi stays.
    const isNew = !hasTurns(ctx) || reason === "fork" || !!piFlags().fork;
    if (isPrivate && (isNew || isMarked(ctx))) keepHome(ctx, { inherited: true });
    else ctx.ui.setStatus(PRIVATE_MARKER, undefined);
  });
  conversation.onReady.push(settle);
  pi.on("before_agent_start", async (_event, ctx) => {
    settle(ctx);
    if (!process.env[PRIVATE]) return;
    if (!modelKnows) sendEvent(pi, FOR_MODEL);
    modelKnows = true;
    await pauseProject(ctx);
  });
  pi.on("session_compact", () => void (modelKnows = false));
  pi.on("user_bash", async ({ command }, ctx) => {
    settle(ctx);
    const output = process.env[PRIVATE] && (await pauses.beforeCommand(command, ctx));
    return output ? { result: { output, exitCode: 1, cancelled: false, truncated: false } } : undefined;
  });
  pi.on("tool_call", async (event, ctx) => {
    if (!process.env[PRIVATE]) return undefined;
    const words = wordsForMemory(event, ctx);
    if (words && !(await mayShare(ctx, words))) return { block: true, reason: `${NOT_SHARED} Do not try another way.` };
    // The hive's own tool asks by itself.
    const reason = await pauses.beforeTool(event, ctx, !!words || /^(hive_)?remember$/.test(event.toolName));
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("turn_end", () => void delete process.env[SHARING]);
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    await pauses.end(ctx);
    delete process.env[SHARING];
    if (process.env[PRIVATE] === String(process.pid) && (reason === "new" || reason === "resume")) delete process.env[PRIVATE];
  });
  sendSwallowedMessage(pi, conversation);
}

/** Whether these words may go into the shared memory. In a private session the user sees them, and No is the default. */
export async function mayShare(ctx: sdk.ExtensionContext, words: string): Promise<boolean> {
  if (!process.env[PRIVATE]) return true;
  const question = `This session is private. Write this to the memory that every node shares? The transcript stays here.\n\n${words}`;
  const agreed = ctx.hasUI && (await ctx.ui.select(question, ["No", "Yes"], { timeout: ANSWER_WITHIN })) === "Yes";
  if (agreed) process.env[SHARING] = ctx.sessionManager.getSessionId();
  else tell(ctx, ctx.hasUI ? NOT_SHARED : `${NOT_SHARED} /remember in pi's terminal interface asks first.`, "warning");
  return agreed;
}

/** What this call would write to memory, if it is meant to. Any other way that it finds leaves the file held back. */
function wordsForMemory({ toolName, input }: sdk.ToolCallEvent, ctx: sdk.ExtensionContext): string | undefined {
  const given = input as { command?: unknown; path?: unknown; content?: unknown; edits?: { newText?: unknown }[] };
  const resolved = (name: unknown) => path.resolve(ctx.cwd, String(name).replace(/^@/, "").replace(/^~(?=\/)/, os.homedir()));
  if (toolName === "bash") {
    const command = String(given.command);
    if (!WRITES_MEMORY.test(command)) return undefined;
    const inputs = [...command.matchAll(READS_FILE)].map(([, name]) => resolved(name));
    const texts = inputs.filter((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
    return [command, ...texts.map((file) => `${file}:\n${fs.readFileSync(file, "utf8")}`)].join("\n\n");
  }
  if ((toolName !== "write" && toolName !== "edit") || !inAgentDir(resolved(given.path)).startsWith("memory/")) return undefined;
  return [`${given.path}:`, given.content, ...(given.edits ?? []).map((edit) => edit.newText)].filter(Boolean).join("\n");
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
