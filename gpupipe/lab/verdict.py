"""The result of checking an exercise."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Verdict:
    """Whether a file passed and, if not, the first thing that was found wrong with it."""

    exercise: str
    stage: str
    seed: int
    passed: bool = False
    # "wrong answer", "too slow", "compile error", "error", "crash", "timeout" or a fault's kind.
    kind: str | None = None
    message: str = ""
    hint: str | None = None
    backends: list[str] = field(default_factory=list)  # Where it ran. A failure is on the last.
    scene: str | None = None
    pixel: tuple[int, int] | None = None
    triangle: int | None = None  # Counted through the whole scene.
    line: int | None = None
    picture: str | None = None
    notes: list[str] = field(default_factory=list)
    printed: str = ""  # The start of what the kernel printed.

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        where = f"{' and '.join(self.backends)}, " * bool(self.backends) + f"seed {self.seed}"
        lines = [f"{'PASSED' if self.passed else 'FAILED'} {self.exercise} ({where})"]
        if not self.passed:
            facts = {"stage": self.stage, "scene": self.scene, "pixel": self.pixel}
            known = [f"{name} {value}" for name, value in facts.items() if value is not None]
            known += [f"triangle {self.triangle}"] * (self.triangle is not None)
            lines += [f"Where: {', '.join(known)}", f"What: {self.message}"]
        more = [("Hint", self.hint), ("Picture", self.picture), *[("Note", n) for n in self.notes]]
        lines += [f"{label}: {text}" for label, text in more if text]
        return "\n".join(lines + [f"Printed:\n{self.printed.rstrip()}"] * bool(self.printed))

    def to_json(self) -> str:
        """Every field, on one line."""
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Verdict":
        """The verdict whose `to_json` gave this `text`."""
        fields = json.loads(text)
        return Verdict(**fields | {"pixel": fields["pixel"] and tuple(fields["pixel"])})

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))
