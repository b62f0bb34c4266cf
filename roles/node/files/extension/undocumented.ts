// All that the extension leans on and pi does not document. tests/pi/test_undocumented.py and test_catching_up.py test it.

import { fs, sdk } from "./imports.ts";

export interface Credentials {
  apiKey?: string;
  headers?: Record<string, string | null>;
}

const LISTENERS = Symbol.for("pi-hive.credentials");

/**
 * pi's own command line. A program that is built on pi's SDK has other flags, and gets none.
 * pi takes the word after an extension's flag for its value, which is in `unknownFlags`.
 */
export function piFlags(): Partial<ReturnType<typeof sdk.parseArgs>> {
  const script = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  const isPi = /^pi(-rpc)?$/.test(process.title) || script.startsWith(`${sdk.getPackageDir()}/dist/`);
  return isPi ? sdk.parseArgs(process.argv.slice(2)) : {};
}

/**
 * Has pi open `file` in `folder`, on the branch that ends at `leaf`, until the returned function is called.
 * `switchSession` takes neither: it goes by the folder of the node where the session began, and by the last line.
 */
export function steerOpening(file: string, folder: string, leaf: string | undefined): () => void {
  const open = sdk.SessionManager.open;
  sdk.SessionManager.open = (opened, directory, cwd) => {
    const manager = open.call(sdk.SessionManager, opened, directory, opened === file ? folder : cwd);
    if (opened === file && leaf && manager.getEntry(leaf)) manager.branch(leaf);
    return manager;
  };
  return () => (sdk.SessionManager.open = open);
}

/** Reads the transcript again with no new session. pi's next request is built from it. */
export function rereadInPlace(ctx: Pick<sdk.ExtensionContext, "sessionManager">, file: string, leaf: string | undefined): void {
  const manager = ctx.sessionManager as sdk.SessionManager;
  manager.setSessionFile(file);
  if (leaf && manager.getEntry(leaf)) manager.branch(leaf);
}

/** Hears the credentials of each request, until the returned function is called. Asking would run a `!command` again. */
export function onCredentials(listener: (credentials: Credentials) => void): () => void {
  const runtime = sdk.ModelRuntime.prototype;
  const listeners: Set<typeof listener> = Reflect.get(runtime, LISTENERS) ?? new Set();
  if (!Reflect.has(runtime, LISTENERS)) {
    Reflect.set(runtime, LISTENERS, listeners);
    const getAuth = runtime.getAuth;
    runtime.getAuth = async function (this: sdk.ModelRuntime, ...given: unknown[]) {
      const found: { auth: Credentials } | undefined = await Reflect.apply(getAuth, this, given);
      if (found?.auth) for (const each of listeners) each(found.auth);
      return found;
    } as typeof getAuth;
  }
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The files of the skills and prompts in the agent directory that settings leave switched on, by pi's own rules. */
export async function switchedOn(directory: string): Promise<{ skills: string[]; prompts: string[] }> {
  const { skills, prompts } = sdk.SettingsManager.create(directory, directory).getGlobalSettings();
  const settingsManager = sdk.SettingsManager.inMemory({ skills, prompts });
  const found = await new sdk.DefaultPackageManager({ cwd: directory, agentDir: directory, settingsManager }).resolve();
  const enabled = (resources: typeof found.skills) => resources.filter((each) => each.enabled).map((each) => each.path);
  return { skills: enabled(found.skills), prompts: enabled(found.prompts) };
}

/** Lets `steer` change the transcript that pi has opened, just before pi builds its first session on it. */
export function steerFirstSession(steer: (manager: sdk.SessionManager) => void): void {
  const manager = sdk.SessionManager.prototype;
  const build = manager.buildSessionContext;
  manager.buildSessionContext = function (this: sdk.SessionManager) {
    manager.buildSessionContext = build;
    steer(this);
    return build.call(this);
  };
}

/** Whether the session has been disposed of. Its context then throws. */
export function isDisposed(ctx: sdk.ExtensionContext): boolean {
  try {
    return !ctx.sessionManager;
  } catch {
    return true;
  }
}

/** Gives pi's terminal interface a key, as if it had just been pressed. */
export function pressKey(key: string): void {
  process.stdin.emit("data", key);
}
