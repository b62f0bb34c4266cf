// pi's events, and what the hive does at each.

import { bring, registerCheckout } from "./checkout.ts";
import { addSandboxToPath, background } from "./command.ts";
import { Conversation } from "./conversation.ts";
import { Display } from "./display.ts";
import { sdk } from "./imports.ts";
import { pick, showStatus } from "./picker.ts";
import { registerPrivate } from "./private.ts";
import { Prompt } from "./prompt.ts";
import { registerRecall } from "./recall.ts";
import { registerRemember } from "./remember.ts";
import { enabledSkills } from "./resources.ts";
import { HIVE_COMMAND, MOVE } from "./sessions.ts";

const OLDEST_PI = "0.87.0";

export default function (pi: sdk.ExtensionAPI): void {
  if (sdk.VERSION.localeCompare(OLDEST_PI, "en", { numeric: true }) < 0) return refuseOldPi(pi);
  addSandboxToPath();
  const [conversation, prompt] = [new Conversation(pi), new Prompt(pi)];
  registerPrivate(pi, conversation);

  pi.on("session_start", async (event, ctx) => {
    if (event.reason === "reload") prompt.knowledge.startAfresh();
    await conversation.start(event, ctx);
    if (conversation.ctx) registerRecall(pi);
  });

  // The last step of a start. pi read the skills before the first sync brought any new ones.
  pi.on("resources_discover", async (_event, ctx) => {
    if (!conversation.ctx) return {};
    if (ctx.mode === "tui") setImmediate(() => background(conversation.catchUp())); // after pi's own first drawing
    else if (await conversation.catchUp()) return {};
    return { skillPaths: await enabledSkills() };
  });

  pi.on("input", (event) => conversation.beforeMessage(event));
  pi.on("user_bash", async () => void (conversation.ctx && (await conversation.beforeCommand(conversation.ctx))));

  pi.on("before_agent_start", async (event, ctx) => {
    if (!conversation.ctx) return;
    const notices = await conversation.beginTurn(ctx);
    await prompt.fill(event, ctx, conversation.briefing, notices);
  });

  pi.on("agent_start", () => prompt.completeForced());
  pi.on("context_with_system", (event, ctx) => ({ messages: prompt.completeRequest(ctx, event.messages) }));
  pi.on("session_compact", () => prompt.knowledge.startAfresh());
  pi.on("message_end", () => conversation.mend());
  // The keys go over while the answer streams, and are there before a tool can print one.
  pi.on("tool_call", async () => void (await conversation.keysKnown));

  pi.on("agent_settled", async (_event, ctx) => {
    if (!conversation.ctx) return;
    prompt.knowledge.mark(ctx);
    await conversation.endTurn(ctx);
  });

  pi.on("model_select", ({ model, source }) => void (source === "restore" || conversation.picked({ model })));
  pi.on("thinking_level_select", ({ level }) => conversation.picked({ level }));
  pi.on("session_tree", (_event, ctx) => conversation.leftBranch(ctx));
  registerCheckout(pi, conversation);
  pi.on("session_shutdown", (event) => conversation.end(event));

  registerRemember(pi, conversation);
  pi.registerCommand("hive", {
    description: HIVE_COMMAND,
    handler: (words, ctx) => hiveCommand(conversation, words.trim(), ctx),
  });
}

async function hiveCommand(conversation: Conversation, words: string, given: sdk.ExtensionCommandContext): Promise<void> {
  if (words === MOVE) return conversation.carryOut(given);
  conversation.display.unpin(given);
  const ctx = (await conversation.whileIdle()) ?? given;
  if (words === "status") await showStatus(ctx);
  else if (/^bring( +-|$)/.test(words)) await bring(ctx, conversation, words.slice("bring".length).trim());
  else await pick(ctx, words);
}

function refuseOldPi(pi: sdk.ExtensionAPI): void {
  const warning =
    `pi ${sdk.VERSION} is too old for the hive, so this session gets no memory and only cron syncs it. ` +
    `Upgrade pi to ${OLDEST_PI} or later.`;
  pi.on("session_start", (_event, ctx) => new Display().pin(ctx, "version", warning));
}
