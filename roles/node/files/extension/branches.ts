// Noticing that a conversation went on in two places.

import type { sdk } from "./imports.ts";
import type { Worded } from "./link.ts";
import { dataOf, isTurn } from "./transcript.ts";

const SEEN = "pi-hive-branches";
const QUOTED_CHARACTERS = 80;

/** Branches by their last turn. With no `node`, the user made them with /tree, and no node need be told. */
interface Seen {
  node?: string;
  tips: string[];
}

export class Branches {
  private told = new Set<string>();
  private unrecorded: Seen[] = [];

  /** A warning if there is a branch beside `leaf`'s that this node's user does not know of. */
  unseen(entries: sdk.SessionEntry[], leaf: string | null | undefined, node: string): Worded | undefined {
    const others = this.unknown(entries, leaf, node);
    const newest = others.at(-1);
    if (!newest) return undefined;
    this.note(others, node);
    const first = newest.find((turn) => turn.type === "message" && turn.message.role === "user");
    const words = (first ? [first] : newest).map(wordsOf).find(Boolean) ?? "";
    const quoted = words.length > QUOTED_CHARACTERS ? `${words.slice(0, QUOTED_CHARACTERS)}…` : words;
    return {
      user: `This conversation went on in two places. This is the newest branch; /tree has the other: "${quoted}"`,
      model: `This conversation also went on elsewhere, in turns that you do not have. They begin: "${quoted}". The user knows.`,
    };
  }

  /** The user has left a branch on purpose. */
  left(ctx: sdk.ExtensionContext, node: string): void {
    this.note(this.unknown(ctx.sessionManager.getEntries(), ctx.sessionManager.getLeafId(), node), undefined);
  }

  /** Waits for a turn, since any entry would make pi take the session for the newest. */
  record(pi: sdk.ExtensionAPI): void {
    for (const seen of this.unrecorded.splice(0)) pi.appendEntry(SEEN, seen);
  }

  private note(branches: sdk.SessionEntry[][], node: string | undefined): void {
    const tips = branches.map((turns) => turns[turns.length - 1].id);
    for (const tip of tips) this.told.add(tip);
    if (tips.length) this.unrecorded.push({ node, tips });
  }

  private unknown(entries: sdk.SessionEntry[], leaf: string | null | undefined, node: string): sdk.SessionEntry[][] {
    const records = entries.flatMap((entry) => dataOf<Seen>(entry, SEEN) ?? []);
    const seen = new Set(records.filter((each) => (each.node ?? node) === node).flatMap((each) => each.tips));
    const isNew = (tip: string) => !seen.has(tip) && !this.told.has(tip);
    return sideBranches(entries, leaf).filter((turns) => isNew(turns[turns.length - 1].id));
  }
}

/** The turns that are off `leaf`'s branch, by branch. The newest branch is last. */
function sideBranches(entries: sdk.SessionEntry[], leaf: string | null | undefined): sdk.SessionEntry[][] {
  const unvisited = new Map(entries.map((entry) => [entry.id, entry]));
  const climb = (id: string | null | undefined) => {
    const turns = [];
    for (let entry = unvisited.get(id ?? ""); entry; entry = unvisited.get(entry.parentId ?? "")) {
      unvisited.delete(entry.id);
      if (isTurn(entry)) turns.push(entry);
    }
    return turns.reverse();
  };
  climb(leaf);
  const branches = entries.filter(isTurn).reverse().map((turn) => climb(turn.id));
  return branches.filter((turns) => turns.length).reverse();
}

/** On one line, and with no control code. */
function wordsOf(entry: sdk.SessionEntry): string {
  const content = entry.type === "message" && "content" in entry.message ? entry.message.content : "";
  const parts = Array.isArray(content) ? content.map((part) => (part.type === "text" ? part.text : "")) : [content];
  return parts.join(" ").replace(/[\s\p{C}]+/gu, " ").trim();
}
