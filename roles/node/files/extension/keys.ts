// Telling the engine which keys to mask. Only pi knows what `!command` or --api-key gave it.

import { within } from "./command.ts";
import { request } from "./engine.ts";
import { WAIT } from "./link.ts";
import type { Credentials } from "./undocumented.ts";

export class Keys {
  /** Resolves once the engine knows every key that pi has used. */
  known: Promise<unknown> = Promise.resolve();
  private readonly seen = new Set<string>();

  handOver({ apiKey, headers = {} }: Credentials): void {
    // Other headers hold ordinary words, which must keep their bytes.
    const named = Object.keys(headers).filter((name) => /auth|key|token|secret/i.test(name));
    const keys = [apiKey, ...named.map((name) => headers[name])].flatMap((key) => (key && !this.seen.has(key) ? key : []));
    if (!keys.length) return;
    for (const key of keys) this.seen.add(key);
    const noted = request("conversation.keys", { keys }).then((count) => {
      if (count === undefined) for (const key of keys) this.seen.delete(key); // the next request tries again
    });
    this.known = this.known.then(() => within(WAIT.local, noted));
  }
}
