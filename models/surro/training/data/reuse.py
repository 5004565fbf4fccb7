"""Which stored series of evaluations a job carries on: the last one that the function still agrees with, or a new one.

The others are set aside by nothing more than not being chosen, so they serve again if the function changes back.
"""

import uuid
from dataclasses import dataclass, field

import numpy as np

from surro.targets.evaluations import Evaluations, Series, Stored
from surro.training.data.observations import among
from surro.training.data.recheck import FEWEST_POINTS, Recheck
from surro.training.data.space import Space

_SPAN = 0.9  # of each range, that evaluations of unknown origin must cover to be taken for this box's


@dataclass(frozen=True)
class Reuse:
    series: str = field(default_factory=lambda: uuid.uuid4().hex)
    stored: Evaluations | None = None
    fresh: Evaluations | None = None  # the re-check's own values, which the series lacks
    changed: bool = False  # whether the function is not as the job before this one left it
    warnings: tuple[str, ...] = ()


def choose_series(stored: Stored, recheck: Recheck, outputs: int) -> Reuse | None:
    """None if the function gave no value to compare. A series with no value is left: its fault may have been mended."""
    known = [each for each in stored.series if _is_usable(each, recheck.space, outputs)]
    if not known:
        return Reuse()
    values = [each.evaluations.valued for each in known]
    chosen: Series | None = None
    agreement = "same"
    if known[0].id == stored.own and recheck.calls_left < 2 * FEWEST_POINTS:
        chosen = known[0]  # this job made or checked it, and was interrupted near its end
    for place, series in enumerate(() if chosen else known):
        if place and recheck.calls_left < max(recheck.calls, 2 * FEWEST_POINTS):
            break
        agreement = recheck.agreement(values[place], values[:place] + values[place + 1 :], thorough=not series.vouched)
        if agreement == "unknown" and not place:
            return None
        if agreement == "same" or (agreement == "noisy" and series.vouched):
            chosen = series
            break
    before = next((each for each in known if each.id == stored.before), None)
    changed = before is not None and before is not chosen and (before.vouched or agreement != "noisy")
    warnings = _warnings(chosen, before if changed else None, agreement == "noisy", recheck)
    fresh = None if chosen is known[0] else recheck.evaluations
    if not chosen:
        return Reuse(fresh=fresh, changed=changed, warnings=warnings)
    fresh = fresh and fresh.take(np.flatnonzero(~among(fresh.x, chosen.evaluations.valued.x)))
    return Reuse(chosen.id, chosen.evaluations, fresh, changed, warnings)


def _is_usable(series: Series, space: Space, outputs: int) -> bool:
    x, y = series.evaluations.x, series.evaluations.y
    if (x.shape[1], y.shape[1]) != (len(space), outputs) or series.evaluations.failed.all():
        return False
    inside = ((space.low <= x) & (x <= space.high)).all()
    return series.vouched or bool(inside and (np.ptp(space.locate(x), axis=0) >= _SPAN).all())


def _warnings(chosen: Series | None, superseded: Series | None, noisy: bool, recheck: Recheck) -> tuple[str, ...]:
    found = []
    if superseded:
        found.append(
            f"The function's results have changed, so {len(superseded.evaluations)} stored evaluations were set aside."
            + (f" It agrees with {len(chosen.evaluations)} earlier ones, which were reused." if chosen else "")
        )
    if chosen and noisy:
        found.append(
            "The function is noisy. Its stored evaluations agree with it within that noise, and were reused; "
            "give it a new `version` after a change that is smaller than the noise."
        )
    if chosen and not chosen.vouched:
        found.append(
            "The target's file was edited after an earlier release stored its evaluations. They passed the re-check, "
            "and were reused; give it a new `version` if the edit changed any result."
        )
    if chosen and 2 * recheck.failures > recheck.calls:
        found.append(
            f"{recheck.failures} of {recheck.calls} calls failed at points that have a stored value. The stored values "
            "were reused; give the function a new `version` if it is right to fail there."
        )
    return tuple(found)
