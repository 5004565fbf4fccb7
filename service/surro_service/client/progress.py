"""One line that shows how training goes."""

import math
import shutil
import sys
import time
from typing import TYPE_CHECKING, Self

from surro.targets.definition import Target

if TYPE_CHECKING:
    from surro.training.progress import Progress
    from surro_service.documents import HistoryPoint

BAR_CELLS = 20
REDRAW_SECONDS = 0.1
LOG_SECONDS = 5.0


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


def is_watched() -> bool:
    """Whether a person sees the output as it is written."""
    return in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


class ProgressLine:
    """Redrawn by a carriage return, which terminals and notebooks both obey with no widget. A log gets a new line
    every few seconds instead."""

    def __init__(self, name: str, target: Target) -> None:
        self._name, self._classifies = name, bool(target.classes)
        self._stream = sys.stdout if in_notebook() else sys.stderr  # a notebook shows stderr as an alarm
        self._live = is_watched()
        self._started = time.monotonic()
        self._due = self._started + (0 if self._live else LOG_SECONDS)
        self._drawn = 0
        self._error = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._drawn:
            self._draw("")
            print(end="\r", file=self._stream, flush=True)

    def show(self, fraction: float, step: "HistoryPoint | Progress | None", evaluations: int, state: str) -> None:
        if step and (loss := step.train_loss if step.validation_loss is None else step.validation_loss) is not None:
            self._error = f"cross-entropy {loss:.2g}" if self._classifies else f"error {math.sqrt(loss):.1e}"
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + (REDRAW_SECONDS if self._live else LOG_SECONDS)
        facts = [f"{fraction:.0%}", self._error or state, f"{now - self._started:.0f} s"]
        text = "  ".join(facts + ([f"{evaluations:,} evaluations"] if evaluations else []))
        if self._live:
            done = round(fraction * BAR_CELLS)
            self._draw(f"{self._name[:20]} {'━' * done}{'─' * (BAR_CELLS - done)} {text}")
        else:
            print(f"{self._name}: {text}", file=self._stream, flush=True)

    def _draw(self, text: str) -> None:
        width = shutil.get_terminal_size().columns - 1  # a line that wraps cannot be redrawn
        print("\r" + text.ljust(self._drawn + len("^C"))[:width], end="", file=self._stream, flush=True)
        self._drawn = len(text)
