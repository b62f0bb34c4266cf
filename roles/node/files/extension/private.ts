// Private sessions.

import type { Conversation } from "./conversation.ts";
import type { sdk } from "./imports.ts";

export function registerPrivate(_pi: sdk.ExtensionAPI, _conversation: Conversation): void {}
