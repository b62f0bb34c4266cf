// /remember: has the model close the session, and checks that it did.

import { within } from "./command.ts";
import { askerOf, type Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import type { sdk } from "./imports.ts";
import { readLocal, WAIT } from "./link.ts";
import { mayShare } from "./private.ts";

const CLOSE_WITHOUT_SKILL = `Read \`pi-hive close --help\`, then run \`pi-hive close\` with a summary, \
a diary entry and the whole new working memory.`;
const NOT_CLOSED = "Nothing was closed: the model did not run `pi-hive close`, or it failed. Try /remember again.";

export function registerRemember(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  let onRun: (() => void) | undefined;
  pi.on("agent_start", () => onRun?.());

  pi.registerCommand("remember", {
    description: "Close this session into the hive's memory",
    handler: async (words, ctx) => {
      const session = ctx.sessionManager.getSessionId();
      const request = [
        `Close this session (id ${session}).`,
        words && `The user adds, and this takes precedence: ${words}`,
      ].join(" ");
      const hasSkill = pi.getCommands().some((command) => command.name === "skill:remember");
      await ctx.waitForIdle();
      if (!(await mayShare(ctx))) return;
      // A close made on another node must be here first, or it would be taken for this one.
      const before = (await conversation.link.refresh(askerOf(ctx))).briefing?.closed;
      // Sending returns before the run starts, and print mode exits as soon as this handler ends.
      const started = new Promise<void>((resolve) => (onRun = resolve));
      pi.sendUserMessage(hasSkill ? `/skill:remember ${request}` : `${request}\n${CLOSE_WITHOUT_SKILL}`, {
        expandPromptTemplates: true,
        deliverAs: "followUp",
      });
      await within(WAIT.remote + WAIT.transfer, started);
      await ctx.waitForIdle();
      // A user's own skill may write the files and know nothing of pi-hive.
      const [after] = await Promise.all([readLocal(askerOf(ctx)), conversation.link.flush()]);
      if (after && after.closed.count > (before?.count ?? 0)) tell(ctx, `Closed: ${after.closed.summary}`, "info");
      else tell(ctx, NOT_CLOSED, "warning");
    },
  });
}
