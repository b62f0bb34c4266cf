// /hive: choosing a session from any node. pi's own session selector has no place for a node or a preview.

import { within } from "./command.ts";
import { tell, unsyncedFolder } from "./display.ts";
import { LONGEST_COMMAND, NO_ANSWER, request, run } from "./engine.ts";
import { sdk, tui } from "./imports.ts";
import { openSession } from "./sessions.ts";

const PICKER = { rows: 10, previewLines: 6, rowsWithoutTerminal: 30, pauseBeforeRecall: 300 };
const LIST_KEYS = ["up", "down", "pageUp", "pageDown", "confirm", "cancel"] as const;

/** As in the engine's search/choices.py. */
interface Choice {
  session: string;
  nodes: string[];
  date: string;
  project: string;
  cwd: string;
  title: string;
  preview: string[];
}

/** `message` is what to say if there are no choices. */
interface Listing {
  choices: Choice[];
  message: string;
}

export async function showStatus(ctx: sdk.ExtensionContext): Promise<void> {
  const { text } = await run(["status", "--local"]);
  tell(ctx, [text, unsyncedFolder(ctx)?.user].join("\n").trim(), "info");
}

/** `typed` is what follows /hive. */
export async function pick(ctx: sdk.ExtensionCommandContext, typed: string): Promise<void> {
  const words = inOneLine(typed);
  // A short word such as `db` or `404` may start some id by chance.
  const mayBeId = /^\S+$/.test(words) && !/^[\da-f]{1,7}$/.test(words);
  if (mayBeId && (await openSession(ctx, words))) return;
  if (!words) await showStatus(ctx);
  const chosen =
    ctx.mode === "tui"
      ? await ctx.ui.custom<string | undefined>((screen, theme, keys, done) => new Picker(ctx, words, { screen, theme, keys, done }))
      : await pickWithoutTerminal(ctx, words);
  if (chosen && !(await openSession(ctx, chosen))) {
    tell(ctx, `Session ${chosen} did not open. \`pi-hive continue ${chosen}\` says why.`, "warning");
  }
}

/** A program in RPC mode gets a plain choice. In print mode nobody can choose, so the rows come with their ids. */
async function pickWithoutTerminal(ctx: sdk.ExtensionContext, words: string): Promise<string | undefined> {
  const { choices, message } = await listChoices(ctx, words);
  if (!choices.length) return void tell(ctx, message, "info");
  const first = choices.slice(0, PICKER.rowsWithoutTerminal);
  const rows = first.map(rowFormat(first)).map((row, index) => `${ctx.hasUI ? `${index + 1}.` : first[index].session} ${row}`);
  if (!ctx.hasUI) return void tell(ctx, [...rows, "`pi-hive continue ID` opens one."].join("\n"), "info");
  const chosen = await ctx.ui.select("Continue a session from any node", rows);
  return first[rows.indexOf(chosen ?? "")]?.session;
}

/** What recall finds for `words`, or with none every session. The one that is open is no choice. */
async function listChoices(ctx: sdk.ExtensionContext, words: string): Promise<Listing> {
  const session = ctx.sessionManager.getSessionId();
  const asked = request<{ choices?: Choice[]; error?: string }>("conversation.choices", { words }, { cwd: ctx.cwd, session });
  const { choices = [], error } = (await within(LONGEST_COMMAND, asked)) ?? { error: NO_ANSWER };
  const none = words ? "No other session matches." : "There is no other session.";
  return { choices: choices.filter((each) => each.session !== session), message: error ?? none };
}

interface PickerHost {
  screen: tui.TUI;
  theme: sdk.Theme;
  keys: sdk.KeybindingsManager;
  done(session: string | undefined): void;
}

/** Typing narrows the rows at once. After a pause recall's hits follow below, so that no row moves. */
class Picker implements tui.Component, tui.Focusable {
  readonly capturesViewportInput = true;
  private readonly input = new tui.Input();
  private isClosed = false;
  private list = new tui.SelectList([], PICKER.rows, sdk.getSelectListTheme());
  private shown = new Map<string, Choice>();
  private every?: Listing;
  private hits?: Listing;
  private listing = false;
  private searches = Promise.resolve();
  private pause?: NodeJS.Timeout;

  constructor(
    private readonly ctx: sdk.ExtensionContext,
    private words: string,
    private readonly host: PickerHost,
  ) {
    if (words) {
      this.input.handleInput(words); // in older releases of pi, setValue leaves the cursor at the start
      this.search();
    } else void this.listEvery();
    this.fill();
  }

  get focused(): boolean {
    return this.input.focused;
  }

  set focused(value: boolean) {
    this.input.focused = value;
  }

  handleInput(data: string): void {
    if (LIST_KEYS.some((key) => this.host.keys.matches(data, `tui.select.${key}`))) return this.list.handleInput(data);
    this.input.handleInput(data);
    const words = inOneLine(this.input.getValue());
    if (words === this.words) return;
    [this.words, this.hits] = [words, undefined];
    clearTimeout(this.pause);
    if (words) this.pause = setTimeout(() => this.search(), PICKER.pauseBeforeRecall);
    if (!this.listing) void this.listEvery();
    this.fill();
  }

  render(width: number): string[] {
    const { theme } = this.host;
    const text = (content: string) => new tui.Text(content, 1, 0).render(width);
    const border = new sdk.DynamicBorder((line) => theme.fg("accent", line)).render(width);
    const result = this.words ? this.hits : this.every;
    const state = !result ? "Searching…" : this.shown.size ? "" : result.message;
    const chosen = this.shown.get(this.list.getSelectedItem()?.value ?? "");
    const share = PICKER.previewLines / (chosen?.preview.length || 1);
    const preview = chosen?.preview.flatMap((each) => text(inOneLine(each)).slice(0, share)) ?? [];
    const hints = [sdk.keyHint("tui.select.confirm", "open"), sdk.keyHint("tui.select.cancel", "cancel")];
    return [
      ...border,
      ...text(`${theme.bold("Continue a session from any node")}  ${theme.fg("muted", "type to search")}  ${hints.join("  ")}`),
      ...this.input.render(width),
      ...(chosen ? [...this.list.render(width), "", ...text(theme.fg("dim", inOneLine(`${chosen.session} in ${chosen.cwd}`)))] : []),
      ...preview,
      ...text(theme.fg("muted", state)),
      ...border,
    ].map((line) => tui.truncateToWidth(line, width));
  }

  invalidate(): void {} // each drawing starts afresh

  dispose(): void {
    clearTimeout(this.pause);
    this.isClosed = true;
  }

  private async listEvery(): Promise<void> {
    this.listing = true;
    this.every = await listChoices(this.ctx, "");
    this.fill(this.list.getSelectedItem()?.value);
  }

  /** One at a time, since the first may have to build the index. */
  private search(): void {
    const { words } = this;
    const isWanted = () => words === this.words && !this.isClosed;
    this.searches = this.searches.then(async () => {
      const hits = isWanted() ? await listChoices(this.ctx, words) : undefined;
      if (!hits || !isWanted()) return;
      this.hits = hits;
      this.fill(this.list.getSelectedItem()?.value);
    });
  }

  /** With no `selected` session, the cursor goes to the top. */
  private fill(selected?: string): void {
    const wanted = this.words.toLowerCase().split(" ");
    const narrowed = (this.every?.choices ?? []).filter((each) => {
      const row = [each.title, each.project, ...each.nodes].join(" ").toLowerCase();
      return wanted.every((word) => row.includes(word));
    });
    // A row that is also a hit keeps its place, and gets the hit as its preview.
    this.shown = new Map([...narrowed, ...(this.hits?.choices ?? [])].map((each) => [each.session, each]));
    const format = rowFormat([...this.shown.values()]);
    const items = [...this.shown.keys()].map((session) => ({ value: session, label: session }));
    // The list measures every label at each key, so a row is written only when it is drawn.
    this.list = new tui.SelectList(items, PICKER.rows, sdk.getSelectListTheme(), {
      truncatePrimary: ({ item }) => format(this.shown.get(item.value)!),
    });
    this.list.setSelectedIndex(items.findIndex((item) => item.value === selected));
    this.list.onSelect = (item) => this.host.done(item.value);
    this.list.onCancel = () => this.host.done(undefined);
    this.host.screen.requestRender();
  }
}

/** Writes a choice as a row, in columns that fit all of these. */
function rowFormat(choices: Choice[]): (choice: Choice) => string {
  const column = (field: (choice: Choice) => string) => {
    const widest = choices.reduce((most, each) => Math.max(most, tui.visibleWidth(field(each))), 0);
    return (choice: Choice) => tui.truncateToWidth(inOneLine(field(choice)), Math.min(widest, 16), "…", true);
  };
  const [nodes, project] = [column((each) => each.nodes.join(",")), column((each) => each.project)];
  return (each) => [localMinute(each.date), nodes(each), project(each), inOneLine(each.title)].join("  ");
}

/** Such as 2026-03-02 14:05, from the same in UTC. */
function localMinute(utc: string): string {
  const time = new Date(`${utc.replace(" ", "T")}Z`);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 16).replace("T", " ") ?? inOneLine(utc);
}

/** Without the codes that would steer a terminal. */
function inOneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim();
}
