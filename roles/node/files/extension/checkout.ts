// The code that a conversation works on: noted and carried after each answer, and offered after a move.

import { background, within } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { sendEvent, tell } from "./display.ts";
import { request, run } from "./engine.ts";
import type { sdk } from "./imports.ts";
import { lastNode } from "./knowledge.ts";
import { DELAY, WAIT } from "./link.ts";
import { askToCarryAgain } from "./pause.ts";
import { isTurn, lastData } from "./transcript.ts";

const CHECKOUT = "pi-hive-checkout";
const UNCOMPARED = "The files here may differ: see `git status`.";

/** As in the engine's projects/checkout.py. Only the engine reads the rest of it. */
interface Checkout {
  node: string;
}

/** As in the engine's cli/projects.py. */
interface Offer {
  node?: string;
  changes?: string;
  refusal?: string;
}

export function registerCheckout(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  let recording: Promise<void> = Promise.resolve();
  let isQueued = false;
  let arrival: Arrival | undefined;
  let hasOpened = false;

  async function record(ctx: sdk.ExtensionContext): Promise<void> {
    isQueued = false;
    const [began, transcript] = [Date.now(), ctx.sessionManager.getSessionFile()];
    const now = await request<Checkout>("projects.after_answer", { transcript }, { cwd: ctx.cwd });
    // If it was quick, the answer's own sync has yet to begin and takes the work along.
    if (Date.now() - began > DELAY.afterAnswer / 2) conversation.link.send(0);
    if (!now || !conversation.ctx) return;
    const last = lastData<Checkout>(ctx.sessionManager.getBranch(), CHECKOUT);
    if (JSON.stringify(now) === JSON.stringify(last)) return;
    conversation.send(ctx, DELAY.afterAnswer); // first, so that the entry travels even if pi is killed at once
    pi.appendEntry(CHECKOUT, now);
  }

  conversation.onReady.push((ctx, { node, root }) => {
    const [last, turn] = [lastNode(ctx), ctx.sessionManager.getBranch().findLast(isTurn)?.id];
    const from = last && last !== node ? last : "";
    const isNew = from ? arrival?.turn !== turn : !hasOpened && !!root;
    hasOpened = true;
    if (!isNew) return;
    arrival = new Arrival(ctx, conversation, { from, to: node, turn });
    background(arrival.show());
  });

  pi.on("before_agent_start", async () => {
    const arrived = conversation.ctx && arrival;
    arrival = undefined;
    const text = await arrived?.forModel();
    if (text) sendEvent(pi, text);
  });

  pi.on("agent_settled", (_event, ctx) => {
    if (!conversation.ctx) return;
    conversation.display.unpin(ctx, CHECKOUT);
    if (!conversation.briefing?.root || isQueued) return;
    isQueued = true;
    recording = recording.then(() => record(ctx)).catch(() => {});
  });

  // Before the session's last sync. If this is cut short, the engine finishes it.
  pi.on("session_shutdown", () => within(WAIT.local, recording));
}

/** A conversation has come to this checkout. With no `from` it was last here, but its code may have been away. */
class Arrival {
  readonly turn?: string;
  private readonly ctx: sdk.ExtensionContext;
  private readonly conversation: Conversation;
  private readonly from: string;
  private readonly moved: string;
  private asking?: Promise<string>;

  constructor(ctx: sdk.ExtensionContext, conversation: Conversation, move: { from: string; to: string; turn?: string }) {
    [this.ctx, this.conversation, this.from, this.turn] = [ctx, conversation, move.from, move.turn];
    this.moved = move.from && `This conversation moved from ${move.from} to ${move.to}.`;
  }

  /** A question would swallow what the user is typing, so then it waits for their message. */
  async show(): Promise<void> {
    const { ctx, conversation } = this;
    if (ctx.mode === "tui" && !ctx.ui.getEditorText() && !conversation.hasMessage) await (this.asking ??= this.ask());
    else if (ctx.hasUI) this.pin(await this.differences());
  }

  /** The user may have brought the work, or pulled, since they were told. */
  async forModel(): Promise<string> {
    const brought = await (this.asking ??= this.ask());
    if (brought) return `${this.moved} The user had its code brought here. ${brought}`.trim();
    if (!this.from) return "";
    const [differences, offer] = await Promise.all([this.differences(), this.ctx.mode === "tui" ? undefined : this.offer()]);
    const command = `The shell command \`pi-hive bring --from ${offer?.node}\` brings that work here, and loses nothing.`;
    const outlook = offer?.changes ? command : offer?.refusal && `Its code could not be brought. ${offer.refusal}`;
    if (this.ctx.mode !== "tui") this.pin(differences, offer);
    return [this.moved, differences, outlook].filter(Boolean).join(" ");
  }

  /** Returns what was brought, if anything. */
  private async ask(): Promise<string> {
    const { ctx, conversation } = this;
    await askToCarryAgain(ctx, conversation);
    if (ctx.mode !== "tui") return "";
    const offer = await this.offer();
    if (!conversation.ctx) return "";
    if (offer?.changes && (await ctx.ui.confirm(`Bring the work from ${offer.node}?`, offer.changes))) {
      const { text, ok } = await run(["bring", `--from=${offer.node}`], { cwd: ctx.cwd });
      tell(ctx, text, ok ? "info" : "warning");
      if (ok) return text;
    }
    this.pin(await this.differences(), offer);
    return "";
  }

  private pin(differences: string, offer?: Offer): void {
    const command = this.ctx.hasUI ? "Typing `/hive bring`" : "`pi-hive bring`";
    const outlook = offer?.changes ? `${command} brings the work from ${offer.node}.` : offer?.refusal;
    const text = [this.moved, differences, outlook].filter(Boolean).join(" ");
    if (text && this.conversation.ctx) this.conversation.display.pin(this.ctx, CHECKOUT, text);
  }

  private offer(): Promise<Offer | undefined> {
    return within(WAIT.transfer, request<Offer>("projects.offer", { node: this.from }, { cwd: this.ctx.cwd }));
  }

  private async differences(): Promise<string> {
    const there = lastData<Checkout>(this.ctx.sessionManager.getBranch(), CHECKOUT);
    if (there?.node !== this.from) return "";
    return (await within(WAIT.local, request<string>("projects.compare", { there }, { cwd: this.ctx.cwd }))) ?? UNCOMPARED;
  }
}

/** /hive bring */
export async function bring(ctx: sdk.ExtensionCommandContext, conversation: Conversation, words: string): Promise<void> {
  if (!ctx.isIdle()) return tell(ctx, "pi is at work on these files. Wait for its answer, then bring.", "warning");
  const options = words.split(/\s+/).filter(Boolean);
  const { text, ok } = await run(["bring", ...options], { cwd: ctx.cwd });
  tell(ctx, text, ok ? "info" : "warning");
  if (!ok || options.includes("--dry-run")) return;
  conversation.display.unpin(ctx, CHECKOUT);
  conversation.tellModel(`The user ran \`pi-hive ${["bring", ...options].join(" ")}\`. ${text}`);
}
