"""Asking pi about providers that have arrived."""

import os
import re
from collections.abc import Collection

from ..errors import BusyError
from ..sessions import headless
from ..store import files, notes
from ..store.hive import Hive
from . import rules
from .followed import PROVIDERS
from .rules import Document

ASK_SECONDS = 30
# Those of pi 1.10, for a node that gets its pi later.
_BUILT_IN = (
    r"(amazon-bedrock|ant-ling|anthropic|azure|baseten|cerebras|deepseek|fireworks|github-copilot|google|groq"
    r"|google-(ai-ultra|vertex)|huggingface|kimi-coding|meta|minimax|mistral|moonshotai|nvidia|openai|radius"
    r"|openai-codex|opencode(-go)?|openrouter|together|typesafe|vercel-ai-gateway|xai|zai(-coding)?|xiaomi"
    r"|cloudflare-(workers-ai|ai-gateway)|qwen-token-plan(-individual)?|xiaomi-token-plan(-ams|-sgp)?)(-cn)?"
)


def built_in(hive: Hive, names: Collection[str]) -> set[str]:
    """The ids that pi knows by itself. Given any key for such an id, it lists models."""
    found = {name for name in names if re.fullmatch(_BUILT_IN, name)}
    if others := {name: {"apiKey": "none"} for name in names if name not in found}:
        table = _list_models(hive, others).stdout
        found.update(row.partition(" ")[0] for row in table.splitlines()[1:])
    return found.intersection(names)


def rejected(hive: Hive, providers: Document) -> dict[str, str]:
    """pi's complaint, by provider. It drops all of models.json for one, and names only the first few."""
    found = {}
    complaints = _list_models(hive, providers).stderr if providers else ""
    for error in re.findall(r"(?m)^ +- providers\.(.+)", complaints):
        if owners := [name for name in providers if error.startswith(name.replace("/", "~1"))]:
            found[max(owners, key=len)] = error
    rest = {name: entry for name, entry in providers.items() if name not in found}
    return found | rejected(hive, rest) if found else {}


def _list_models(hive: Hive, providers: Document) -> headless.Done:
    """With nothing but these in pi's directory. A node without pi gets no output."""
    if not headless.find(hive):
        return headless.Done(0, "", "")
    folder = notes.cache_path(hive, "providers-trial")
    env = {**headless.environment(hive), "PI_CODING_AGENT_DIR": folder, "PI_OFFLINE": "1", "NO_COLOR": "1"}
    try:
        files.replace(os.path.join(folder, PROVIDERS.name), rules.dump({PROVIDERS.section: providers}))
        done = headless.execute(hive, (headless.program(hive), "--list-models"), env, ASK_SECONDS)
    finally:
        files.remove(folder)
    if done.code is None:
        raise BusyError(f"pi did not judge the new providers within {ASK_SECONDS} s")
    return done
