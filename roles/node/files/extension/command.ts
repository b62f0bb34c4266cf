// Where the agent directory and the pi-hive command are, and waiting for work with a deadline.

import { fs, os, path, sdk } from "./imports.ts";

export const agentDir = sdk.getAgentDir();
const MOST_STRETCH = 10;

/** A sandbox node keeps its command beside the agent directory. The model's shell needs it too. */
export function addSandboxToPath(): void {
  const bin = path.join(agentDir, "..", "bin");
  if (fs.existsSync(path.join(bin, "pi-hive")) && !process.env.PATH?.startsWith(bin + path.delimiter)) {
    process.env.PATH = bin + path.delimiter + process.env.PATH;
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
