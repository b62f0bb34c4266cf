// Putting what a conversation began with in the system prompt, whatever other extensions do to it.

import type { sdk } from "./imports.ts";
import { asMemory, Knowledge } from "./knowledge.ts";
import type { Briefing } from "./link.ts";
import { type PromptOptions, Shared } from "./resources.ts";

const GUIDE = `The hive_* sections are your own memory, shared by every machine you run on. What changes later \
comes to you as news from the hive, so run \`pi-hive load --no-sync\` only if you see no such section. For anything \
older use the recall tool, or run \`pi-hive recall WORDS\`; \`pi-hive show SESSION-ID\` prints a past session. \
Times in memory are UTC.`;

export class Prompt {
  readonly knowledge: Knowledge;
  private readonly shared = new Shared();
  private readonly pi: sdk.ExtensionAPI;
  private options?: PromptOptions;

  constructor(pi: sdk.ExtensionAPI) {
    this.pi = pi;
    this.knowledge = new Knowledge(pi);
  }

  async fill(
    event: sdk.BeforeAgentStartEvent,
    ctx: sdk.ExtensionContext,
    briefing: Briefing | undefined,
    notices: string[],
  ): Promise<void> {
    const options = (this.options = event.systemPromptOptions);
    const now = { memory: asMemory(briefing?.sections ?? {}, notices), ...(await this.shared.current(this.pi, options)) };
    const start = await this.knowledge.update(ctx, briefing?.node, now, !!briefing);

    // An earlier extension may have returned pi's prompt with its own text added. Update pi's part of that.
    const forced = options.forceSystemPrompt;
    options.forceSystemPrompt = undefined;
    const before = event.systemPrompt;
    options.sections.hive = GUIDE;
    this.shared.apply(options, start);
    const after = event.systemPrompt;
    options.forceSystemPrompt = forced?.replace(before, () => after);
  }

  /** Once every extension has had its say. A `systemPrompt` that one returned replaces all sections. */
  completeForced(): void {
    const [options, forced] = [this.options, this.options?.forceSystemPrompt];
    this.options = undefined;
    if (!options || forced === undefined) return;
    const missing = Object.values(this.sections()).filter((section) => !forced.includes(section));
    options.forceSystemPrompt = [this.knowledge.unmasked(forced), ...missing].join("\n\n");
  }

  /** Memory joins each request, and not the stored prompt, which pi would store again on every move. */
  completeRequest(ctx: sdk.ExtensionContext, given: sdk.ContextWithSystemEvent["messages"]): typeof given {
    if (!this.knowledge.start) return given;
    const messages = this.knowledge.fit(ctx, given);
    const system = messages.filter((message) => message.role === "system");
    for (const { sections = {} } of system) {
      for (const [name, text] of Object.entries(sections)) {
        if (/^hive(_|$)/.test(name)) delete sections[name];
        else sections[name] = text && this.knowledge.unmasked(text);
      }
    }
    if (system.length) system[0].sections = { ...system[0].sections, ...this.sections() };
    return messages;
  }

  /** By name, and as pi writes a section. */
  private sections(): Record<string, string> {
    const texts = Object.entries({ hive: GUIDE, ...this.knowledge.start?.memory }).filter(([, text]) => text);
    return Object.fromEntries(texts.map(([name, text]) => [name, `<${name}>\n${this.knowledge.unmasked(text)}\n</${name}>`]));
  }
}
