// The instructions and skills that the hive puts in pi's prompt: as they are now, and as a conversation began.

import { agentDir } from "./command.ts";
import { fs, path, sdk } from "./imports.ts";
import { piFlags, switchedOn } from "./undocumented.ts";

export type PromptOptions = sdk.BeforeAgentStartEvent["systemPromptOptions"];
type Listed = Pick<sdk.Skill, "name" | "description" | "filePath">;

export interface Resources {
  /** Instructions, by path. */
  files: Record<string, string>;
  skills: Listed[];
}

// pi loads only the first of these. A hive that two nodes brought their own to has several.
const INSTRUCTIONS = ["AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"].map((name) => path.join(agentDir, name));
const PROMPT_FILES = [
  ["customPrompt", path.join(agentDir, "SYSTEM.md")],
  ["appendSystemPrompt", path.join(agentDir, "APPEND_SYSTEM.md")],
] as const;
const skillsDir = path.join(agentDir, "skills");

export class Shared {
  /** What pi read, before any sync. A prompt that differs came from a flag or the project, and is left alone. */
  private readonly loaded = new Map(PROMPT_FILES.map(([, file]) => [file, textOf(file)]));

  /**
   * pi read its own before the latest sync. It stores its prompt in the transcript, so a file that is `held` as private
   * counts as the other nodes have it, and such a skill is left out.
   */
  async current(pi: sdk.ExtensionAPI, options: PromptOptions, held: Record<string, string>): Promise<Resources> {
    const asShared = (file: string): string | undefined => held[path.relative(agentDir, file)]?.trim();
    const isOff = piFlags().noContextFiles || fs.existsSync(path.join(agentDir, "AGENTS.override.md"));
    const known = options.contextFiles.map((file) => file.path).filter((file) => isUnder(agentDir, file));
    const files: Record<string, string> = {};
    for (const file of [...(isOff ? [] : INSTRUCTIONS), ...known]) {
      const text = asShared(file) ?? textOf(file);
      if (text && !Object.values(files).includes(text)) files[file] = text;
    }
    for (const [, file] of this.promptFiles(options)) {
      const text = asShared(file) ?? textOf(file);
      if (text) files[file] = text;
    }
    const skills = await currentSkills(pi, options);
    return { files, skills: skills.filter((skill) => asShared(skill.filePath) === undefined) };
  }

  apply(options: PromptOptions, { files, skills }: Resources): void {
    for (const [option, file] of this.promptFiles(options)) {
      if (files[file] || options[option]) options[option] = files[file] ?? "";
    }
    const context = Object.entries(files)
      .filter(([file]) => !this.loaded.has(file))
      .map(([file, content]) => ({ path: file, content }));
    options.contextFiles = [
      ...context.filter((file) => path.dirname(file.path) === agentDir),
      ...options.contextFiles.filter((file) => !isUnder(agentDir, file.path)),
      ...context.filter((file) => path.dirname(file.path) !== agentDir),
    ];
    const others = options.skills.filter((skill) => !isOffered(skill));
    const whole = (skill: Listed) => options.skills.find((each) => each.filePath === skill.filePath) ?? asSkill(skill);
    options.skills = [...others, ...skills.map((skill) => ({ ...whole(skill), ...skill, disableModelInvocation: false }))];
  }

  private promptFiles(options: PromptOptions): (typeof PROMPT_FILES)[number][] {
    return PROMPT_FILES.filter(([option, file]) => (options[option] ?? "").trim() === this.loaded.get(file));
  }
}

/** The hive's skills and prompts that settings leave switched on. */
export async function enabledResources(): Promise<{ skillPaths: string[]; promptPaths: string[] }> {
  const [{ noSkills, noPromptTemplates }, { skills, prompts }] = [piFlags(), await switchedOn(agentDir)];
  return {
    skillPaths: noSkills ? [] : skills.filter((file) => isUnder(skillsDir, file)),
    promptPaths: noPromptTemplates ? [] : prompts.filter((file) => isUnder(path.join(agentDir, "prompts"), file)),
  };
}

/** A skill that pi knows and `options` lacks was taken out by another extension, and stays out. */
async function currentSkills(pi: sdk.ExtensionAPI, options: PromptOptions): Promise<Listed[]> {
  const { skillPaths } = await enabledResources();
  const { skills } = sdk.loadSkills({ cwd: agentDir, agentDir, skillPaths, includeDefaults: false });
  const known = new Set(pi.getCommands().map((command) => command.name));
  const kept = options.skills.filter((skill) => fs.existsSync(skill.filePath));
  return [
    ...kept.map((old) => skills.find((skill) => skill.filePath === old.filePath) ?? old),
    ...skills.filter((skill) => !known.has(`skill:${skill.name}`)),
  ]
    .filter(isOffered)
    .map(({ name, description, filePath }) => ({ name, description, filePath }));
}

/** Whether the prompt lists this skill on the hive's account. Shared settings install packages there too. */
function isOffered(skill: sdk.Skill): boolean {
  return isUnder(agentDir, skill.filePath) && !skill.disableModelInvocation;
}

function asSkill(skill: Listed): sdk.Skill {
  const sourceInfo = { path: skill.filePath, source: "local", scope: "user", origin: "top-level" } as const;
  return { ...skill, baseDir: path.dirname(skill.filePath), sourceInfo, disableModelInvocation: false };
}

function isUnder(folder: string, file: string): boolean {
  return file.startsWith(folder + path.sep);
}

function textOf(file: string): string {
  return fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file, "utf8").trim() : "";
}
