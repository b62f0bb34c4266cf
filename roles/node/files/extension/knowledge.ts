// What a conversation's model knows: what it began with on this node, and the news since.
//
// Providers bill a request's unchanged beginning at a fraction of the price, so the beginning never changes.
// Both are entries of the transcript, where the next `pi -c` finds them, and masking and forget reach them.

import { ask, within } from "./command.ts";
import { randomUUID, type sdk } from "./imports.ts";
import { WAIT } from "./link.ts";
import type { Resources } from "./resources.ts";
import { dataOf, forgettings, isTurn, lastData } from "./transcript.ts";
import { piFlags } from "./undocumented.ts";

const START = "pi-hive-start";
const NEWS = "pi-hive-news";
const TURNS = "pi-hive-turns";
const NOTICES = "hive_notices";
const MASK = "[masked by pi-hive]";
// Anthropic binds a thinking block's signature to all that came before it, and may refuse one that no longer fits.
const BINDING_APIS = ["anthropic-messages", "bedrock-converse-stream"];

type Texts = Record<string, string>;
/** New lines, or the lines from one row of the old text up to another. */
type Piece = string | [number, number];
type Edits = Record<string, Piece[]>;
type Messages = sdk.ContextWithSystemEvent["messages"];

export interface Known extends Resources {
  /** The prompt's sections, by name. */
  memory: Texts;
}

/** A start is used again only in the same `setting`. */
interface Start extends Known {
  id: string;
  setting: string;
}

/** Whose turns follow. `masks` is how often the mask stood in the conversation as its model saw it. */
interface Turns {
  node: string;
  start: string;
  masks: number;
}

export class Knowledge {
  start?: Start;
  private latest?: Known;
  private node = "";
  private afresh = false;
  private readonly masksIn = new WeakMap<sdk.SessionEntry, number>();
  private readonly pi: sdk.ExtensionAPI;

  constructor(pi: sdk.ExtensionAPI) {
    this.pi = pi;
  }

  /** Brings the model up to `now`, before the user's message. With no memory to be had, it keeps what it has. */
  async update(ctx: sdk.ExtensionContext, node: string | undefined, now: Known, hasMemory: boolean): Promise<Start> {
    const branch = ctx.sessionManager.getBranch();
    this.node = node ?? lastNode(ctx) ?? "";
    const start = this.usableStart(ctx, branch);
    const known = start && afterNews(start, branch);
    this.latest = hasMemory || !start ? now : { ...now, memory: { ...memoryIn(known ?? {}), ...now.memory } };
    if (!start || !known) return this.begin(ctx, this.latest);
    this.start = start;
    this.mark(ctx);
    for (const name of Object.keys(known)) known[name] = this.unmasked(known[name]);
    const { text, edits } = await newsBetween(known, asTexts(this.latest));
    const content = `News from the hive, not from the user. It overrides what came before.\n\n${text}`;
    if (text) this.pi.sendMessage({ customType: NEWS, content, display: false, details: { start: start.id, edits } }, QUIET);
    return start;
  }

  /** For when the provider's cache is lost anyway. A compaction's summary may also have left the news out. */
  startAfresh(): void {
    this.afresh = true;
  }

  /** Takes out of a request what belongs to another start: its news, and the thinking that is bound to it. */
  fit(ctx: sdk.ExtensionContext, messages: Messages): Messages {
    if (this.afresh && this.latest) this.begin(ctx, this.latest); // compacted in the middle of a turn
    const foreign = new Set<number>();
    let start: string | undefined;
    for (const entry of ctx.sessionManager.getBranch()) {
      start = dataOf<Turns>(entry, TURNS)?.start ?? start;
      if (entry.type === "message" && start !== this.start?.id) foreign.add(entry.message.timestamp);
    }
    return messages.flatMap((message): Messages => {
      if (message.role === "custom" && message.customType === NEWS) {
        const isOurs = (message.details as { start?: string })?.start === this.start?.id;
        return isOurs ? [{ ...message, content: this.unmasked(String(message.content)) }] : [];
      }
      if (message.role !== "assistant" || !BINDING_APIS.includes(message.api)) return [message];
      const content = message.content.filter((part) => part.type !== "thinking" || !foreign.has(message.timestamp));
      return [{ ...message, content }];
    });
  }

  /** A password that the user keeps in memory or instructions is masked in the transcript, and the model needs it. */
  unmasked(text: string): string {
    if (!this.latest || !text.includes(MASK)) return text;
    const current = Object.values(asTexts(this.latest)).flatMap((each) => each.split("\n"));
    const inFull = (row: string) => {
      const [first, ...rest] = row.split(MASK);
      const last = rest.at(-1);
      return (first && last !== undefined && current.find((each) => each.startsWith(first) && each.endsWith(last))) || row;
    };
    return text.split("\n").map(inFull).join("\n");
  }

  /** Notes whose turns these are, and the masks that the model has seen, so that a new one stands out. */
  mark(ctx: sdk.ExtensionContext): void {
    if (!this.start) return;
    const branch = ctx.sessionManager.getBranch();
    const [last, masks] = [lastData<Turns>(branch, TURNS), this.masks(branch)];
    if (last?.start !== this.start.id || last.masks !== masks) {
      this.pi.appendEntry<Turns>(TURNS, { node: this.node, start: this.start.id, masks });
    }
  }

  private begin(ctx: sdk.ExtensionContext, known: Known): Start {
    this.afresh = false;
    this.start = { id: randomUUID(), setting: this.setting(ctx), ...known };
    this.pi.appendEntry(START, this.start);
    this.mark(ctx);
    return this.start;
  }

  private usableStart(ctx: sdk.ExtensionContext, branch: sdk.SessionEntry[]): Start | undefined {
    const sinceCompaction = branch.slice(branch.findLastIndex((entry) => entry.type === "compaction") + 1);
    const starts = sinceCompaction.flatMap((entry) => dataOf<Start>(entry, START) ?? []);
    const start = starts.findLast((each) => each.setting === this.setting(ctx));
    const wasMasked = start?.id !== this.start?.id && lastData<Turns>(branch, TURNS)?.masks !== this.masks(branch);
    return this.afresh || wasMasked ? undefined : start;
  }

  private setting(ctx: sdk.ExtensionContext): string {
    const { noSkills, noContextFiles } = piFlags();
    return [this.node, ctx.cwd, forgettings(), noSkills, noContextFiles].join(" ");
  }

  private masks(branch: sdk.SessionEntry[]): number {
    let count = 0;
    for (const entry of branch.filter(isTurn)) {
      if (!this.masksIn.has(entry)) this.masksIn.set(entry, JSON.stringify(entry).split(MASK).length - 1);
      count += this.masksIn.get(entry) ?? 0;
    }
    return count;
  }
}

/** A message that is sent with this goes before the user's, and starts no turn. */
export const QUIET = { triggerTurn: false };

/** The node on which this branch last had a turn. Sessions that began under release 1.1 or before do not say. */
export function lastNode(ctx: sdk.ExtensionContext): string | undefined {
  return lastData<Turns>(ctx.sessionManager.getBranch(), TURNS)?.node;
}

export function asMemory(sections: Texts, notices: string[]): Texts {
  const tiers = Object.entries(sections).filter(([name]) => name !== "agents");
  return { [NOTICES]: notices.join("\n"), ...Object.fromEntries(tiers.map(([name, text]) => [`hive_${name}`, text])) };
}

function memoryIn(texts: Texts): Texts {
  return Object.fromEntries(Object.entries(texts).filter(([name]) => name.startsWith("hive_")));
}

function asTexts({ memory, files, skills }: Known): Texts {
  const listed = skills.map((skill) => `${skill.name}: ${skill.description} (${skill.filePath})`.replace(/\s+/g, " "));
  return { ...memory, ...files, skills: listed.sort().join("\n") };
}

function afterNews(start: Start, branch: sdk.SessionEntry[]): Texts {
  const texts = asTexts(start);
  for (const entry of branch) {
    if (entry.type !== "custom_message" || entry.customType !== NEWS) continue;
    const details = entry.details as { start: string; edits: Edits } | undefined;
    for (const [name, pieces] of Object.entries(details?.start === start.id ? details.edits : {})) {
      const rows = (texts[name] ?? "").split("\n");
      texts[name] = pieces.flatMap((piece) => (typeof piece === "string" ? piece : rows.slice(...piece))).join("\n");
    }
  }
  return texts;
}

/** Notices are worded here, since one of them may say that pi-hive is broken. */
async function newsBetween(old: Texts, now: Texts): Promise<{ text: string; edits: Edits }> {
  const changed = Object.keys({ ...old, ...now }).filter((name) => (old[name] ?? "") !== (now[name] ?? ""));
  const names = changed.filter((name) => name !== NOTICES);
  const input = JSON.stringify([old, now].map((texts) => Object.fromEntries(names.map((name) => [name, texts[name]]))));
  const asked = names.length ? within(WAIT.local, ask<{ text: string; edits: Edits }>(["news"], "edits", { input })) : undefined;
  const { text, edits } = (await asked) ?? { text: "", edits: {} };
  if (!changed.includes(NOTICES)) return { text, edits };
  const notices = now[NOTICES] ? `${NOTICES} is now:\n${now[NOTICES]}` : `${NOTICES}: none now.`;
  return { text: `${notices}\n\n${text}`.trim(), edits: { ...edits, [NOTICES]: [now[NOTICES]] } };
}
