// The /hive command.

import { bring } from "./checkout.ts";
import type { Conversation } from "./conversation.ts";
import { tell } from "./display.ts";
import { run } from "./engine.ts";
import type { sdk } from "./imports.ts";
import { pick, showStatus } from "./picker.ts";
import { HIVE_COMMAND, MOVE } from "./sessions.ts";

const HIVE_HELP = `/hive            pick a session from any node
/hive WORDS      search for one; an id opens it
/hive status     how this node stands, and what needs you
/hive doctor     what is wrong, and how to fix it
/hive sync       sync now
/hive bring      bring this project's work from another node (--dry-run, --undo)
/hive forget     how to remove this session, or a text, from every node
/remember        close this session into memory; /remember help says more
In a shell, \`pi-hive help\` lists the rest.`;
// Typed alone, these name a command of the shell's and are no search.
const IN_SHELL = ["log", "restore", "resolve", "settings", "share", "checkpoint", "upkeep"];

export function registerHive(pi: sdk.ExtensionAPI, conversation: Conversation): void {
  pi.registerCommand("hive", {
    description: HIVE_COMMAND,
    handler: async (typed, given) => {
      const words = typed.trim();
      if (words === MOVE) return conversation.carryOut(given);
      if (/^(help|-h|--help|\?)$/i.test(words)) return tell(given, HIVE_HELP, "info");
      if (IN_SHELL.includes(words)) return tell(given, `Run \`pi-hive ${words}\` in a shell. /hive help lists what pi can do.`, "info");
      // What follows may be the text itself, which must not be searched for, stored or shown again.
      if (/^forget(\s|$)/i.test(words)) return tell(given, howToForget(given.sessionManager.getSessionId()), "info");
      await conversation.open(given);
      conversation.display.unpin(given);
      const ctx = (await conversation.refresh("switch")) ?? given;
      if (words === "status") await showStatus(ctx);
      else if (words === "sync" || words === "doctor") tell(ctx, (await run([words])).text, "info");
      else if (/^bring( +-|$)/.test(words)) await bring(ctx, conversation, words.slice("bring".length).trim());
      else await pick(ctx, ["sessions", "continue"].includes(words) ? "" : words);
    },
  });
}

function howToForget(session: string): string {
  const id = /^[\w.-]+$/.test(session) ? session : `'${session.replaceAll("'", "'\\''")}'`;
  return `Nothing was forgotten yet. Forgetting runs on the master, outside pi. It shows what would go, and asks.

To forget this session, quit pi, and run in a shell on the master:
  pi-hive forget --session ${id}
or in your Ansible checkout:
  ansible-playbook playbooks/forget.yml -e hive_forget_session=${id}

To forget a text, do not type it here. Save it with an editor in /dev/shm/forget.txt, one text a line, and run on the master:
  pi-hive forget --text-file /dev/shm/forget.txt
or in your Ansible checkout:
  ansible-playbook playbooks/forget.yml -e hive_forget_text_file=/dev/shm/forget.txt
Then delete that file.`;
}
