// The model's own way to search the hive, for a pi that has no shell.

import { read } from "./command.ts";
import { type sdk, Type } from "./imports.ts";

const PAGE = 30_000;
const FILTERS = ["since", "until", "node", "project", "limit"] as const;

/** Two tools of one name stop pi from starting, so this waits for a session and then takes a free name. */
export function registerRecall(pi: sdk.ExtensionAPI): void {
  const optional = (description: string) => Type.Optional(Type.String({ description }));
  pi.registerTool({
    name: pi.getAllTools().some((tool) => tool.name === "recall") ? "hive_recall" : "recall",
    label: "Recall",
    promptSnippet: "Search your memory and past conversations from every machine",
    description:
      "Search memory and past conversations from every machine with `query`. " +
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
      const { text, ok } = await read(words, ctx.sessionManager.getSessionId(), signal);
      if (!ok) throw new Error(text);
      const end = Math.max(0, given.offset ?? 0) + PAGE;
      const more = end < text.length ? `\n[${text.length - end} more characters: call again with offset ${end}.]` : "";
      return { content: [{ type: "text", text: text.slice(end - PAGE, end) + more }], details: undefined };
    },
  });
}
