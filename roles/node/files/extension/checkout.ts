// The code that a conversation works on: noted and carried after each answer, and compared after a move.

import { agentDir, ask, background, within } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import { execFile, type sdk } from "./imports.ts";
import { lastNode, QUIET } from "./knowledge.ts";
import { DELAY, WAIT } from "./link.ts";
import { isTurn, lastData } from "./transcript.ts";

const CHECKOUT = "pi-hive-checkout";

/** The output of `pi-hive checkout`. Only the engine reads the rest of it. */
interface Checkout {
  node: string;
  message?: string;
}

export function registerCheckout(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  let recording: Promise<void> = Promise.resolve();
  let isQueued = false;
  let arrival: { turn?: string; from: string; message: Promise<string> } | undefined;

  async function record(ctx: sdk.ExtensionContext): Promise<void> {
    isQueued = false;
    const [began, words] = [Date.now(), ["checkout", "--carry", `--transcript=${ctx.sessionManager.getSessionFile()}`]];
    const now = await ask<Checkout>(words, "node", { cwd: ctx.cwd });
    // If it was quick, the answer's own sync has yet to begin and takes the work along.
    if (Date.now() - began > DELAY.afterAnswer / 2) conversation.link.send(0);
    if (!now || !conversation.ctx) return;
    const last = lastData<Checkout>(ctx.sessionManager.getBranch(), CHECKOUT);
    if (JSON.stringify(now) === JSON.stringify(last)) return;
    conversation.send(ctx, DELAY.afterAnswer); // first, so that the entry travels even if pi is killed at once
    pi.appendEntry(CHECKOUT, now);
  }

  conversation.onReady.push((ctx, { node }) => {
    const [from, turn] = [lastNode(ctx), ctx.sessionManager.getBranch().findLast(isTurn)?.id];
    if (!from || from === node) return void (arrival = undefined);
    if (arrival && arrival.turn === turn) return;
    const message = compareCheckouts(ctx, from, node);
    arrival = { turn, from, message };
    background(message.then((text) => conversation.ctx && conversation.display.pin(ctx, CHECKOUT, text)));
  });

  pi.on("before_agent_start", async (_event, ctx) => {
    if (!arrival || !conversation.ctx) return;
    const [{ from, message }, node] = [arrival, conversation.briefing?.node ?? "this node"];
    arrival = undefined;
    // The user may have brought the work, or pulled, since they were told.
    const fresh = ctx.hasUI ? compareCheckouts(ctx, from, node) : message;
    const text = (await within(WAIT.start, fresh)) ?? (await within(0, message));
    const content = `From the hive: ${text ?? uncompared(from, node)}`;
    pi.sendMessage({ customType: "pi-hive-event", content, display: false }, QUIET);
  });

  pi.on("agent_settled", (_event, ctx) => {
    if (!conversation.ctx) return;
    conversation.display.unpin(ctx, CHECKOUT);
    if (!conversation.briefing?.root || isQueued) return;
    isQueued = true;
    recording = recording.then(() => record(ctx)).catch(() => {});
  });

  // Before the session's last sync. If this is cut short, the command syncs by itself.
  pi.on("session_shutdown", () => within(WAIT.local, recording));
}

/** /hive bring */
export async function bring(ctx: sdk.ExtensionCommandContext, conversation: Conversation, words: string): Promise<void> {
  if (!ctx.isIdle()) return tell(ctx, "pi is at work on these files. Wait for its answer, then bring.", "warning");
  const options = words.split(/\s+/).filter(Boolean);
  const { text, ok } = await new Promise<{ text: string; ok: boolean }>((resolve) => {
    execFile("pi-hive", ["bring", "--dir", agentDir, ...options], { cwd: ctx.cwd }, (error, output, complaint) => {
      resolve({ text: (output || complaint || error?.message || "").trim().replace(/^pi-hive: /, ""), ok: !error });
    });
  });
  tell(ctx, text, ok ? "info" : "warning");
  if (!ok || options.includes("--dry-run")) return;
  conversation.display.unpin(ctx, CHECKOUT);
  conversation.tellModel(`The user ran /hive ${["bring", ...options].join(" ")}. ${text}`);
}

async function compareCheckouts(ctx: sdk.ExtensionContext, from: string, node: string): Promise<string> {
  const last = lastData<Checkout>(ctx.sessionManager.getBranch(), CHECKOUT);
  const input = JSON.stringify(last?.node === from ? last : { node: from });
  const compared = await ask<Checkout>(["checkout", "--compare"], "message", { cwd: ctx.cwd, input });
  return compared?.message ?? uncompared(from, node);
}

function uncompared(from: string, node: string): string {
  return `This conversation moved from ${from} to ${node}. The files here may differ: see \`git status\`.`;
}
