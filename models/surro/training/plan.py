"""Which methods are tried, in which order, and with how much of the time. A new method is one more row here."""

from dataclasses import dataclass

from surro.model.settings import Settings
from surro.targets.definition import Target
from surro.training import options
from surro.training.methods.boundary import BOUNDARY
from surro.training.methods.evidence import EVIDENCE, SMALL_EVIDENCE
from surro.training.methods.fixed_network import FIXED_NETWORK
from surro.training.methods.growth import GROWTH, SMALL_NETWORK
from surro.training.methods.linear import LINEAR
from surro.training.methods.natural_gradient import NATURAL_GRADIENT
from surro.training.methods.radial import RADIAL
from surro.training.methods.separation.method import SEPARATION
from surro.training.methods.teacher import TEACHER
from surro.training.methods.wide import WIDE
from surro.training.problem import Method, Problem


@dataclass(frozen=True)
class Stage:
    methods: tuple[Method, ...]  # they take turns
    share: float = 1.0  # of the time that is left when it begins
    share_if_followed: float | None = None  # the same, if a later stage suits the problem too
    halving: bool = False  # whether the methods that fall behind are dropped
    shrinks: bool = False  # whether it runs when the goal is met already, since it may find a smaller network


PLAN = (
    Stage((LINEAR,)),
    Stage((SMALL_NETWORK,)),
    Stage((SMALL_EVIDENCE,), share=0.06),
    Stage((TEACHER,), share=0.44),
    Stage((SEPARATION,), shrinks=True),
    Stage((RADIAL, EVIDENCE, WIDE), share=0.72, share_if_followed=0.25),
    Stage((GROWTH, NATURAL_GRADIENT), halving=True),
    Stage((BOUNDARY,)),
    Stage((FIXED_NETWORK,)),
)
METHODS = [method for stage in PLAN for method in stage.methods]


def suited(stage: Stage, problem: Problem) -> list[Method]:
    given = problem.training_options
    return [
        method
        for method in stage.methods
        if all(option.startswith(method.honours) for option in given)
        and _learns(method, problem.target)
        and (problem.sampler or not method.draws_points)
        and (len(problem.inputs) or method in (LINEAR, FIXED_NETWORK))
        and method.suits(problem)
    ]


def ruled_out(target: Target, settings: Settings) -> dict[str, list[str]]:
    """For each option that was given, the methods for this kind of target that it leaves no room for."""
    methods = [m for m in METHODS if _learns(m, target) and not (m.draws_points and target.kind == "table")]
    training = options.training_options(settings)
    found = {
        option: [
            m.name for m in methods if (not option.startswith(m.honours) if option in training else m.draws_points)
        ]
        for option in options.fixing_points(settings)
    }
    return {option: names for option, names in found.items() if names}


def _learns(method: Method, target: Target) -> bool:
    return ("classes" if target.classes else "numbers") in method.learns
