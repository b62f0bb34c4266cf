"""Seeded transcripts shaped like pi's: a stored system prompt, then turns with tool calls and output."""

from __future__ import annotations

import itertools
import json
import random
import uuid
from pathlib import Path

MEAN_BYTES = 100_000
RARE_WORD = "zanzibar"


class Corpus:
    def __init__(self) -> None:
        self.random = random.Random(7)
        letters = "eeeeettttaaaooiinnsshhrrddllcumwfgypbvk"
        words = ["".join(self.random.choices(letters, k=self.random.randint(2, 10))) for _ in range(30_000)]
        zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self.words = words
        self._text = " ".join(self.random.choices(words, cum_weights=zipf, k=3_000_000))
        self._prompt = self.text(8000)

    def text(self, size: int) -> str:
        start = self.random.randrange(len(self._text) - size)
        return self._text[start : start + size]

    def entry(self, parent: str | None, message: dict[str, object]) -> tuple[str, str]:
        name = self.random.randbytes(4).hex()
        fields = {"type": "message", "id": name, "parentId": parent, "timestamp": "2026-03-01T10:00:00.000Z"}
        return name, json.dumps({**fields, "message": message}, separators=(",", ":")) + "\n"

    def said(self, role: str, text: str) -> dict[str, object]:
        return {"role": role, "content": [{"type": "text", "text": text}]}

    def write(self, root: Path, size: int | None = None) -> Path:
        """One more transcript under `root`, in one of 40 project folders."""
        session = str(uuid.UUID(int=self.random.getrandbits(128)))
        path = (
            root / f"sessions/--work-{self.random.randrange(40)}--/2026-03-01T10-00-00-000Z_{session}.jsonl"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        size = size or int(self.random.expovariate(1 / (MEAN_BYTES - 11_000))) + 9000
        header = {"type": "session", "version": 3, "id": session, "timestamp": "2026-03-01T10:00:00.000Z"}
        with path.open("w") as file:
            file.write(json.dumps({**header, "cwd": "/work"}, separators=(",", ":")) + "\n")
            parent, line = self.entry(None, {"role": "system", "content": self._prompt})
            file.write(line)
            while file.tell() < size:
                for message in self._turn():
                    parent, line = self.entry(parent, message)
                    file.write(line)
        return path

    def _turn(self) -> list[dict[str, object]]:
        rare = f" {RARE_WORD}" if self.random.random() < 0.0002 else ""
        call = {"type": "toolCall", "id": "call", "name": "bash", "arguments": {"command": self.text(80)}}
        return [
            self.said("user", self.text(150) + rare),
            {"role": "assistant", "content": [call]},
            self.said("toolResult", self.text(self.random.randint(200, 5000))),
            self.said("assistant", self.text(600)),
        ]
