// Putting what a conversation began with in the system prompt, whatever other extensions do to it.

import type { sdk } from "./imports.ts";
import { asMemory, Knowledge } from "./knowledge.ts";
import type { Briefing } from "./link.ts";
import { PRIVATE } from "./pause.ts";
import { type PromptOptions, Shared } from "./resources.ts";

const GUIDE = `The hive_* sections are your own memory, shared by every machine you run on. Times in it are UTC. \
What changes later comes to you as news from the hive. For anything older use the recall tool, or run \
\`pi-hive recall WORDS\`; \`pi-hive show SESSION-ID\` prints a past session. To save or retract a lasting fact use \
the remember tool, and do not edit memory's files. Commands that begin with a slash are for the user to type.
A text such as [masked by pi-hive 3fa2c1] is a mask: it stands for a secret that stayed on the machine where it was \
written. It is not the value. Never write it into a file or a command: read the file again here, or ask the user.`;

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
    const held = process.env[PRIVATE] ? {} : (briefing?.held ?? {});
    const now = { memory: asMemory(briefing?.sections ?? {}, notices), ...(await this.shared.current(this.pi, options, held)) };
    const start = await this.knowledge.update(ctx, briefing, now);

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
    options.forceSystemPrompt = [forced, ...missing].join("\n\n");
  }

  /** Memory joins each request, and not the prompt that pi stores in the transcript. */
  completeRequest(ctx: sdk.ExtensionContext, given: sdk.ContextWithSystemEvent["messages"]): typeof given {
    if (!this.knowledge.start) return given;
    const messages = this.knowledge.fit(ctx, given);
    const system = messages.filter((message) => message.role === "system");
    for (const { sections = {} } of system) {
      for (const name of Object.keys(sections)) if (/^hive(_|$)/.test(name)) delete sections[name];
    }
    if (system.length) system[0].sections = { ...system[0].sections, ...this.sections() };
    return messages;
  }

  /** By name, and as pi writes a section. */
  private sections(): Record<string, string> {
    const texts = Object.entries({ hive: GUIDE, ...this.knowledge.start?.memory }).filter(([, text]) => text);
    return Object.fromEntries(texts.map(([name, text]) => [name, `<${name}>\n${text}\n</${name}>`]));
  }
}
