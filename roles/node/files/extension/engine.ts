// The engine: one `pi-hive serve` for this process. Nothing here rejects, since a broken one must never stop pi.

import { agentDir, within } from "./command.ts";
import { type ChildProcess, fs, path, readline, type Socket, spawn } from "./imports.ts";

// An engine that has not begun a request within twice this many milliseconds has hung.
const BEGIN_WITHIN = { starting: 8000, running: 1000 };
export const LONGEST_COMMAND = 600_000;
export const NO_ANSWER = "pi-hive did not answer; `pi-hive doctor` says why.";

/** The folder that a request runs in, and the session that it is for. */
export interface Asker {
  cwd?: string;
  session?: string;
}

/** What a command prints for people, and its JSON form. */
export interface Ran<T> {
  text: string;
  ok: boolean;
  result?: T;
}

/** Runs `serve_NAME` of the engine's cli/MODULE.py, for the name MODULE.NAME. Nothing if that fails. */
export async function request<T>(name: string, given: object = {}, asker: Asker = {}): Promise<T | undefined> {
  return (await exchange(name, given, asker)).result as T | undefined;
}

/** Runs one of the commands that the user could type. */
export async function run<T>(words: string[], asker: Asker = {}, signal?: AbortSignal): Promise<Ran<T>> {
  const aborted = new Promise<undefined>((resolve) => signal?.addEventListener("abort", () => resolve(undefined)));
  const answer = await within(LONGEST_COMMAND, Promise.race([exchange("main.command", { words }, asker), aborted]));
  return (answer?.result as Ran<T> | undefined) ?? { text: answer?.error ?? NO_ANSWER, ok: false };
}

/** From here on, a sync follows pi's end, however that comes. */
export function startEngine(): void {
  currentEngine();
}

/** The engine finishes its requests and exits. Another starts if it is needed. */
export function endEngine(): void {
  running().engine?.end();
}

/** With neither `result` nor `error`, the engine has begun the request. */
interface Answer {
  id: number;
  result?: unknown;
  error?: string;
}

async function exchange(name: string, given: object, { cwd = "/", session }: Asker): Promise<Partial<Answer>> {
  // A pi that was started from another pi's shell inherits that one's session.
  const env = { ...process.env, PI_SESSION_ID: session, PI_SESSION_FILE: undefined };
  const attempt = () => currentEngine()?.ask({ name, given, cwd, env });
  // A request that never began has done nothing, so a new engine can take it.
  return (await attempt()) ?? (await attempt()) ?? {};
}

class Engine {
  isOpen = true;
  readonly version: string;
  private hasAnswered = false;
  private lastId = 0;
  private readonly child: ChildProcess;
  private readonly waiting = new Map<number, { began(began: boolean): void; answered(answer: Partial<Answer>): void }>();

  constructor(program: string, version: string) {
    this.version = version;
    // In a process group of its own, it outlives the signal that ends pi for long enough to sync.
    this.child = spawn(program, ["serve", "--dir", agentDir], { cwd: "/", detached: true, stdio: ["pipe", "pipe", "ignore"] });
    const { stdin, stdout } = this.child;
    for (const handle of [this.child, stdin as Socket | null, stdout as Socket | null]) handle?.unref();
    this.child.on("error", () => this.giveUp()).on("close", () => this.giveUp());
    stdin?.on("error", () => {}); // "close" follows
    if (stdout) readline.createInterface(stdout).on("line", (line) => this.hear(line)).on("error", () => {});
  }

  /** Nothing if the engine died or hung before it began. */
  async ask(request: object): Promise<Partial<Answer> | undefined> {
    const id = ++this.lastId;
    const [began, answered] = [Promise.withResolvers<boolean>(), Promise.withResolvers<Partial<Answer>>()];
    this.waiting.set(id, { began: began.resolve, answered: answered.resolve });
    this.child.stdin?.write(`${JSON.stringify({ id, ...request })}\n`);
    const wait = () => within(this.hasAnswered ? BEGIN_WITHIN.running : BEGIN_WITHIN.starting, began.promise, { keepAlive: false });
    const hasBegun = (await wait()) ?? (await wait()); // the first time, it may have been pi that was busy or asleep
    if (hasBegun === undefined) this.kill();
    return hasBegun ? answered.promise : undefined;
  }

  end(): void {
    this.isOpen = false;
    this.child.stdin?.end();
  }

  private kill(): void {
    try {
      if (this.child.pid) process.kill(-this.child.pid, "SIGKILL"); // with its workers, which may hold the sync lock
    } catch {
      // It has just ended.
    }
    this.giveUp();
  }

  private giveUp(): void {
    this.isOpen = false;
    for (const { began, answered } of this.waiting.values()) {
      began(false);
      answered({});
    }
    this.waiting.clear();
  }

  private hear(line: string): void {
    const answer = parseAnswer(line);
    const asked = answer && this.waiting.get(answer.id);
    if (!asked) return;
    this.hasAnswered = true;
    asked.began(true);
    if (!("result" in answer || "error" in answer)) return;
    this.waiting.delete(answer.id);
    asked.answered(answer);
  }
}

function parseAnswer(line: string): Answer | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** An upgrade swaps the command's file. The engine that ran the old one then ends. */
function currentEngine(): Engine | undefined {
  const program = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.resolve(folder, "pi-hive")).find(isProgram);
  const stat = program && fs.statSync(program, { throwIfNoEntry: false });
  const state = running();
  if (!stat) return undefined;
  const version = [program, stat.ino, stat.mtimeMs].join(" ");
  if (state.engine?.version !== version) state.engine?.end();
  if (!state.engine?.isOpen) state.engine = new Engine(program, version);
  return state.engine;
}

function isProgram(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

/** Kept on the process, because pi may load this file anew for each session. */
function running(): { engine?: Engine } {
  return ((globalThis as Record<symbol, object>)[Symbol.for("pi-hive.engine")] ??= {});
}
