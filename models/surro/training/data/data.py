"""What is known of a target, and the calls that are left. A table is data with none."""

from dataclasses import dataclass, field

from surro.arrays import Array, Indices
from surro.model.card import Method as TestMethod
from surro.targets.definition import Target
from surro.training.data.groups import Grouping
from surro.training.data.observations import Observations
from surro.training.data.oracles import Oracle
from surro.training.data.space import Space


@dataclass(frozen=True)
class Test:
    """What is kept for the finished network alone."""

    rows: Observations
    method: TestMethod
    calls: float = 0  # for seeking out its largest errors


@dataclass
class Data:
    target: Target
    space: Space
    known: Observations  # to learn from; every row has a value
    oracle: Oracle | None = None
    test: Test | None = None
    validation: Observations | None = None  # to choose by, when methods draw their own training points
    unspoiled: Array | None = None  # the known values before `sampling.noise` and `sampling.outliers`
    allowance: float | None = None  # points that may yet be asked for, stored or not; None leaves it to the oracle
    groupings: list[Grouping] = field(default_factory=list)  # of a table
    even: int = 0  # how many of the function's values are at evenly spread points
    tests_drawn: int = 0  # from the one sequence of test points
    tests_stored: int = 0  # of that sequence's first points, by earlier jobs
    landmarks: Observations | None = None  # corners and round numbers, at which every network is tried
    edges: Observations | None = None  # those of them that lie on a jump
    lines: Indices | None = None  # of a table's rows in its file, by their ids

    @classmethod
    def of_oracle(cls, oracle: Oracle, space: Space) -> "Data":
        return cls(oracle.target, space, oracle.record()[:0], oracle)

    @property
    def calls_left(self) -> float:
        if not self.oracle:
            return 0
        return self.oracle.affordable + self.free_tests if self.allowance is None else self.allowance

    @property
    def spares_groups(self) -> bool:
        """Whether there are so many, or none at all, that some can be kept for a test."""
        return all(grouping.is_fine for grouping in self.groupings)

    @property
    def free_tests(self) -> int:
        return max(self.tests_stored - self.tests_drawn, 0)

    def evaluate(self, x: Array, early: bool = False, tentative: bool = False) -> Array:
        """Past the allowance, the function has no values. `early` calls end in time for a fit to them."""
        assert self.oracle
        if self.allowance is not None:
            if not 0 < len(x) <= self.allowance:
                return self.oracle.no_values(len(x))
            self.allowance -= len(x)
        call = self.oracle.tentatively if tentative else self.oracle
        return call(x, self.oracle.last_call if early else self.oracle.run.settings.deadline)

    def valued(self, x: Array, early: bool = False) -> Observations:
        """Those of the points at which the function has a value."""
        return Observations.of(x, self.evaluate(x, early)).valued

    def observe(self, x: Array, even: float = 0.0) -> None:
        """`even` is the share of the points that are evenly spread."""
        rows = self.valued(x, early=True)
        self.known, self.even = self.known.then(rows), self.even + int(even * len(rows))

    def random(self, x: Array, early: bool = False) -> Observations:
        """As `valued`, for points that were drawn uniformly."""
        rows = self.valued(x, early)
        self.even += len(rows)
        return rows
