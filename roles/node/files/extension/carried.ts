// What outlives a move. pi makes a new instance of every extension for the session that it switches to.

import { Branches } from "./branches.ts";
import { Display } from "./display.ts";
import type { sdk } from "./imports.ts";
import { Keys } from "./keys.ts";
import { Link, type Look } from "./link.ts";

export type Typed = Pick<sdk.InputEvent, "text" | "images">;

export class Carried {
  readonly link = new Link();
  readonly keys = new Keys();
  readonly display = new Display();
  readonly branches = new Branches();
  /** What the model is told with the next message. */
  readonly events: string[] = [];
  look?: Look;
  lookedAt = 0;
  /** `pi -c` looks for the newest session until its first message. */
  seeking = false;
  /** A message that was typed before the move. */
  typed?: Typed;
  /** What the user picked here since the last turn, which outweighs what they picked on another node. */
  picked: { model?: sdk.ExtensionContext["model"]; level?: ReturnType<sdk.ExtensionAPI["getThinkingLevel"]> } = {};
}

/** Kept on the process, because pi may load this file anew for a session. */
export function handover(): { started?: true; carried?: Carried; note?: string } {
  return ((globalThis as Record<symbol, object>)[Symbol.for("pi-hive")] ??= {});
}
