// The open session: keeping it at its newest turn, and on the remote.

import { Carried, handover } from "./carried.ts";
import { background } from "./command.ts";
import { type Display, MAY_BE_STALE, noticesOf, otherModel, tell, unsyncedFolder } from "./display.ts";
import { fs, type sdk } from "./imports.ts";
import { lastNode, QUIET } from "./knowledge.ts";
import { type Asker, type Briefing, DELAY, type Link, type Look, readLocal, type Synced } from "./link.ts";
import { find, runOwnCommand, type Switched, switchTo, type Target, takeNamedSession } from "./sessions.ts";
import { hasTurns, isTurn, newestLeaf, recordOrigin, Transcript } from "./transcript.ts";
import { onCredentials, piFlags, rereadInPlace } from "./undocumented.ts";

// A key pressed after this many milliseconds without a look at the remote starts one.
const AWAY = 10_000;
// pi has no event for most of what it writes, so the transcript is looked at this often.
const TICK = 500;

export class Conversation {
  /** Unset once the session has ended, and for a pi with no transcript, such as the checkpoint's. */
  ctx?: sdk.ExtensionContext;
  /** Each runs once the session is at its newest turn: when it has opened, and before each message. */
  readonly onReady: ((ctx: sdk.ExtensionContext, briefing: Briefing) => Promise<void> | void)[] = [];
  private state = new Carried();
  private transcript?: Transcript;
  private named?: string;
  private resumed = false;
  private onNewestTurn = false;
  private sentLeaf?: string | null;
  private looking?: Promise<unknown>;
  private moving?: Promise<Switched | undefined>;
  private wanted?: (ctx: sdk.ExtensionCommandContext) => Promise<void>;
  private readonly cleanUps: (() => void)[] = [];
  private readonly pi: sdk.ExtensionAPI;

  constructor(pi: sdk.ExtensionAPI) {
    this.pi = pi;
    if (!handover().started) this.link.warmUp(process.cwd());
  }

  get link(): Link {
    return this.state.link;
  }

  get display(): Display {
    return this.state.display;
  }

  get briefing(): Briefing | undefined {
    return this.state.look?.briefing;
  }

  get keysKnown(): Promise<unknown> {
    return this.state.keys.send();
  }

  /** The model gets this with the next message, once. */
  tellModel(text: string): void {
    this.state.events.push(text);
  }

  async start(event: sdk.SessionStartEvent, ctx: sdk.ExtensionContext): Promise<void> {
    const { started, carried, note } = handover();
    Object.assign(handover(), { started: true, carried: undefined, note: undefined });
    const file = ctx.sessionManager.getSessionFile();
    if (file === undefined) return this.link.coolDown();
    [this.ctx, this.state, this.transcript] = [ctx, carried ?? this.state, new Transcript(ctx, file)];
    this.named = takeNamedSession();
    this.onNewestTurn = !!carried || event.reason === "reload";
    this.sentLeaf = ctx.sessionManager.getLeafId();
    const flags = piFlags();
    // Later sessions in the process, such as sub-agents', share the arguments of the first.
    this.state.seeking ||= !started && !!flags.continue && !flags.session && !flags.resume && !unsyncedFolder(ctx).length;
    this.resumed = this.state.seeking || hasTurns(ctx);
    this.listen(ctx);
    this.display.footer(ctx, true);
    if (carried) return this.arrive(ctx, note);
    const late = (look: Look) => ctx.hasUI && background(this.whileIdle(look));
    this.saw(await this.link.open(askerOf(ctx), late));
  }

  /** Moves to the newest turn that this node has. The result is the session that has taken this one's place. */
  async catchUp(): Promise<Switched | undefined> {
    const target = !this.moving && this.ctx?.isIdle() ? await this.target(this.ctx) : undefined;
    if (target && this.ctx?.isIdle()) this.moving ??= this.moveTo(target);
    const switched = await this.moving;
    if (!switched && this.ctx?.isIdle()) await this.review(this.ctx);
    return switched;
  }

  /** For news that no message is waiting for. */
  async whileIdle(look?: Look): Promise<Switched | undefined> {
    if (this.ctx) this.saw(look ?? (await this.link.refresh({ cwd: this.ctx.cwd })));
    return this.catchUp();
  }

  /** Takes in other nodes' turns before a message. After a move, the message is sent in the new session. */
  async beforeMessage(event: sdk.InputEvent): Promise<sdk.InputEventResult | undefined> {
    const { typed } = this.state;
    if (typed && this.ctx && !this.moving) {
      this.state.typed = undefined;
      this.looking = this.lookAgain(this.ctx);
      return { action: "transform", ...typed }; // the extensions before this one have changed it a second time
    }
    if (this.ctx && !this.ctx.isIdle()) return undefined;
    if (this.ctx) await (this.looking = this.look(this.ctx));
    // The extension that sent this would not survive a switch to hear the answer.
    if (event.source === "extension" && !this.moving) return this.takeInPlace();
    const switched = await this.catchUp();
    if (!switched) return this.takeInPlace(); // if another extension refused the switch
    this.state.typed = { text: event.text, images: event.images };
    const content = [{ type: "text" as const, text: event.text }, ...(event.images ?? [])];
    const answered = switched.sendUserMessage(content, { expandPromptTemplates: true, deliverAs: "followUp" });
    if (switched.hasUI) answered.catch((error) => tell(switched, String(error), "warning"));
    else await answered; // print mode ends when this returns
    return { action: "handled" };
  }

  /** The last step before the model is asked. Returns the notices for it. */
  async beginTurn(ctx: sdk.ExtensionContext): Promise<string[]> {
    await (this.looking ?? this.look(ctx));
    this.looking = undefined;
    await this.review(ctx);
    Object.assign(this.state, { seeking: false, picked: {} });
    recordOrigin(this.pi, ctx, this.briefing);
    this.state.branches.record(this.pi);
    const content = this.state.events.splice(0).join("\n");
    if (content) this.pi.sendMessage({ customType: "pi-hive-event", content: `From the hive: ${content}`, display: false }, QUIET);
    this.display.footer(ctx, true);
    return noticesOf(ctx, this.state.look ?? { current: false });
  }

  async endTurn(ctx: sdk.ExtensionContext): Promise<void> {
    await this.keysKnown;
    this.send(ctx, DELAY.afterAnswer);
    this.display.unpin(ctx, "session");
    this.resumed ||= ctx.hasUI;
    this.state.lookedAt = Date.now();
  }

  /** Has the transcript synced after `delay`. */
  send(ctx: sdk.ExtensionContext, delay: number): void {
    this.mend();
    this.sentLeaf = ctx.sessionManager.getLeafId();
    this.link.send(delay, this.transcript?.bytes);
    this.display.footer(ctx, true);
  }

  /** pi is about to write an entry, which must not follow a gap. */
  mend(): void {
    this.transcript?.check();
  }

  /** A `!command` is a turn too. pi goes on to run it in this session, so there can be no switch. */
  async beforeCommand(ctx: sdk.ExtensionContext): Promise<void> {
    if (ctx.isIdle()) this.saw(await this.link.refresh({ cwd: ctx.cwd }));
    this.takeInPlace();
    this.state.seeking = false;
  }

  picked(choice: Carried["picked"]): void {
    Object.assign(this.state.picked, choice);
    if (this.ctx && choice.model) this.display.unpin(this.ctx, "model");
  }

  leftBranch(ctx: sdk.ExtensionContext): void {
    this.state.branches.left(ctx, this.briefing?.node ?? "");
    this.display.unpin(ctx, "branch");
  }

  /** The part of a move that only a command may do. */
  async carryOut(ctx: sdk.ExtensionCommandContext): Promise<void> {
    await this.wanted?.(ctx);
  }

  async end(event: sdk.SessionShutdownEvent): Promise<void> {
    if (!this.ctx) return;
    for (const cleanUp of this.cleanUps.splice(0)) cleanUp();
    this.mend();
    await this.keysKnown;
    if (event.reason === "quit") await this.link.flush();
    else if (this.link.waiting && !this.moving) this.link.send(0); // otherwise the next session's start syncs
    this.ctx = undefined;
  }

  private listen(ctx: sdk.ExtensionContext): void {
    this.link.onSync = (result) => background(this.afterSync(result));
    const ticks = setInterval(() => background(this.tick(ctx)), TICK).unref();
    this.cleanUps.push(() => clearInterval(ticks), onCredentials((used) => this.state.keys.handOver(used)));
    // Back at the keyboard: fetch while the user types, so that /resume lists it and Enter need not wait.
    ctx.ui.onTerminalInput((key) => {
      if (key !== "\r" && this.ctx?.isIdle() && Date.now() - this.state.lookedAt > AWAY) {
        this.state.lookedAt = Date.now();
        background(this.whileIdle());
      }
      return undefined;
    });
  }

  private async arrive(ctx: sdk.ExtensionContext, note: string | undefined): Promise<void> {
    this.display.reopened(ctx);
    if (note) this.display.pin(ctx, "session", note);
    const { model, level } = this.state.picked;
    if (model) await this.pi.setModel(model);
    if (level) this.pi.setThinkingLevel(level);
  }

  private saw(look: Look | undefined): void {
    Object.assign(this.state, { look: look ?? this.state.look, lookedAt: Date.now() });
  }

  private async look(ctx: sdk.ExtensionContext): Promise<void> {
    this.saw(await this.link.forMessage(askerOf(ctx), this.resumed));
  }

  /** The remote was asked just before the move, but for another session's memory. */
  private async lookAgain(ctx: sdk.ExtensionContext): Promise<void> {
    const [before, briefing] = [this.state.look, await readLocal(askerOf(ctx))];
    // Some notices are given only once.
    const { notices = [], attention = false } = before?.briefing ?? {};
    this.saw({ briefing: briefing && { ...briefing, notices, attention }, current: !!before?.current });
  }

  private async target(ctx: sdk.ExtensionContext): Promise<Target | undefined> {
    if (this.named) return { path: this.named, folder: ctx.cwd };
    if (this.state.seeking) {
      const found = await find(ctx);
      if (!this.ctx) return undefined;
      if (found?.path && found.path !== this.transcript?.file) {
        const note = `Continuing the session that began on ${found.node}. /new starts another.`;
        return { path: found.path, folder: ctx.cwd, note };
      }
      // pi opened a session that is continued elsewhere only by choice, such as that of the master's chat bridge.
      if (found?.error && hasTurns(ctx) && this.briefing && lastNode(ctx) !== this.briefing.node) return { folder: ctx.cwd };
    }
    const leaf = this.leafToMoveTo(ctx);
    return leaf ? { path: this.transcript?.file, folder: ctx.cwd, leaf } : undefined;
  }

  /** Where to be once the transcript has been read again. Nothing if there is no need to. */
  private leafToMoveTo(ctx: sdk.ExtensionContext): string | undefined {
    const transcript = this.transcript;
    if (!transcript || !fs.existsSync(transcript.file)) return undefined;
    transcript.check();
    const [entries, branch] = [transcript.entries, ctx.sessionManager.getBranch()];
    const newest = entries.findLast(isTurn)?.id;
    const isElsewhere = this.onNewestTurn
      ? transcript.arrived.some((entry) => entry.id === newest)
      : !branch.some((entry) => entry.id === newest);
    if (isElsewhere) return newestLeaf(entries);
    this.onNewestTurn = true; // from here on, the user may choose an older one with /tree
    return transcript.outdated || transcript.arrived.some(isTurn) ? branch.at(-1)?.id : undefined;
  }

  private moveTo(target: Target): Promise<Switched | undefined> {
    return new Promise((resolve) => {
      this.wanted = async (ctx) => {
        this.wanted = this.named = undefined;
        this.link.moved();
        Object.assign(handover(), { carried: this.state, note: target.note });
        const switched = await switchTo(ctx, target).catch(() => undefined);
        if (!switched) Object.assign(handover(), { carried: undefined, note: undefined });
        if (!switched) this.moving = undefined;
        resolve(switched);
      };
      runOwnCommand(this.pi);
    });
  }

  private takeInPlace(): undefined {
    const leaf = this.ctx?.isIdle() && this.leafToMoveTo(this.ctx);
    if (!this.ctx || !this.transcript || !leaf) return;
    rereadInPlace(this.ctx, this.transcript.file, leaf);
    this.transcript.reread();
    this.onNewestTurn = true;
    // pi builds its list of messages anew when it gets one.
    const content = "From the hive: this conversation was read again, with any turns from other nodes.";
    this.pi.sendMessage({ customType: "pi-hive-event", content, display: true }, QUIET);
  }

  /** Tells the user what they must know about this session. */
  private async review(ctx: sdk.ExtensionContext): Promise<void> {
    const { look, branches, picked, seeking } = this.state;
    if (!look || !this.transcript) return;
    const isStale = this.resumed && !look.current && look.briefing && (seeking || hasTurns(ctx));
    this.display.update(ctx, look, isStale ? [MAY_BE_STALE] : []);
    this.display.footer(ctx, this.link.waiting);
    const leaf = this.leafToMoveTo(ctx) ?? ctx.sessionManager.getLeafId();
    const split = branches.unseen(this.transcript.entries, leaf, look.briefing?.node ?? "");
    if (split) this.tellModel(split);
    if (split) this.display.pin(ctx, "branch", split);
    const replaced = picked.model || piFlags().model ? undefined : otherModel(ctx);
    if (replaced) this.display.pin(ctx, "model", replaced);
    if (look.briefing) for (const each of this.onReady) await each(ctx, look.briefing);
  }

  private async tick(ctx: sdk.ExtensionContext): Promise<void> {
    this.mend();
    if (ctx.sessionManager.getLeafId() === this.sentLeaf || !this.transcript?.bytes) return;
    await this.keysKnown;
    if (this.ctx) this.send(ctx, ctx.isIdle() ? DELAY.afterAnswer : DELAY.duringTurn);
  }

  private async afterSync(result: Synced | undefined): Promise<void> {
    const ctx = this.ctx;
    if (!ctx) return;
    this.state.events.push(...(result?.warnings ?? []));
    if (result?.warnings.length) tell(ctx, result.warnings.join("\n"), "warning");
    const briefing = ctx.hasUI ? await readLocal({ cwd: ctx.cwd }) : this.briefing;
    // A message has its own look, in which the model gets notices that are given only once.
    if (!this.ctx || this.looking || !ctx.isIdle()) return this.ctx && this.display.footer(ctx, this.link.waiting || !ctx.isIdle());
    this.state.look = { briefing, current: result?.outcome === "synced" };
    await (ctx.mode === "tui" ? this.catchUp() : this.review(ctx));
  }
}

export function askerOf(ctx: sdk.ExtensionContext): Asker {
  return { cwd: ctx.cwd, session: ctx.sessionManager.getSessionId() };
}
