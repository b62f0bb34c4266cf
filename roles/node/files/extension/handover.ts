// What outlives a move. pi makes a new instance of every extension for the session that it switches to.

import { Branches } from "./branches.ts";
import { Display } from "./display.ts";
import type { sdk } from "./imports.ts";
import { Keys } from "./keys.ts";
import { Link, type Look } from "./link.ts";
import type { Wish } from "./opening.ts";

export type Typed = Pick<sdk.InputEvent, "text" | "images">;

export class Lasting {
  readonly link = new Link();
  readonly keys = new Keys();
  readonly display = new Display();
  readonly branches = new Branches();
  /** What the model is told with the next message. */
  readonly events: string[] = [];
  look?: Look;
  lookedAt = 0;
  /** It holds until the first message. */
  wish: Wish = {};
  /** A message that was typed before the move. */
  typed?: Typed;
  /** What the user picked here since the last turn, which outweighs what they picked on another node. */
  picked: { model?: sdk.ExtensionContext["model"]; level?: ReturnType<sdk.ExtensionAPI["getThinkingLevel"]> } = {};
}

/** What the next session takes over. `note` is for the user. `isClone` says that it is a copy of a whole session. */
interface Next {
  state?: Lasting;
  note?: string;
  isClone?: boolean;
}

/** Kept on the process, because pi may load this file anew for a session. `open` counts sub-agents' sessions too. */
export function handover(): { hasLoaded?: true; hasStarted?: true; open: number; next: Next } {
  return ((globalThis as Record<symbol, ReturnType<typeof handover>>)[Symbol.for("pi-hive.handover")] ??= { open: 0, next: {} });
}
