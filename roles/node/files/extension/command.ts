// Running pi-hive. Nothing here rejects: a missing or broken command must never stop pi.

import { fs, os, path, sdk, type Socket, spawn } from "./imports.ts";

export const agentDir = sdk.getAgentDir();
const MOST_STRETCH = 10;

type Key<T> = keyof T | undefined;

/** A sandbox node keeps its command beside the agent directory. The model's shell needs it too. */
export function addSandboxToPath(): void {
  const bin = path.join(agentDir, "..", "bin");
  if (fs.existsSync(path.join(bin, "pi-hive")) && !process.env.PATH?.startsWith(bin + path.delimiter)) {
    process.env.PATH = bin + path.delimiter + process.env.PATH;
  }
}

/** The command's JSON result, unless it lacks the key `expected`. The command outlives pi if need be. */
export function ask<T>(words: string[], expected: Key<T>, { cwd = "/", input = "" } = {}): Promise<T | undefined> {
  const job = prepare<T>(words, expected, cwd);
  job.release(input);
  return job.result;
}

/** Like `ask`, but the command's input is given later. */
export function prepare<T>(words: string[], expected: Key<T>, cwd: string): Job<T> {
  return detach<T>("pi-hive", [...words, "--dir", agentDir, "--json"], expected, cwd);
}

export interface Job<T> {
  result: Promise<T | undefined>;
  /** Closes the job's standard input. So does pi's end, however it comes. */
  release(input?: string): void;
}

function detach<T>(program: string, words: string[], expected: Key<T>, cwd: string): Job<T> {
  // A pi started from another pi's shell inherits that one's id, which `load` would take for its own.
  const env = { ...process.env, PI_SESSION_ID: undefined };
  const folder = fs.existsSync(cwd) ? cwd : "/"; // the model may have removed it
  const child = spawn(program, words, { cwd: folder, env, detached: true, stdio: ["pipe", "pipe", "ignore"] });
  const result = new Promise<T | undefined>((resolve) => {
    let output = "";
    child.stdout?.setEncoding("utf8").on("data", (text: string) => (output += text));
    child.on("error", () => resolve(undefined)).on("close", () => resolve(parse(output, expected)));
  });
  for (const handle of [child, child.stdin as Socket | null, child.stdout as Socket | null]) handle?.unref();
  child.stdin?.on("error", () => {}); // the job may have ended already
  return { result, release: (input = "") => child.stdin?.end(input) };
}

function parse<T>(output: string, expected: Key<T>): T | undefined {
  try {
    const value = JSON.parse(output);
    return !expected || expected in value ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The result, or nothing if it is late. A busy machine gets more time, so that it is not taken for offline. */
export function within<T>(milliseconds: number, work: Promise<T>, { keepAlive = true } = {}): Promise<T | undefined> {
  const stretch = Math.min(Math.max(1, os.loadavg()[0] / os.availableParallelism()), MOST_STRETCH);
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(undefined), milliseconds * stretch);
    if (!keepAlive) timer.unref();
    void work.then(resolve).finally(() => clearTimeout(timer));
  });
}

/** An unhandled rejection would end pi. The next message meets the same error where pi can report it. */
export function background(work: Promise<unknown>): void {
  work.catch(() => {});
}

export function realPath(name: string): string {
  return fs.existsSync(name) ? fs.realpathSync(name) : name;
}
