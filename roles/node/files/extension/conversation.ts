// The open session: keeping it at its newest turn, and on the remote.

import { background } from "./command.ts";
import { type Display, MAY_BE_STALE, noticesOf, sendEvent, tell, unsyncedFolder } from "./display.ts";
import type { Asker } from "./engine.ts";
import { handover, Lasting } from "./handover.ts";
import { fs, type sdk } from "./imports.ts";
import { Keyboard } from "./keyboard.ts";
import { type Briefing, DELAY, type Link, type Look, type Standing } from "./link.ts";
import { earlierName, otherSession, printsHeaderFirst, wishedFor, wishesToResume, wishOfCommandLine } from "./opening.ts";
import { availableModel, isModel, lastModel, maySend, otherProvider } from "./provider.ts";
import { find, runOwnCommand, type Switched, switchTo, type Target } from "./sessions.ts";
import { hasTurns, isTurn, newestLeaf, readEntries, recordOrigin, Transcript } from "./transcript.ts";
import { isDisposed, onCredentials, rereadInPlace, steerFirstSession } from "./undocumented.ts";

// A key pressed after this many milliseconds without a look at the remote starts one.
const AWAY = 10_000;
// pi has no event for most of what it writes, so the transcript is looked at this often.
const TICK = 500;

type StartReason = sdk.SessionStartEvent["reason"];

/**
 * How far catching up may go. `switch` has pi reopen the session, so that every extension restores its state from it.
 * `inPlace` only reads it again, for work that goes on in this session. `unnoticed` switches if that disturbs nobody.
 */
type Move = "switch" | "inPlace" | "unnoticed";

export class Conversation {
  /** Each runs once, before the session's first sync, and also for a session with no transcript. */
  readonly onOpen: ((ctx: sdk.ExtensionContext, reason: StartReason) => void)[] = [];
  /** Each runs once the session is at its newest turn: when it has opened, and before each message. */
  readonly onReady: ((ctx: sdk.ExtensionContext, briefing: Briefing) => Promise<void> | void)[] = [];
  private state = new Lasting();
  private context?: sdk.ExtensionContext;
  private opening?: Promise<void>;
  private transcript?: Transcript;
  private keyboard?: Keyboard;
  private canSwitch = false;
  private resumed = false;
  private onNewestTurn = false;
  /** Turns were taken in place, so other extensions have yet to restore their state from them. */
  private owesSwitch = false;
  private sentLeaf?: string | null;
  private looking?: Promise<unknown>;
  private moving?: Promise<Switched | undefined>;
  private wanted?: (ctx: sdk.ExtensionCommandContext) => Promise<void>;
  private readonly cleanUps: (() => void)[] = [];
  private readonly pi: sdk.ExtensionAPI;

  constructor(pi: sdk.ExtensionAPI) {
    this.pi = pi;
  }

  /** Unset once the session has ended, and for a pi with no transcript, such as the checkpoint's. */
  get ctx(): sdk.ExtensionContext | undefined {
    if (this.context && isDisposed(this.context)) this.close(); // a program on pi's SDK sends no event for that
    return this.context;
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

  /** Whether a message is on its way to the model, and may yet ask the user something. */
  get hasMessage(): boolean {
    return !!this.looking;
  }

  get keysKnown(): Promise<unknown> {
    return this.state.keys.known;
  }

  /** The model gets this with the next message, once. */
  tellModel(text: string): void {
    this.state.events.push(text);
  }

  /** JSON mode prints a session's header before the session starts, so there the right one is found beforehand. */
  async beforeFirstSession(): Promise<void> {
    const isFirst = !handover().hasLoaded;
    handover().hasLoaded = true;
    if (!isFirst || !printsHeaderFirst()) return;
    const { briefing } = await this.link.refresh({ cwd: process.cwd() });
    const newest = await find(process.cwd(), "json");
    steerFirstSession((manager) => {
      const reader = { cwd: manager.getCwd(), sessionManager: manager };
      const wish = wishOfCommandLine(reader);
      const target = !unsyncedFolder(reader) && otherSession(wish, reader, wish.newest ? newest : undefined, briefing?.node);
      if (!target) return;
      if (wish.name) manager.appendSessionInfo(earlierName(reader));
      if (target.path) rereadInPlace(reader, target.path, newestLeaf(readEntries(target.path)));
      else manager.newSession();
      if (wish.name) manager.appendSessionInfo(wish.name);
      handover().next.note = target.note;
    });
  }

  /** With no `reason`, pi has sent no `session_start`. A program on its SDK need not, and cannot switch sessions. */
  open(ctx: sdk.ExtensionContext, reason?: StartReason): Promise<void> {
    this.canSwitch ||= !!reason;
    return (this.opening ??= this.start(ctx, reason ?? "startup"));
  }

  /**
   * The one way to catch up with the hive: hear `look`, if there is one, and go to the newest turn that this node has.
   * The result is the session that has taken this one's place.
   */
  async catchUp(move: Move = "switch", look?: Look | Promise<Look>): Promise<Switched | undefined> {
    const seen = await look;
    if (seen && (this.looking ?? look) === look) this.saw(seen); // a message that waits has its own look
    this.completeCopy();
    const target = this.maySwitch(move) ? await this.target(move) : undefined;
    if (target && this.maySwitch(move)) this.moving = this.moveTo(target);
    const switched = await this.moving;
    if (switched) return switched;
    if (move === "inPlace") await this.takeInPlace();
    if (this.ctx?.isIdle()) await this.review(this.ctx);
    return undefined;
  }

  /** Asks the remote for news that no message is waiting for, and catches up. */
  async refresh(move: Move): Promise<Switched | undefined> {
    return this.catchUp(move, this.ctx && this.link.refresh({ cwd: this.ctx.cwd }));
  }

  /** Takes in other nodes' turns before a message. After a move, the message is sent in the new session. */
  async beforeMessage(event: sdk.InputEvent): Promise<sdk.InputEventResult | undefined> {
    const { typed } = this.state;
    if (typed && this.ctx && !this.moving) {
      this.state.typed = undefined;
      this.looking = this.lookAgain(this.ctx);
      // The extensions before this one have changed the text a second time.
      return (await this.refused(typed.text)) ?? { action: "transform", ...typed };
    }
    this.keyboard?.sentMessage();
    if (this.ctx && !this.ctx.isIdle()) return undefined;
    const look = this.ctx && this.link.forMessage(askerOf(this.ctx), this.resumed);
    this.looking = look;
    // The extension that sent this would not survive a switch to hear the answer.
    const switched = await this.catchUp(event.source === "extension" || !this.canSwitch ? "inPlace" : "switch", look);
    if (!switched) {
      await this.takeInPlace(); // if another extension refused the switch
      return this.refused(event.text);
    }
    this.state.typed = { text: event.text, images: event.images };
    const content = [{ type: "text" as const, text: event.text }, ...(event.images ?? [])];
    const answered = switched.sendUserMessage(content, { expandPromptTemplates: true, deliverAs: "followUp" });
    if (switched.hasUI) answered.catch((error) => tell(switched, String(error), "warning"));
    else await answered; // print mode ends when this returns
    return { action: "handled" };
  }

  /** The last step before the model is asked. Returns the notices for it. */
  async beginTurn(ctx: sdk.ExtensionContext): Promise<string[]> {
    if (!this.looking) {
      // An extension has started this turn with a message of its own kind, which is no input.
      await this.catchUp("inPlace", this.link.forMessage(askerOf(ctx), this.resumed));
      if (!(await maySend(this.pi, ctx))) ctx.abort();
    }
    await this.looking;
    this.looking = undefined;
    await this.review(ctx);
    Object.assign(this.state, { wish: {}, picked: {} });
    recordOrigin(this.pi, ctx, this.briefing);
    this.state.branches.record(this.pi);
    if (this.state.events.length) sendEvent(this.pi, this.state.events.splice(0).join("\n"));
    this.display.footer(ctx, true);
    return noticesOf(ctx, this.state.look ?? { current: false });
  }

  async endTurn(ctx: sdk.ExtensionContext): Promise<void> {
    await this.keysKnown;
    this.send(ctx, DELAY.afterAnswer);
    this.display.unpin(ctx, "session");
    this.resumed ||= ctx.hasUI || !this.canSwitch;
    this.state.lookedAt = Date.now();
  }

  /** Before pi adds to the open session in another way: a `!command`, a compaction, or a step in its tree. */
  async beforeChange(): Promise<void> {
    await this.refresh("inPlace");
    this.state.wish = {};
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
    if (this.ctx) this.transcript?.check();
  }

  picked(choice: Lasting["picked"]): void {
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
    const ctx = this.ctx;
    if (!ctx) return;
    this.mend();
    this.stopListening();
    await this.keysKnown;
    if (event.reason === "quit") await this.link.flush({ cwd: ctx.cwd }, { last: handover().open === 1 });
    this.close();
  }

  private async start(ctx: sdk.ExtensionContext, reason: StartReason): Promise<void> {
    for (const each of this.onOpen) each(ctx, reason);
    const { hasStarted, next } = handover();
    Object.assign(handover(), { hasStarted: true, next: {} });
    const file = ctx.sessionManager.getSessionFile();
    if (file === undefined) return;
    handover().open += 1;
    [this.context, this.state, this.transcript] = [ctx, next.state ?? this.state, new Transcript(ctx, file)];
    this.onNewestTurn = !!next.state || reason === "reload";
    this.sentLeaf = ctx.sessionManager.getLeafId();
    if (!hasStarted && reason === "startup" && !unsyncedFolder(ctx)) this.state.wish = wishOfCommandLine(ctx);
    if (next.isClone && reason === "fork") this.state.wish = { original: ctx.sessionManager.getHeader()?.parentSession };
    this.resumed = wishesToResume(this.state.wish) || hasTurns(ctx);
    this.listen(ctx);
    this.display.footer(ctx, true);
    if (next.state) this.display.reopened(ctx);
    if (next.note) this.display.pin(ctx, "session", next.note);
    if (next.state) return this.restoreChoices();
    const late = (look: Look) => ctx.hasUI && background(this.catchUp("unnoticed", look));
    this.saw(await this.link.open(askerOf(ctx), late));
  }

  private listen(ctx: sdk.ExtensionContext): void {
    this.link.onSync = (result) => background(this.afterSync(result));
    const ticks = setInterval(() => background(this.tick()), TICK).unref();
    this.cleanUps.push(() => clearInterval(ticks), onCredentials((used) => this.state.keys.handOver(used)));
    if (ctx.mode !== "tui") return;
    // Back at the keyboard: fetch while the user types, so that /resume lists it and Enter need not wait.
    const onKey = () => {
      if (!this.ctx?.isIdle() || Date.now() - this.state.lookedAt < AWAY) return;
      this.state.lookedAt = Date.now();
      background(this.refresh("unnoticed"));
    };
    this.keyboard = new Keyboard(ctx, { onKey, beforeReading: () => this.refresh("inPlace") });
  }

  private stopListening(): void {
    for (const cleanUp of this.cleanUps.splice(0)) cleanUp();
  }

  private close(): void {
    if (!this.context) return;
    this.context = undefined;
    handover().open -= 1;
    this.stopListening();
    if (this.link.waiting && !this.moving) this.link.hurry();
  }

  private async restoreChoices(): Promise<void> {
    const [{ model, level }, { name }] = [this.state.picked, this.state.wish];
    if (model) await this.pi.setModel(model);
    if (level) this.pi.setThinkingLevel(level);
    if (name && name !== this.pi.getSessionName()) this.pi.setSessionName(name);
  }

  private saw(look: Look | undefined): void {
    Object.assign(this.state, { look: look ?? this.state.look, lookedAt: Date.now() });
  }

  /** The remote was asked just before the move, but for another session's memory. */
  private async lookAgain(ctx: sdk.ExtensionContext): Promise<void> {
    this.saw({ briefing: await this.link.readLocal(askerOf(ctx)), current: !!this.state.look?.current });
  }

  /** The message goes back to the editor if the user does not want this model to have the conversation. */
  private async refused(text: string): Promise<sdk.InputEventResult | undefined> {
    if (!this.ctx || (await maySend(this.pi, this.ctx))) return undefined;
    this.looking = undefined;
    if (this.ctx?.mode === "tui") this.ctx.ui.setEditorText(text);
    return { action: "handled" };
  }

  /** pi has copied a session as this node had it. The copy gets the turns that came with the first sync. */
  private completeCopy(): void {
    const { wish, look } = this.state;
    if (!wish.original || !this.ctx) return;
    this.transcript?.takeTurnsOf(wish.original);
    if (look?.current) wish.original = undefined;
  }

  private maySwitch(move: Move): boolean {
    if (move === "inPlace" || this.moving || !this.canSwitch || !this.ctx?.isIdle()) return false;
    return move === "switch" || (this.keyboard?.allowsMove ?? true);
  }

  private async target(move: Move): Promise<Target | undefined> {
    const other = this.ctx && (await wishedFor(this.state.wish, this.ctx, this.briefing?.node));
    if (other || !this.ctx) return other;
    const current = this.owesSwitch && move === "switch" ? this.ctx.sessionManager.getLeafId() : undefined;
    const leaf = this.leafToMoveTo(this.ctx) ?? current;
    return leaf ? { path: this.transcript?.file, folder: this.ctx.cwd, leaf } : undefined;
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
        const { wish } = this.state;
        [this.wanted, this.owesSwitch, wish.file] = [undefined, false, undefined];
        if (wish.name && target.path !== this.transcript?.file) this.pi.setSessionName(earlierName(ctx));
        this.link.moved();
        handover().next = { state: this.state, note: target.note };
        const switched = await switchTo(ctx, target).catch(() => undefined);
        if (!switched) [handover().next, this.moving] = [{}, undefined];
        resolve(switched);
      };
      runOwnCommand(this.pi);
    });
  }

  private async takeInPlace(): Promise<void> {
    const ctx = this.ctx;
    const leaf = ctx && this.leafToMoveTo(ctx);
    if (!ctx || !this.transcript || !leaf) return;
    const hasOwnModel = isModel(ctx.model, lastModel(ctx));
    rereadInPlace(ctx, this.transcript.file, leaf);
    this.transcript.reread();
    this.onNewestTurn = this.owesSwitch = true;
    // pi builds its list of messages anew when it gets one.
    sendEvent(this.pi, "This conversation was read again, with any turns from other nodes.", { display: true });
    // A switch would restore the model that was last used.
    const model = this.state.picked.model ?? (hasOwnModel ? availableModel(ctx, lastModel(ctx)) : undefined);
    if (model && !(isModel(model, ctx.model) && isModel(model, lastModel(ctx)))) await this.pi.setModel(model);
  }

  /** Tells the user what they must know about this session. */
  private async review(ctx: sdk.ExtensionContext): Promise<void> {
    const { look, branches, picked, wish } = this.state;
    if (!look || !this.transcript) return;
    const isStale = this.resumed && !look.current && look.briefing && (wish.newest || hasTurns(ctx));
    this.passOnEvents(ctx);
    this.display.update(ctx, look, isStale ? [MAY_BE_STALE] : []);
    this.display.footer(ctx, this.link.waiting);
    const leaf = this.leafToMoveTo(ctx) ?? ctx.sessionManager.getLeafId();
    const split = branches.unseen(this.transcript.entries, leaf, look.briefing?.node ?? "");
    if (split) this.tellModel(split.model);
    if (split) this.display.pin(ctx, "branch", split.user);
    const warning = ctx.mode === "tui" && !picked.model && otherProvider(ctx);
    if (warning) this.display.pin(ctx, "model", `${warning} /model picks another.`);
    if (look.briefing) for (const each of this.onReady) await each(ctx, look.briefing);
  }

  /** The model's notices already have the trouble that lasts. */
  private passOnEvents(ctx: sdk.ExtensionContext): void {
    const events = this.link.events.splice(0);
    const lasting = new Set(this.briefing?.trouble.map((each) => each.model));
    this.display.happened(ctx, events.map((each) => each.user));
    for (const { model } of events) if (!lasting.has(model)) this.tellModel(`The user was told: ${model}`);
  }

  private async tick(): Promise<void> {
    this.mend();
    if (!this.ctx || this.ctx.sessionManager.getLeafId() === this.sentLeaf || !this.transcript?.bytes) return;
    await this.keysKnown;
    if (this.ctx) this.send(this.ctx, this.ctx.isIdle() ? DELAY.afterAnswer : DELAY.duringTurn);
  }

  private async afterSync(result: Standing | undefined): Promise<void> {
    const ctx = this.ctx;
    if (!ctx) return;
    // A message has its own look. With no screen, there is no footer to keep true.
    const isQuiet = ctx.hasUI && ctx.isIdle() && !this.looking;
    const briefing = isQuiet && result && (this.briefing ?? (await this.link.readLocal({ cwd: ctx.cwd })));
    if (!this.ctx) return;
    if (isQuiet) this.state.look = { briefing: briefing ? { ...briefing, ...result } : undefined, current: result?.outcome === "synced" };
    this.passOnEvents(ctx);
    if (ctx.mode === "tui" && isQuiet) await this.catchUp("unnoticed");
    else if (ctx.isIdle() && !this.looking) await this.review(ctx);
    else this.display.footer(ctx, true);
  }
}

export function askerOf(ctx: sdk.ExtensionContext): Asker {
  return { cwd: ctx.cwd, session: ctx.sessionManager.getSessionId() };
}
