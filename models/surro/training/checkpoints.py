"""What a checkpoint holds of the loop's work, and what a resumed run may use of it."""

from dataclasses import replace

import numpy as np

from surro.model.network import Network
from surro.training.budget import Run
from surro.training.coding.outputs import combined, part
from surro.training.data.data import Data
from surro.training.problem import Problem
from surro.training.progress import MethodState
from surro.training.search import UNNAMED
from surro.training.selection.candidate import Candidate
from surro.training.selection.leaderboard import Stack

_UNSEEN = "unseen_among"  # in a blend's state: how many rows there were, of which it has not seen the first fold


class Checkpoints:
    """A network may be scored only on rows that it never saw. One that has seen them all can still be a student."""

    def __init__(self, run: Run) -> None:
        self._run, self._resumed = run, run.resumed
        self._problems: list[Problem] = []
        self._students: dict[int, list[Problem]] = {}  # by their teacher's first output

    def needs_one_fold(self, data: Data) -> bool:
        """With over half of the time left, cross-validation starts afresh."""
        return self._is_unseen(data) and self._run.remaining < self._run.settings.time_limit / 2

    def resume(self, problem: Problem) -> dict[str, Candidate]:
        """Enters the checkpoint's network if it can be scored, and gives the start of the method that it names."""
        if not (network := self._network(problem)):
            return {}
        own = next((each for each in self._resumed.methods if each.outputs == problem.outputs.tolist()), None)
        board = problem.leaderboard
        method, state = (own.method, own.state) if own else (UNNAMED, {})
        blends = isinstance(board, Stack) and len(problem.folds) == 1 and board.can_blend(network)
        if problem.sampler or (blends and self._is_unseen(problem.data)):
            entry = problem.validation.candidate(method or "checkpoint", network, state=state, label="checkpoint")
            board.offer(entry)
        return {method: Candidate(method, network, state)}

    def follow(self, problems: list[Problem]) -> None:
        """A round before the last has less to show than a checkpoint that was resumed."""
        if problems[0].last or not self._resumed.network:
            self._problems = problems
            self._run.checkpoint_from(self._snapshot)

    def follow_students(self, teacher: Problem, students: list[Problem]) -> None:
        self._students[int(teacher.outputs[0])] = students
        if network := self._network(teacher):
            for student in students:
                student.leaderboard.offer(student.validation.candidate("checkpoint", part(network, student.outputs)))

    def _network(self, problem: Problem) -> Network | None:
        return part(self._resumed.network, problem.outputs) if self._resumed.network else None

    def _is_unseen(self, data: Data) -> bool:
        """In format 1, a table's checkpoint never saw the first fold. A function's never saw its test."""
        if not self._resumed.network:
            return False
        if data.oracle and data.test:
            return True
        counts = [each.state.get(_UNSEEN) for each in self._resumed.methods]
        return all(count is not None and count[0] == len(data.known) for count in counts) if counts else not data.oracle

    def _snapshot(self) -> tuple[Network | None, tuple[MethodState, ...]]:
        parts = [self._part(problem) for problem in self._problems]
        if not all(parts):
            return self._resumed.network, self._resumed.methods
        networks, states = zip(*filter(None, parts), strict=True)
        return combined(networks), states

    def _part(self, problem: Problem) -> tuple[Network, MethodState] | None:
        board = problem.leaderboard
        if not (network := board.interim()):
            return None
        own = MethodState(problem.outputs.tolist(), board.leader.method, board.leader.state)
        if not isinstance(board, Stack):
            return network, own
        if not board.share_of("teacher"):
            rows = np.array([len(problem.data.known)], dtype=np.float64)
            if board.leader.state and board.leader.network:  # a descent, which gains more by going on than the blend
                return board.leader.network, replace(own, state={**own.state, _UNSEEN: rows})
            return network, replace(own, method="blend", state={_UNSEEN: rows})
        students = [student.leaderboard.interim() for student in self._students.get(int(problem.outputs[0]), [])]
        learned = combined([*filter(None, students)]) if students and all(students) else self._network(problem)
        return learned or network, replace(own, method="teacher", state=board.latest["teacher"].state)
