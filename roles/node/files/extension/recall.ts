// The model's own way to search the hive, for a pi that has no shell.

import type { Conversation } from "./conversation.ts";
import { run } from "./engine.ts";
import { type sdk, Type } from "./imports.ts";

const PAGE = 30_000;
const FILTERS = ["since", "until", "node", "project", "limit"] as const;

/** Two tools of one name stop pi from starting, so this waits for a session and then takes a free name. */
export function registerRecall(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  conversation.onOpen.push((ctx) => ctx.sessionManager.getSessionFile() && registerRecallTool(pi));
}

export function freeName(pi: sdk.ExtensionAPI, name: string): string {
  return pi.getAllTools().some((tool) => tool.name === name) ? `hive_${name}` : name;
}

function registerRecallTool(pi: sdk.ExtensionAPI): void {
  const optional = (description: string) => Type.Optional(Type.String({ description }));
  pi.registerTool({
    name: freeName(pi, "recall"),
    label: "Recall",
    promptSnippet: "Search your memory and past conversations from every machine",
    description:
      "Search memory and past conversations from every machine with `query`, before you say that you do not remember. " +
      "Read one conversation with `session`. With neither, list the newest conversations.",
    parameters: Type.Object({
      query: optional("Words or a whole question"),
      since: optional("First day, YYYY-MM-DD"),
      until: optional("Last day, YYYY-MM-DD"),
      node: optional("Only this machine"),
      project: optional("Only this project: the name of its repo or folder"),
      limit: Type.Optional(Type.Integer({ description: "Most results" })),
      session: optional("The id of a conversation to read"),
      offset: Type.Optional(Type.Integer({ description: "Where to go on reading a long result" })),
    }),
    async execute(_id, given, signal, _onUpdate, ctx) {
      const filters = FILTERS.filter((name) => given[name]).map((name) => `--${name}=${given[name]}`);
      const search = given.query ? ["recall", ...filters, "--", given.query] : ["sessions", ...filters];
      const words = given.session ? ["show", "--", given.session] : search;
      const { text, ok } = await run(words, { session: ctx.sessionManager.getSessionId() }, signal);
      if (!ok) throw new Error(text);
      const end = Math.max(0, given.offset ?? 0) + PAGE;
      const more = end < text.length ? `\n[${text.length - end} more characters: call again with offset ${end}.]` : "";
      return { content: [{ type: "text", text: text.slice(end - PAGE, end) + more }], details: undefined };
    },
  });
}
