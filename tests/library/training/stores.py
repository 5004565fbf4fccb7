"""An `EvaluationStore` in memory, to which every fit is a new job."""

from surro.targets.evaluations import Evaluations, Series, Stored


class EvaluationStore:
    def __init__(self, parts=()):
        self.series = {"first": list(parts)}  # the one in use comes last
        self.calls = 0

    @property
    def count(self):
        return sum(len(part) for parts in self.series.values() for part in parts)

    def claim(self):
        return True

    def release(self):
        pass

    def read(self):
        series = [Series(id, Evaluations.joined(parts)) for id, parts in reversed(self.series.items()) if parts]
        return Stored(series, before=series[0].id if series else None, all_calls=self.calls)

    def write(self, series, arrived, calls):
        self.calls += calls
        if series:
            self.series[series] = self.series.pop(series, []) + ([arrived] if arrived else [])
