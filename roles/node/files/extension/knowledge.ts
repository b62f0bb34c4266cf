// What a conversation's model knows: what it began with on this node, and the news since.
//
// Providers bill a request's unchanged beginning at a fraction of the price, so the beginning never changes.
// The texts stay in this node's cache, since a transcript travels and may be shared. It holds only their ids.

import { within } from "./command.ts";
import { request } from "./engine.ts";
import { randomUUID, type sdk } from "./imports.ts";
import { type Briefing, WAIT } from "./link.ts";
import type { Resources } from "./resources.ts";
import { StartFolder } from "./starts.ts";
import { dataOf, forgettings, isTurn, lastData, type Reader } from "./transcript.ts";
import { piFlags } from "./undocumented.ts";

const NEWS = "pi-hive-news";
const TURNS = "pi-hive-turns";
const NOTICES = "hive_notices";
const NEWS_LEAD = "News from the hive, not from the user. It overrides what came before, and needs no reply.";
const NEWS_PLACEHOLDER = "(The hive updated the model's memory here.)";
// Anthropic binds a thinking block's signature to all that came before it, and may refuse one that no longer fits.
const BINDING_APIS = ["anthropic-messages", "bedrock-converse-stream"];

type Texts = Record<string, string>;
/** New lines, or the lines from one row of the old text up to another. */
type Piece = string | [number, number];
type Messages = sdk.ContextWithSystemEvent["messages"];

export interface Known extends Resources {
  /** The prompt's sections, by name. */
  memory: Texts;
}

/** A start is used again only in the same `setting`. */
interface Start extends Known {
  setting: string;
}

/** `edits` rebuild the current texts. `text` is empty if the model made every change itself. */
interface News {
  text: string;
  edits: Record<string, Piece[]>;
}

/** The details of a transcript's news entry. */
interface NewsId {
  start?: string;
  id?: string;
}

/** Whose turns follow. `masks` counts the masks in the conversation as their model saw it. `commit` is the hive's. */
interface Turns {
  node: string;
  start: string;
  masks: number;
  commit?: string;
}

export class Knowledge {
  private folder?: StartFolder;
  private latest?: Known;
  private node = "";
  private commit?: string;
  private afresh = false;
  private readonly maskCounts = new WeakMap<sdk.SessionEntry, number>();
  private readonly pi: sdk.ExtensionAPI;

  constructor(pi: sdk.ExtensionAPI) {
    this.pi = pi;
  }

  get start(): Start | undefined {
    return this.folder?.read(this.folder.id);
  }

  /** Brings the model up to `now`, before the user's message. With no `briefing`, it keeps the memory that it has. */
  async update(ctx: sdk.ExtensionContext, briefing: Briefing | undefined, now: Known): Promise<Known> {
    const branch = ctx.sessionManager.getBranch();
    [this.node, this.commit] = [briefing?.node ?? lastNode(ctx) ?? "", briefing?.commit];
    const folder = (this.folder = this.afresh ? undefined : this.usableFolder(ctx, branch));
    const known = folder && afterNews(folder, branch);
    this.latest = briefing || !known ? now : { ...now, memory: { ...memoryIn(known), ...now.memory } };
    if (!folder || !known || !this.start) return this.begin(ctx, this.latest);
    folder.touch();
    this.mark(ctx);
    const news = await newsBetween(known, asTexts(this.latest), ctx.sessionManager.getSessionId(), !!briefing?.has_saved);
    if (news.text || Object.keys(news.edits).length) {
      const details = { start: folder.id, id: randomUUID() };
      folder.write(details.id, news);
      this.pi.sendMessage({ customType: NEWS, content: NEWS_PLACEHOLDER, display: false, details }, QUIET);
    }
    return this.start;
  }

  /** For when the provider's cache is lost anyway. A compaction's summary also leaves the news out. */
  startAfresh(): void {
    this.afresh = true;
  }

  /** Gives a request this start's news. It loses another start's, and the thinking that is bound to another. */
  fit(ctx: sdk.ExtensionContext, messages: Messages): Messages {
    if (this.afresh && this.latest) this.begin(ctx, this.latest); // compacted in the middle of a turn
    const foreign = new Set<number>();
    let start: string | undefined;
    for (const entry of ctx.sessionManager.getBranch()) {
      start = dataOf<Turns>(entry, TURNS)?.start ?? start;
      if (entry.type === "message" && start !== this.folder?.id) foreign.add(entry.message.timestamp);
    }
    return messages.flatMap((message): Messages => {
      if (message.role === "custom" && message.customType === NEWS) {
        const { start, id = "" } = (message.details ?? {}) as NewsId;
        const text = start === this.folder?.id && this.folder?.read<News>(id)?.text;
        return text ? [{ ...message, content: `${NEWS_LEAD}\n\n${text}` }] : [];
      }
      if (message.role !== "assistant" || !BINDING_APIS.includes(message.api)) return [message];
      const content = message.content.filter((part) => part.type !== "thinking" || !foreign.has(message.timestamp));
      return [{ ...message, content }];
    });
  }

  /** Notes whose turns these are, and the masks that the model has seen, so that a new one stands out. */
  mark(ctx: sdk.ExtensionContext): void {
    if (!this.folder) return;
    const branch = ctx.sessionManager.getBranch();
    const [last, masks] = [lastData<Turns>(branch, TURNS), this.masks(branch)];
    if (last?.start !== this.folder.id || last.masks !== masks) {
      this.pi.appendEntry<Turns>(TURNS, { node: this.node, start: this.folder.id, masks, commit: this.commit });
    }
  }

  private begin(ctx: sdk.ExtensionContext, known: Known): Known {
    this.afresh = false;
    this.folder = new StartFolder(randomUUID());
    this.folder.create();
    this.folder.write(this.folder.id, { setting: this.setting(ctx), ...known });
    this.mark(ctx);
    return known;
  }

  /** This node's last start, if the conversation up to its last turn is still what its model saw. */
  private usableFolder(ctx: sdk.ExtensionContext, branch: sdk.SessionEntry[]): StartFolder | undefined {
    const marks = branch.map((entry) => dataOf<Turns>(entry, TURNS));
    const last = marks.findLastIndex((each) => each?.node === this.node);
    const next = marks.findIndex((each, index) => each && index > last);
    const own = marks[last];
    if (!own || branch.slice(last).some((entry) => entry.type === "compaction")) return undefined;
    const folder = own.start === this.folder?.id ? this.folder : new StartFolder(own.start);
    const isSame = own.masks === this.masks(next < 0 ? branch : branch.slice(0, next));
    return isSame && folder.read<Start>(folder.id)?.setting === this.setting(ctx) ? folder : undefined;
  }

  private setting(ctx: sdk.ExtensionContext): string {
    const { noSkills, noContextFiles } = piFlags();
    return [this.node, ctx.cwd, forgettings(), noSkills, noContextFiles].join(" ");
  }

  private masks(branch: sdk.SessionEntry[]): number {
    let count = 0;
    for (const entry of branch.filter((each) => isTurn(each) || each.type === "custom_message")) {
      if (!this.maskCounts.has(entry)) this.maskCounts.set(entry, masksIn(JSON.stringify(entry)).length);
      count += this.maskCounts.get(entry) ?? 0;
    }
    return count;
  }
}

/** A message that is sent with this goes before the user's, and starts no turn. */
export const QUIET = { triggerTurn: false };

export function masksIn(text: string): string[] {
  return text.match(/\[masked by pi-hive[ \w]{0,40}\]/g) ?? [];
}

/** The node on which this branch last had a turn, if it says. */
export function lastNode(ctx: Reader): string | undefined {
  return lastData<Turns>(ctx.sessionManager.getBranch(), TURNS)?.node;
}

/** Where this branch began, and the hive's commit at that time. */
export function firstTurns(ctx: Reader): Pick<Turns, "node" | "commit"> | undefined {
  return ctx.sessionManager.getBranch().map((entry) => dataOf<Turns>(entry, TURNS)).find((each) => each?.commit);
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

/** Nothing if the cache has lost a part. */
function afterNews(folder: StartFolder, branch: sdk.SessionEntry[]): Texts | undefined {
  const start = folder.read<Start>(folder.id);
  if (!start) return undefined;
  const texts = asTexts(start);
  for (const entry of branch) {
    const details = entry.type === "custom_message" && entry.customType === NEWS ? (entry.details as NewsId) : undefined;
    if (details?.start !== folder.id) continue;
    const news = folder.read<News>(details.id ?? "");
    if (!news) return undefined;
    for (const [name, pieces] of Object.entries(news.edits)) {
      const rows = (texts[name] ?? "").split("\n");
      texts[name] = pieces.flatMap((piece) => (typeof piece === "string" ? piece : rows.slice(...piece))).join("\n");
    }
  }
  return texts;
}

/**
 * A session that `hasSaved` may believe in a fact that is in neither version.
 * Notices are worded here, since one of them may say that the engine is broken.
 */
async function newsBetween(old: Texts, now: Texts, session: string, hasSaved: boolean): Promise<News> {
  const every = Object.keys({ ...old, ...now });
  const changed = every.filter((name) => (old[name] ?? "") !== (now[name] ?? ""));
  const names = (hasSaved ? every : changed).filter((name) => name !== NOTICES);
  const named = (texts: Texts) => Object.fromEntries(names.map((name) => [name, texts[name] ?? ""]));
  const asked = names.length ? within(WAIT.local, request<News>("conversation.news", { old: named(old), new: named(now) }, { session })) : undefined;
  const { text, edits } = (await asked) ?? { text: "", edits: {} };
  if (!changed.includes(NOTICES)) return { text, edits };
  const notices = now[NOTICES] ? `${NOTICES} is now:\n${now[NOTICES]}` : `${NOTICES}: none now.`;
  return { text: `${notices}\n\n${text}`.trim(), edits: { ...edits, [NOTICES]: [now[NOTICES]] } };
}
