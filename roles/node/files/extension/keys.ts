// Telling pi-hive which keys to mask. Only pi knows what `!command` or --api-key gave it.

import { ask, within } from "./command.ts";
import { WAIT } from "./link.ts";
import type { Credentials } from "./undocumented.ts";

export class Keys {
  /** Resolves once pi-hive knows every key that pi has used. */
  known: Promise<unknown> = Promise.resolve();
  private readonly sent = new Set<string>();

  handOver({ apiKey, headers = {} }: Credentials): void {
    // Other headers hold ordinary words, which must keep their bytes.
    const named = Object.keys(headers).filter((name) => /auth|key|token|secret/i.test(name));
    const keys = [apiKey, ...named.map((name) => headers[name])];
    const unsent = keys.filter((key): key is string => !!key && !this.sent.has(key));
    if (!unsent.length) return;
    for (const key of unsent) this.sent.add(key);
    const sending = within(WAIT.local, ask(["keys"], undefined, { input: JSON.stringify(unsent) }));
    this.known = Promise.all([this.known, sending]);
  }
}
