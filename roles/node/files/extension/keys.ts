// Telling pi-hive which keys to mask. Only pi knows what `!command` or --api-key gave it.

import { ask, within } from "./command.ts";
import { WAIT } from "./link.ts";
import type { Credentials } from "./undocumented.ts";

// Starting a command at once would hold up the request that the key is for.
const AFTER_REQUEST = 250;

export class Keys {
  private sending: Promise<unknown> = Promise.resolve();
  private readonly seen = new Set<string>();
  private readonly unsent: string[] = [];

  handOver({ apiKey, headers = {} }: Credentials): void {
    // Other headers hold ordinary words, which must keep their bytes.
    const named = Object.keys(headers).filter((name) => /auth|key|token|secret/i.test(name));
    for (const key of [apiKey, ...named.map((name) => headers[name])]) {
      if (!key || this.seen.has(key)) continue;
      this.seen.add(key);
      this.unsent.push(key);
      setTimeout(() => this.send(), AFTER_REQUEST).unref();
    }
  }

  /** Resolves once pi-hive knows every key that pi has used. */
  send(): Promise<unknown> {
    if (this.unsent.length) {
      const input = JSON.stringify(this.unsent.splice(0));
      this.sending = Promise.all([this.sending, within(WAIT.local, ask(["keys"], undefined, { input }))]);
    }
    return this.sending;
  }
}
