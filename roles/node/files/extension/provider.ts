// A conversation goes to another provider only by the user's choice. pi falls back to any model that it has.

import { sendEvent, tell } from "./display.ts";
import type { sdk } from "./imports.ts";
import { hasTurns } from "./transcript.ts";
import { piFlags } from "./undocumented.ts";

interface Used {
  provider: string;
  id: string;
}

/** The model that last answered on this branch, or that the user chose since. */
export function lastModel(ctx: sdk.ExtensionContext): Used | undefined {
  for (const entry of ctx.sessionManager.getBranch().toReversed()) {
    if (entry.type === "model_change") return { provider: entry.provider, id: entry.modelId };
    const message = entry.type === "message" ? entry.message : undefined;
    if (message?.role === "assistant" && message.content.length) return { provider: message.provider, id: message.model };
  }
  return undefined;
}

export function isModel(model: Used | undefined, other: Used | undefined): boolean {
  return model?.provider === other?.provider && model?.id === other?.id;
}

export function availableModel(ctx: sdk.ExtensionContext, used: Used | undefined): sdk.ExtensionContext["model"] {
  return ctx.modelRegistry.getAvailable().find((model) => isModel(model, used));
}

/** A warning if pi has put another provider's model in the place of the session's. pi restores one that it has. */
export function otherProvider(ctx: sdk.ExtensionContext): string | undefined {
  const [used, now, flags] = [lastModel(ctx), ctx.model, piFlags()];
  if (!used || !now || used.provider === now.provider || !hasTurns(ctx)) return undefined;
  if (flags.model || availableModel(ctx, used)) return undefined;
  return (
    `This session used ${used.provider}/${used.id}, which this node lacks or is not logged in to. ` +
    `Going on here sends its whole history to ${now.provider}/${now.id}.`
  );
}

/** Whether the history may go to the current model. In the terminal the user is asked, and No is the default. */
export async function maySend(pi: sdk.ExtensionAPI, ctx: sdk.ExtensionContext): Promise<boolean> {
  const [warning, model] = [otherProvider(ctx), ctx.model];
  if (!warning || !model) return true;
  const name = `${model.provider}/${model.id}`;
  const yes = `Yes, send it to ${name}`;
  if (ctx.mode === "tui") {
    const answer = await ctx.ui.select(warning, ["No, send nothing (/model picks another model)", yes]);
    return answer === yes && pi.setModel(model); // the transcript then records the choice
  }
  tell(ctx, `${warning} Nothing was sent. To allow it, choose that model, as with --model ${name}.`, "warning");
  if (!ctx.hasUI && piFlags().messages) {
    process.exitCode = 1;
    // Print mode would print the last answer as if it were this message's.
    sendEvent(pi, "A message was not sent, because its model had not been chosen.");
  }
  return false;
}
