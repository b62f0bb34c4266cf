// Writing to memory: the model's tool for one fact, and /remember, which has the model close the session.

import { within } from "./command.ts";
import { askerOf, type Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import { request } from "./engine.ts";
import { heldCommand } from "./held.ts";
import { type sdk, Type } from "./imports.ts";
import type { Knowledge } from "./knowledge.ts";
import { type Closes, WAIT } from "./link.ts";
import { mayShare } from "./private.ts";
import { maySend } from "./provider.ts";
import { freeName } from "./recall.ts";

const CLOSE_WITHOUT_SKILL = `Read \`pi-hive close --help\`, then run \`pi-hive close\` with a summary, \
a diary entry and the whole new working memory.`;
const NOT_CLOSED = "Nothing was closed: the model did not run `pi-hive close`, or it failed. Try /remember again.";
const RELOADED = "Memory loads by itself, and changes reach the model as news. Your next message starts from all of it afresh.";
const REMEMBER_HELP = `/remember [NOTE]      close this session: an episodic line, a diary entry and new working memory
/remember that FACT   save one fact now; "remember that ..." in a message does the same
/remember load        start from current memory at the next message
/remember tidy        tidy semantic memory, after showing you the change
/remember resolve     settle a sync conflict`;
// What these ask of the model, in place of a close.
const OTHER_TASKS: Record<string, string> = {
  tidy: "Tidy semantic memory, as `pi-hive help tidy` says.",
  resolve: "Settle the open sync conflicts, as `pi-hive help resolve` says.",
};
const MOST_DROPPED = 30;

/** As in the engine's cli/conversation.py. */
interface Remembered {
  line?: string;
  error?: string;
}

export function registerRemember(pi: sdk.ExtensionAPI, conversation: Conversation, knowledge: Knowledge): void {
  let onRun: (() => void) | undefined;
  let mayHaveClosed = false;
  let closesBefore = 0;
  pi.on("agent_start", () => {
    closesBefore = conversation.briefing?.closed.count ?? 0;
    onRun?.();
  });
  conversation.onOpen.push((ctx) => ctx.sessionManager.getSessionFile() && registerRememberTool(pi, conversation));

  /** False if there has been no close since the turn began. */
  async function confirmClose(ctx: sdk.ExtensionContext): Promise<boolean> {
    const after = await within(WAIT.local, request<Closes>("conversation.closes", {}, askerOf(ctx)));
    if (!after || after.count <= closesBefore) return false;
    tell(ctx, confirmation(after), after.dropped.length ? "warning" : "info");
    return true;
  }

  // The user may also ask for a close in their own words.
  pi.on("tool_call", ({ input }) => void (mayHaveClosed ||= /\bpi-hive\s+close\b/.test(String((input as { command?: unknown }).command))));
  pi.on("agent_settled", async (_event, ctx) => {
    if (mayHaveClosed && !onRun && conversation.ctx) await confirmClose(ctx);
    mayHaveClosed = false;
  });

  /** Sending returns before the run starts, and print mode exits as soon as a command's handler ends. */
  async function askModel(ctx: sdk.ExtensionCommandContext, text: string): Promise<void> {
    const started = new Promise<void>((resolve) => (onRun = resolve));
    pi.sendUserMessage(text, { expandPromptTemplates: true, deliverAs: "followUp" });
    await within(WAIT.remote + WAIT.transfer, started);
    await ctx.waitForIdle();
    onRun = undefined;
  }

  pi.registerCommand("remember", {
    description: "Close this session into the hive's memory: /remember [NOTE | that FACT | help]",
    handler: async (typed, ctx) => {
      const words = typed.trim();
      if (/^(help|-h|--help|\?)$/i.test(words)) return tell(ctx, REMEMBER_HELP, "info");
      await conversation.open(ctx);
      if (/^(re)?load( memory)?$/i.test(words)) {
        knowledge.startAfresh();
        return tell(ctx, RELOADED, "info");
      }
      await ctx.waitForIdle();
      await conversation.refresh("inPlace");
      if (!(await maySend(pi, ctx))) return;
      if (/^that\s/i.test(words)) return askModel(ctx, `Remember ${words}`);
      const hasSkill = pi.getCommands().some((command) => command.name === "skill:remember");
      const skill = hasSkill && !heldCommand(pi, conversation, "/skill:remember") ? "/skill:remember " : "";
      const task = Object.entries(OTHER_TASKS).find(([name]) => name === words.toLowerCase())?.[1];
      if (task) return askModel(ctx, task);
      const note = words && words !== "close" ? ` The user adds, and this takes precedence: ${words}` : "";
      const close = `Close this session (id ${ctx.sessionManager.getSessionId()}).${note}`;
      await askModel(ctx, skill ? skill + close : `${close}\n${CLOSE_WITHOUT_SKILL}`);
      // A user's own skill may write the files and know nothing of pi-hive.
      await conversation.link.flush();
      if (!(await confirmClose(ctx))) tell(ctx, NOT_CLOSED, "warning");
    },
  });
}

function confirmation({ summary, dropped }: Closes): string {
  if (!dropped.length) return `Closed: ${summary}`;
  const more = dropped.length > MOST_DROPPED ? [`and ${dropped.length - MOST_DROPPED} more`] : [];
  const lead = `Dropped from working memory (${dropped.length}); \`pi-hive restore memory/working-memory.md\` undoes that:`;
  return [`Closed: ${summary}`, lead, ...dropped.slice(0, MOST_DROPPED), ...more].join("\n");
}

function registerRememberTool(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  const optional = (description: string) => Type.Optional(Type.String({ description }));
  pi.registerTool({
    name: freeName(pi, "remember"),
    label: "Remember",
    promptSnippet: "Save a lasting fact to your memory on every machine, or retract one",
    description:
      "Change your semantic memory (hive_semantic) at once, on every machine. Use it when the user asks you to remember " +
      "something, or says that a fact there is no longer true. To correct a fact, give both `retract` and `add`. " +
      "It is for lasting facts and preferences: not for the state of a task, and never for passwords or keys.",
    parameters: Type.Object({
      add: optional("The new fact, as one line that is clear without this conversation"),
      retract: optional("The line to remove, copied exactly from hive_semantic"),
      heading: optional("The heading or label in hive_semantic that the fact belongs under, or a new one"),
    }),
    async execute(_id, { add = "", retract = "", heading = "" }, _signal, _onUpdate, ctx) {
      const words = [add && `Remember: ${add}`, retract && `Retract: ${retract}`, heading && `Under: ${heading}`];
      if (!(await mayShare(ctx, words.filter(Boolean).join("\n")))) {
        throw new Error("Nothing was saved: this session is private, and the user has not agreed. Do not try another way.");
      }
      const given = { add, retract, heading, transcript: ctx.sessionManager.getSessionFile() };
      const { line, error } = (await within(WAIT.transfer, request<Remembered>("conversation.remember", given, askerOf(ctx)))) ?? {};
      if (!line) throw new Error(error ?? "pi-hive did not answer, so this may not be saved. Say so to the user.");
      if (ctx.mode !== "tui") tell(ctx, line, "info"); // the terminal shows the tool's result
      conversation.send(ctx, 0);
      return { content: [{ type: "text", text: line }], details: undefined };
    },
  });
}
