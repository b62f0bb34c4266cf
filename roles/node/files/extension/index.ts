// pi's events, and what the hive does at each.

import { registerCheckout } from "./checkout.ts";
import { addSandboxToPath, background } from "./command.ts";
import { Conversation } from "./conversation.ts";
import { Display, tell } from "./display.ts";
import { handover } from "./handover.ts";
import { registerHeld } from "./held.ts";
import { registerHive } from "./hive.ts";
import { sdk } from "./imports.ts";
import { registerPrivate } from "./private.ts";
import { Prompt } from "./prompt.ts";
import { maySend } from "./provider.ts";
import { registerRecall } from "./recall.ts";
import { registerReloadHint } from "./reload.ts";
import { registerRemember } from "./remember.ts";
import { enabledResources } from "./resources.ts";
import { registerWrites } from "./writes.ts";

const OLDEST_PI = "0.87.0";

export default async function (pi: sdk.ExtensionAPI): Promise<void> {
  if (sdk.VERSION.localeCompare(OLDEST_PI, "en", { numeric: true }) < 0) return refuseOldPi(pi);
  addSandboxToPath();
  const [conversation, prompt] = [new Conversation(pi), new Prompt(pi)];
  registerOpening(pi, conversation);
  registerPrivate(pi, conversation);
  registerCatchingUp(pi, conversation);
  registerHeld(pi, conversation);
  registerPrompt(pi, conversation, prompt);
  registerCheckout(pi, conversation);
  registerWrites(pi, conversation);
  registerReloadHint(pi, conversation);
  registerRecall(pi, conversation);
  registerRemember(pi, conversation, prompt.knowledge);
  registerHive(pi, conversation);
  pi.on("session_shutdown", (event) => conversation.end(event));
  await conversation.beforeFirstSession();
}

/** In a program on pi's SDK, any of these events may be a session's first. */
function registerOpening(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  const open = (_event: unknown, ctx: sdk.ExtensionContext) => conversation.open(ctx);
  pi.on("session_start", ({ reason }, ctx) => conversation.open(ctx, reason));
  pi.on("input", open);
  pi.on("before_agent_start", open);
  pi.on("user_bash", open);
  pi.on("session_before_compact", open);
  pi.on("session_before_tree", open);
  pi.on("session_before_fork", open);
}

function registerCatchingUp(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  // The last step of a start. pi read the skills and prompts before the first sync brought any new ones.
  pi.on("resources_discover", async (_event, ctx) => {
    if (!conversation.ctx) return {};
    if (ctx.mode === "tui") setImmediate(() => background(conversation.catchUp())); // after pi's own first drawing
    else if (await conversation.catchUp()) return {};
    return enabledResources();
  });

  pi.on("input", (event) => conversation.beforeMessage(event));
  pi.on("user_bash", async (_event, ctx) => void (ctx.isIdle() && (await conversation.beforeChange())));

  pi.on("session_before_compact", async ({ reason, branchEntries }, ctx) => {
    if (!conversation.ctx) return undefined;
    if (reason === "manual") await conversation.beforeChange();
    // pi has chosen what to summarise, and keeps whatever follows that. On another branch its choice is wrong.
    if (!ctx.sessionManager.getBranch().some((entry) => entry.id === branchEntries.findLast((each) => each.type === "message")?.id)) {
      tell(ctx, "Nothing was compacted: this conversation has moved to another node's newer turns. Compact it again.", "warning");
      return { cancel: true };
    }
    return (await maySend(pi, ctx)) ? undefined : { cancel: true };
  });

  pi.on("session_before_tree", async ({ preparation }, ctx) => {
    if (!conversation.ctx) return undefined;
    await conversation.beforeChange();
    return !preparation.userWantsSummary || (await maySend(pi, ctx)) ? undefined : { cancel: true };
  });

  // A copy of the whole session gets the newer turns when it opens. A fork from an earlier message needs none.
  pi.on("session_before_fork", ({ entryId, position }, ctx) => {
    handover().next = { isClone: position === "at" && entryId === ctx.sessionManager.getLeafId() };
  });

  pi.on("message_end", () => conversation.mend());
  pi.on("model_select", ({ model, source }) => void (source === "restore" || conversation.picked({ model })));
  pi.on("thinking_level_select", ({ level }) => conversation.picked({ level }));
  pi.on("session_tree", (_event, ctx) => conversation.leftBranch(ctx));
}

function registerPrompt(pi: sdk.ExtensionAPI, conversation: Conversation, prompt: Prompt): void {
  conversation.onOpen.push((_ctx, reason) => reason === "reload" && prompt.knowledge.startAfresh());
  pi.on("session_compact", () => prompt.knowledge.startAfresh());

  pi.on("before_agent_start", async (event, ctx) => {
    if (!conversation.ctx) return;
    const notices = await conversation.beginTurn(ctx);
    await prompt.fill(event, ctx, conversation.briefing, notices);
  });
  pi.on("agent_start", () => prompt.completeForced());
  pi.on("context_with_system", (event, ctx) => ({ messages: prompt.completeRequest(ctx, event.messages) }));

  // The keys go over while the answer streams, and are there before a tool can print one.
  pi.on("tool_call", async () => void (await conversation.keysKnown));

  pi.on("agent_settled", async (_event, ctx) => {
    if (!conversation.ctx) return;
    prompt.knowledge.mark(ctx);
    await conversation.endTurn(ctx);
  });
}

function refuseOldPi(pi: sdk.ExtensionAPI): void {
  const warning =
    `pi ${sdk.VERSION} is too old for the hive, so this session gets no memory and only cron syncs it. ` +
    `Upgrade pi to ${OLDEST_PI} or later.`;
  pi.on("session_start", (_event, ctx) => new Display().pin(ctx, "version", warning));
}
