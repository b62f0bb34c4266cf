// The keys in pi's terminal interface. pi has no event for its own commands, and a move closes any menu that is open.

import { background } from "./command.ts";
import { type sdk, tui } from "./imports.ts";
import { pressKey } from "./undocumented.ts";

// pi's own commands that read the conversation. Enter completes a command's first letters.
const READERS = ["/fork", "/clone", "/tree", "/compact", "/export", "/share"];

interface Listener {
  onKey(): void;
  /** The command waits for this. */
  beforeReading(): Promise<unknown>;
}

export class Keyboard {
  private mayHaveOpenedMenu = false;
  private isTyping = false;
  private held?: string[];
  private isReplaying = false;
  private readonly ctx: sdk.ExtensionContext;

  constructor(ctx: sdk.ExtensionContext, listener: Listener) {
    this.ctx = ctx;
    ctx.ui.onTerminalInput((key) => (this.holds(key, listener) ? { consume: true } : undefined));
  }

  /** Whether pi can reopen the session without getting in the user's way. */
  get allowsMove(): boolean {
    const text = this.ctx.ui.getEditorText();
    return !text.startsWith("/") && (!this.mayHaveOpenedMenu || (this.isTyping && !!text));
  }

  /** A message came from the editor, so no menu is open. */
  sentMessage(): void {
    this.mayHaveOpenedMenu = false;
  }

  private holds(key: string, listener: Listener): boolean {
    if (this.held) return !!this.held.push(key);
    const name = tui.isKeyRelease(key) ? undefined : tui.parseKey(key);
    const isEnter = name === "enter";
    if (isEnter && !this.isReplaying && this.ctx.isIdle() && this.isReaderTyped()) {
      this.held = [key];
      background(listener.beforeReading().finally(() => this.replay()));
      return true;
    }
    const isControl = isEnter || name === "escape" || /\b(ctrl|alt)\+/.test(name ?? "");
    this.mayHaveOpenedMenu ||= isControl;
    if (name) this.isTyping = !isControl;
    if (!isEnter) listener.onKey();
    return false;
  }

  private isReaderTyped(): boolean {
    const [word] = this.ctx.ui.getEditorText().trim().split(/\s/);
    return word.length > 1 && READERS.some((command) => command.startsWith(word));
  }

  private replay(): void {
    const keys = this.held ?? [];
    [this.held, this.isReplaying] = [undefined, true];
    keys.forEach(pressKey);
    this.isReplaying = false;
  }
}
