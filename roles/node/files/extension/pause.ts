// What a private session may change is marked before its tool runs, and stays on this node until the user says otherwise.

import { background, within } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import { request } from "./engine.ts";
import type { sdk } from "./imports.ts";
import { WAIT } from "./link.ts";

// Sub-agents and commands inherit it. It holds this process's id if it ends with the open session.
export const PRIVATE = "PI_HIVE_PRIVATE";
const ONLY_READS = ["read", "grep", "find", "ls", "recall", "hive_recall"];
const UNMARKED = "This session is private, and pi-hive did not answer, so what this changes could leave the node. `pi-hive doctor` says why.";
const COMMAND_TICK = 300;

/** As for the engine's cli/private.py. */
interface Call {
  folder: string;
  texts: string[];
  watch: string;
}

export class Pauses {
  private readonly calls = new Map<string, Call>();

  constructor(pi: sdk.ExtensionAPI) {
    pi.on("tool_execution_end", ({ toolCallId }, ctx) => this.end(ctx, [toolCallId]));
    pi.on("agent_settled", (_event, ctx) => this.end(ctx, [...this.calls.keys()].filter((id) => !id.startsWith("!"))));
  }

  /** Why the tool must not run, if the marks could not be set. With `sharesMemory`, the user has agreed to that. */
  async beforeTool(event: sdk.ToolCallEvent, ctx: sdk.ExtensionContext, sharesMemory: boolean): Promise<string | undefined> {
    if (ONLY_READS.includes(event.toolName)) return undefined;
    const isOneFile = event.toolName === "write" || event.toolName === "edit";
    const texts = textsIn(isOneFile ? (event.input as { path?: unknown }).path : event.input);
    return this.begin(ctx, event.toolCallId, texts, sharesMemory);
  }

  /** For a `!command`. pi has no event for its end, but adds an entry then. */
  async beforeCommand(command: string, ctx: sdk.ExtensionContext): Promise<string | undefined> {
    const count = () => ctx.sessionManager.getEntries().filter((each) => each.type === "message" && each.message.role === "bashExecution").length;
    const [id, before] = [`!${Date.now()}`, count()];
    const refusal = await this.begin(ctx, id, [command], false);
    const look = async () => {
      if (count() > before) await this.end(ctx, [id]);
      else setTimeout(() => background(look()), COMMAND_TICK).unref();
    };
    background(look());
    return refusal;
  }

  /** Every call that is still open, as when the session ends. */
  async end(ctx: sdk.ExtensionContext, ids = [...this.calls.keys()]): Promise<void> {
    for (const id of ids) {
      const call = this.calls.get(id);
      this.calls.delete(id);
      const held = call && (await within(WAIT.transfer, request<string[]>("private.after_tool", call)));
      if (held?.length) tell(ctx, `This session is private, so this stays here: ${held.join(", ")}. \`pi-hive share PATH\` releases a file.`, "info");
    }
  }

  private async begin(ctx: sdk.ExtensionContext, id: string, texts: string[], sharesMemory: boolean): Promise<string | undefined> {
    const call = { folder: ctx.cwd, texts, watch: `${process.pid}-${id}${sharesMemory ? "-memory" : ""}` };
    this.calls.set(id, call);
    return (await within(WAIT.transfer, request<boolean>("private.before_tool", call))) ? undefined : UNMARKED;
  }
}

/** The user may edit the project by hand while they talk. */
export async function pauseProject(ctx: sdk.ExtensionContext): Promise<void> {
  await within(WAIT.local, request("private.before_message", {}, { cwd: ctx.cwd }));
}

/** Once after each private session that may have changed this project. The model hears nothing of it. */
export async function askToCarryAgain(ctx: sdk.ExtensionContext, conversation: Conversation): Promise<void> {
  const [asker, no, yes] = [{ cwd: ctx.cwd }, "No, keep it on this node", "Yes, carry it again"];
  const root = !process.env[PRIVATE] && (await within(WAIT.local, request<string>("private.paused", {}, asker)));
  if (!root || !conversation.ctx) return;
  const paused = `A private session, or one that was forgotten, may have changed ${root}, so its work is not carried.`;
  if (ctx.mode !== "tui") return tell(ctx, `${paused} \`pi-hive share PATH\` releases it.`, "info");
  const answer = await ctx.ui.select(`${paused}\nCarry it again, with all that is unpushed there?`, [no, yes]);
  await request("private.answer", { release: answer === yes }, asker);
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(textsIn) : [];
}
