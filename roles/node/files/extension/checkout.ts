// The code that a conversation works on.

import type { Conversation } from "./conversation.ts";
import type { sdk } from "./imports.ts";

export function registerCheckout(_pi: sdk.ExtensionAPI, _conversation: Conversation): void {}

/** /hive bring */
export async function bring(_ctx: sdk.ExtensionCommandContext, _conversation: Conversation, _words: string): Promise<void> {}
