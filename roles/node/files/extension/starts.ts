// This node's cache of what conversations began with, and of their news. A transcript only refers to it.

import { agentDir } from "./command.ts";
import { fs, path } from "./imports.ts";

const STARTS = path.join(agentDir, ".git", "pi-hive", "cache", "starts");
// Far longer than any provider keeps a prompt.
const KEPT_MILLISECONDS = 7 * 86_400_000;

/** One start and its news, each under its id. Any of it may be gone at any time: a forgetting deletes the cache. */
export class StartFolder {
  readonly id: string;
  private readonly known = new Map<string, unknown>();

  constructor(id: string) {
    this.id = id;
  }

  /** Makes room by deleting the starts that have not been used lately. */
  create(): void {
    orSkip(() => {
      if (!fs.existsSync(path.join(agentDir, ".git"))) return;
      fs.mkdirSync(path.join(STARTS, this.id), { recursive: true, mode: 0o700 });
      for (const folder of fs.readdirSync(STARTS).map((name) => path.join(STARTS, name))) {
        if (Date.now() - fs.statSync(folder).mtimeMs > KEPT_MILLISECONDS) fs.rmSync(folder, { recursive: true, force: true });
      }
    });
  }

  read<T>(id: string): T | undefined {
    if (!this.known.has(id)) orSkip(() => this.known.set(id, JSON.parse(fs.readFileSync(this.file(id), "utf8"))));
    return this.known.get(id) as T | undefined;
  }

  write(id: string, value: object): void {
    this.known.set(id, value);
    orSkip(() => fs.writeFileSync(this.file(id), JSON.stringify(value), { mode: 0o600 }));
  }

  touch(): void {
    orSkip(() => fs.utimesSync(path.dirname(this.file(this.id)), new Date(), new Date()));
  }

  /** The ids come from a transcript, and are no paths. */
  private file(id: string): string {
    return path.join(STARTS, path.basename(this.id), `${path.basename(id)}.json`);
  }
}

/** Without the cache, a conversation only starts from current memory. */
function orSkip(work: () => unknown): void {
  try {
    work();
  } catch {
    // The file is gone or cut short, or the disk is full.
  }
}
