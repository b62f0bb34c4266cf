// All that the extension leans on and pi does not document. tests/pi/test_undocumented.py tests each function.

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
export function rereadInPlace(ctx: sdk.ExtensionContext, file: string, leaf: string | undefined): void {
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

/** The files of the skills in the agent directory that settings leave switched on, by pi's own rules. */
export async function switchedOnSkills(directory: string): Promise<string[]> {
  const { skills: rules } = sdk.SettingsManager.create(directory, directory).getGlobalSettings();
  const settingsManager = sdk.SettingsManager.inMemory({ skills: rules });
  const packages = new sdk.DefaultPackageManager({ cwd: directory, agentDir: directory, settingsManager });
  return (await packages.resolve()).skills.filter((skill) => skill.enabled).map((skill) => skill.path);
}
