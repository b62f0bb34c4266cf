"""The agent directory's paths: which sync, which never do, and which must not vanish."""

import re

AGENTS = "AGENTS.md"
SEMANTIC = "memory/semantic-memory.md"
WORKING = "memory/working-memory.md"
EPISODIC = "memory/episodic-memory.md"
DIARY = "memory/diary"
SESSIONS = "sessions"
CONFLICTS = "conflicts"
HIVE = ".hive"  # what the engine itself shares
FORMAT = f"{HIVE}/format"
SETTINGS = f"{HIVE}/settings.json"
SERVERS, PROVIDERS = f"{HIVE}/servers.json", f"{HIVE}/providers.json"
FORGOTTEN = f"{HIVE}/forgotten"
NODES = f"{HIVE}/nodes"
WORK = f"{HIVE}/work"
EXTENSION = "extensions/pi-hive.ts"
RULE_FILES = (".gitattributes", ".gitignore")
CORE_FILES = (AGENTS, SEMANTIC, WORKING, EPISODIC, *RULE_FILES)
RESOURCES = ("skills", "prompts", "themes", "agents", "extensions")
FOLDERS = (SESSIONS, "memory", "projects", *RESOURCES, CONFLICTS, HIVE)
INSTRUCTIONS = (AGENTS, "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")  # pi reads the first that it finds
MANIFESTS = ("package.json", "package-lock.json")
SHARED_FILES = (*RULE_FILES, *INSTRUCTIONS, "SYSTEM.md", "APPEND_SYSTEM.md", "keybindings.json", *MANIFESTS)
KEYED_CONFIG = ("models.json", "mcp.json")

FILE, RUNNABLE, LINK = "100644", "100755", "120000"
KEY_FILE = "such a file holds keys"
MAX_DEPTH = 100
TOO_DEEP = f"it is more than {MAX_DEPTH} folders deep; flatten it or move it away"

BLOCK_BEGIN, BLOCK_END = "# BEGIN pi-hive", "# END pi-hive"
# Only for a node's first sync, before the hive's .gitignore has arrived: nothing unknown or bulky may leave.
IGNORE_WHILE_JOINING = (
    "/*",
    *(f"!/{name}" for name in (*SHARED_FILES, *FOLDERS)),
    *(f"{name}/" for name in (".cache", "node_modules", "__pycache__", ".venv", "venv")),
)

_CREDENTIALS = re.compile(r"[^/]*\bo?auth\b[^/]*\.json[^/]*|.*/(mcp-|o)?auth\.json([.~_ -][^/]*)?", re.S)
_KEYED_CONFIG = re.compile(r"(models|mcp)\.json[^/]*")
# The one list of files that hold keys, by name. An editor's copy of one counts; an example does not.
_KEY_FILES = (
    r"\.env([._-].*)?|.*\.env|\.envrc|\.dev\.vars(\..*)?|\.flaskenv"
    r"|[._]netrc|\.pgpass|\.my\.cnf|\.pypirc|\.git-credentials|\.htpasswd|\.s3cfg|\.vault-token"
    r"|\.?vault[_-]?pass(word)?(\.txt)?|.*\.tfvars(\.json)?|.*\.tfstate"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.*\.(key|p12|pfx|jks|keystore|ppk)"
)
_KEY_FILE = re.compile(rf"[#.]?({_KEY_FILES})([~#]|\.(bak|backup|old|orig|save|sw[op]))?", re.S | re.I)
_EXAMPLES = ("example", "sample", "template", "dist")
_LOCAL = re.compile(
    r"(settings|models-store|trust|crashes)\.json[^/]*|[^/]*\.(lock|log)|(bin|npm|git|tmp|logs|\.cache)(/.*)?",
    re.S,
)


def is_transcript(path: str) -> bool:
    return path.startswith(SESSIONS + "/") and path.endswith(".jsonl")


def is_memory(path: str) -> bool:
    return path.startswith("memory/")


def is_diary(path: str) -> bool:
    return path.startswith(DIARY + "/") and path.endswith(".md")


def is_credentials(path: str) -> bool:
    """One of pi's credential files, or a copy of one."""
    return bool(_CREDENTIALS.fullmatch(path))


def may_hold_keys(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_listed = _KEY_FILE.fullmatch(name) and set(name.lower().split(".")).isdisjoint(_EXAMPLES)
    return bool(is_listed or is_credentials(path) or _KEYED_CONFIG.fullmatch(path))


def is_local(path: str) -> bool:
    """Belongs to one node, whatever .gitignore says."""
    return path == EXTENSION or may_hold_keys(path) or bool(_LOCAL.fullmatch(path))


def refusal(path: str, mode: str) -> str:
    """Why this entry travels in neither direction; empty if it may."""
    if {"", ".", "..", ".git"} & set(path.lower().split("/")) or mode not in (FILE, RUNNABLE, LINK):
        return "git cannot carry it safely"
    if is_too_deep(path):
        return TOO_DEEP
    if may_hold_keys(path):
        return KEY_FILE
    if is_local(path):
        return "it is a node-local file"
    # pi and pi-hive write to these paths, and would follow a link out of the directory.
    fixed = path in (*FOLDERS, DIARY, *CORE_FILES) or is_diary(path) or path.startswith(SESSIONS + "/")
    if mode == LINK and (fixed or path.lower().endswith(".gitmodules")):
        return "it must not be a symbolic link"
    if path in (*FOLDERS, DIARY) or path.startswith(tuple(f"{name}/" for name in CORE_FILES)):
        return "it puts a file where a folder belongs, or the reverse"
    return ""


def is_too_deep(path: str) -> bool:
    """A copy under conflicts/ has two folders more than its original."""
    return path.count("/") > (MAX_DEPTH + 2 if path.startswith(CONFLICTS + "/") else MAX_DEPTH)


def parents(path: str) -> list[str]:
    """The folders above `path`, outermost first."""
    return [path[:index] for index, letter in enumerate(path) if letter == "/"]


def original(path: str) -> str:
    """For a copy under conflicts/, the path that it lost. Any other path stands for itself."""
    return path.split("/", 2)[-1] if path.startswith(CONFLICTS + "/") else path


def conflict_copy(path: str, node: str, blob: str) -> str:
    """Where the losing version of a clash goes."""
    return f"{CONFLICTS}/{node}-{blob[:8]}/{path}"
