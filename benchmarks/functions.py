"""Published test functions, as formula targets.

Most are in Surjanovic and Bingham's Virtual Library of Simulation Experiments. Genz's families leave their constants
to the user. Those marked `held_out` were kept aside while Surro's strategy was designed.
"""

from dataclasses import dataclass
from math import pi
from typing import Literal

from surro.targets.builtin import builtins
from surro.targets.definition import Input, Output, Target
from surro.targets.source import Function

Group = Literal["smooth", "rough", "decades"]


@dataclass(frozen=True)
class Case:
    function: Function
    group: Group
    held_out: bool = False

    @property
    def name(self) -> str:
        return self.function.target.name

    @property
    def inputs(self) -> int:
        return len(self.function.target.inputs)


def _case(
    name: str, group: Group, formula: str, ranges: dict[str, tuple[float, float]], held_out: bool = False
) -> Case:
    inputs = [Input(name=column, low=low, high=high) for column, (low, high) in ranges.items()]
    target = Target(name=name, inputs=inputs, outputs=[Output(name="f", formula=formula)])
    return Case(Function.of_formulas(target), group, held_out)


def _cube(inputs: int, low: float = 0, high: float = 1) -> dict[str, tuple[float, float]]:
    return {f"x{i}": (low, high) for i in range(1, inputs + 1)}


def _over(term: str, *constants: list[float], join: str = " + ") -> str:
    """A term for each input: {x} is the input, and {0}, {1} its constants."""
    return join.join(term.format(*row, x=f"x{i}") for i, row in enumerate(zip(*constants, strict=True), 1))


def _hartmann(widths: list[list[float]], centres: list[list[float]]) -> str:
    wells = zip([1, 1.2, 3, 3.2], widths, centres, strict=True)
    return "".join(f" - {depth}*exp(-({_over('{0}*({x} - {1}e-4)^2', a, p)}))" for depth, a, p in wells)


def _robot_arm() -> str:
    angles = [" + ".join(f"t{j}" for j in range(1, i + 1)) for i in range(1, 5)]
    u, v = (" + ".join(f"L{i}*{f}({angle})" for i, angle in enumerate(angles, 1)) for f in ("cos", "sin"))
    return f"hypot({u}, {v})"


_PISTON_FORCE = "(P0*S + 19.62*M - k*V0/S)"
_PISTON_VOLUME = f"(S/(2*k) * (sqrt({_PISTON_FORCE}^2 + 4*k*P0*V0*Ta/T0) - {_PISTON_FORCE}))"
_OTL_GAIN = "beta*(Rc2 + 9)"
_COLDNESS = "(1 - T/647.096)"

# fmt: off
CASES = [
    *(Case(builtins()[name], "smooth") for name in ("reciprocal_sum", "quadratic_offset", "sine_ratio", "control_law")),  # type: ignore[arg-type]
    _case("forrester", "smooth", "(6*x1 - 2)^2 * sin(12*x1 - 4)", _cube(1)),
    _case("gramacy_lee", "smooth", "sin(10*pi*x1)/(2*x1) + (x1 - 1)^4", _cube(1, 0.5, 2.5)),
    _case("runge", "smooth", "1/(1 + 25*x1^2)", _cube(1, -1, 1), held_out=True),
    _case("franke", "smooth",
          "0.75*exp(-(9*x1 - 2)^2/4 - (9*x2 - 2)^2/4) + 0.75*exp(-(9*x1 + 1)^2/49 - (9*x2 + 1)/10)"
          " + 0.5*exp(-(9*x1 - 7)^2/4 - (9*x2 - 3)^2/4) - 0.2*exp(-(9*x1 - 4)^2 - (9*x2 - 7)^2)", _cube(2)),
    _case("branin", "smooth", "(x2 - 5.1/(4*pi^2)*x1^2 + 5/pi*x1 - 6)^2 + 10*(1 - 1/(8*pi))*cos(x1) + 10",
          {"x1": (-5, 10), "x2": (0, 15)}, held_out=True),
    _case("mccormick", "smooth", "sin(x1 + x2) + (x1 - x2)^2 - 1.5*x1 + 2.5*x2 + 1",
          {"x1": (-1.5, 4), "x2": (-3, 4)}, held_out=True),
    _case("ishigami", "smooth", "sin(x1) + 7*sin(x2)^2 + 0.1*x3^4*sin(x1)", _cube(3, -pi, pi)),
    _case("dette_pepelyshev", "smooth",
          "4*(x1 - 2 + 8*x2 - 8*x2^2)^2 + (3 - 4*x2)^2 + 16*sqrt(x3 + 1)*(2*x3 - 1)^2", _cube(3)),
    _case("hartmann3", "smooth", _hartmann(
        [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]), _cube(3), held_out=True),
    _case("park", "smooth", "2/3*exp(x1 + x2) - x4*sin(x3) + x3", _cube(4)),
    _case("genz_product_peak", "smooth",
          _over("1/({0}^-2 + ({x} - {1})^2)", [2.2, 1.4, 1.9, 1.75], [0.3, 0.6, 0.45, 0.8], join=" * "), _cube(4),
          held_out=True),
    _case("friedman", "smooth", "10*sin(pi*x1*x2) + 20*(x3 - 0.5)^2 + 10*x4 + 5*x5", _cube(5)),
    _case("genz_corner_peak", "smooth", f"(1 + {_over('{0}*{x}', [0.6, 0.2, 0.45, 0.3, 0.3])})^-6", _cube(5),
          held_out=True),
    _case("otl_circuit", "smooth",
          f"((12*Rb2/(Rb1 + Rb2) + 0.74)*{_OTL_GAIN} + 11.35*Rf + 0.74*Rf*{_OTL_GAIN}/Rc1) / ({_OTL_GAIN} + Rf)",
          {"Rb1": (50, 150), "Rb2": (25, 70), "Rf": (0.5, 3), "Rc1": (1.2, 2.5), "Rc2": (0.25, 1.2),
           "beta": (50, 300)}),
    _case("hartmann6", "smooth", _hartmann(
        [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]],
        [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
         [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]), _cube(6)),
    _case("piston", "smooth", f"2*pi*sqrt(M / (k + S^2*P0*V0*Ta/(T0*{_PISTON_VOLUME}^2)))",
          {"M": (30, 60), "S": (0.005, 0.02), "V0": (0.002, 0.01), "k": (1000, 5000), "P0": (90_000, 110_000),
           "Ta": (290, 296), "T0": (340, 360)}, held_out=True),
    _case("borehole", "smooth", "2*pi*Tu*(Hu - Hl) / (log(r/rw) * (1 + 2*L*Tu/(log(r/rw)*rw^2*Kw) + Tu/Tl))",
          {"rw": (0.05, 0.15), "r": (100, 50_000), "Tu": (63_070, 115_600), "Hu": (990, 1110), "Tl": (63.1, 116),
           "Hl": (700, 820), "L": (1120, 1680), "Kw": (9855, 12_045)}),
    _case("steel_column", "smooth",
          "Fs - (P1 + P2 + P3)*(1/(2*B*D) + F0/(B*D*H) / (1 - (P1 + P2 + P3)*2*7500^2/(pi^2*E*B*D*H^2)))",
          {"Fs": (330, 470), "P1": (4e5, 6e5), "P2": (4.2e5, 7.8e5), "P3": (4.2e5, 7.8e5), "B": (294, 306),
           "D": (16, 24), "H": (290, 310), "F0": (10, 50), "E": (201_600, 218_400)}),
    _case("wing_weight", "smooth",
          "0.036*Sw^0.758*Wfw^0.0035*(A/cos(radians(L))^2)^0.6*q^0.006*l^0.04*(100*tc/cos(radians(L)))^-0.3"
          "*(Nz*Wdg)^0.49 + Sw*Wp",
          {"Sw": (150, 200), "Wfw": (220, 300), "A": (6, 10), "L": (-10, 10), "q": (16, 45), "l": (0.5, 1),
           "tc": (0.08, 0.18), "Nz": (2.5, 6), "Wdg": (1700, 2500), "Wp": (0.025, 0.08)}, held_out=True),
    _case("easom", "rough", "-cos(x1)*cos(x2)*exp(-(x1 - pi)^2 - (x2 - pi)^2)", _cube(2, -20, 20)),
    _case("michalewicz", "rough", "-sin(x1)*sin(x1^2/pi)^20 - sin(x2)*sin(2*x2^2/pi)^20", _cube(2, 0, pi)),
    _case("ackley", "rough", "20 + e - 20*exp(-0.2*sqrt((x1^2 + x2^2)/2)) - exp((cos(2*pi*x1) + cos(2*pi*x2))/2)",
          _cube(2, -5, 5), held_out=True),
    _case("bukin", "rough", "100*sqrt(abs(x2 - 0.01*x1^2)) + 0.01*abs(x1 + 10)", {"x1": (-15, -5), "x2": (-3, 3)},
          held_out=True),
    _case("shekel", "rough", "".join(
        f" - 1/({_over('({x} - {0})^2', centre)} + {width})"
        for centre, width in [([4] * 4, 0.1), ([1] * 4, 0.2), ([8] * 4, 0.2), ([6] * 4, 0.4), ([3, 7, 3, 7], 0.4)]),
        _cube(4, 0, 10), held_out=True),
    _case("genz_discontinuous", "rough", "where(x1 > 0.6 or x2 > 0.45, 0, exp(1.5*x1 + 2*x2 + 0.8*x3))", _cube(3)),
    _case("genz_continuous", "rough",
          f"exp(-({_over('{0}*abs({x} - {1})', [3, 2, 4, 1.5], [0.35, 0.7, 0.5, 0.2])}))", _cube(4), held_out=True),
    _case("sobol_g", "rough", _over("(abs(4*{x} - 2) + {0})/(1 + {0})", [0, 1, 4.5, 9, 99, 99], join=" * "), _cube(6)),
    _case("robot_arm", "rough", _robot_arm(),
          {**{f"t{i}": (0, 2 * pi) for i in range(1, 5)}, **{f"L{i}": (0, 1) for i in range(1, 5)}}),
    _case("welch", "rough",
          "5*x12/(1 + x1) + 5*(x4 - x20)^2 + x5 + 40*x19^3 - 5*x19 + 0.05*x2 + 0.08*x3 - 0.03*x6 + 0.03*x7 - 0.09*x9"
          " - 0.01*x10 - 0.07*x11 + 0.25*x13^2 - 0.04*x14 + 0.06*x15 - 0.01*x17 - 0.03*x18", _cube(20, -0.5, 0.5)),
    _case("rosenbrock20", "rough", " + ".join(f"100*(x{i + 1} - x{i}^2)^2 + (x{i} - 1)^2" for i in range(1, 20)),
          _cube(20, -2.048, 2.048), held_out=True),
    _case("saturation_pressure", "decades",  # of water: Wagner and Pruss
          f"22.064e6*exp(647.096/T*(-7.85951783*{_COLDNESS} + 1.84408259*{_COLDNESS}^1.5 - 11.7866497*{_COLDNESS}^3"
          f" + 22.6807411*{_COLDNESS}^3.5 - 15.9618719*{_COLDNESS}^4 + 1.80122502*{_COLDNESS}^7.5))",
          {"T": (273.16, 647.096)}),
    _case("arrhenius", "decades", "1e13*c^1.5*exp(-Ea/(8.314*T))",
          {"T": (300, 1200), "Ea": (4e4, 1.1e5), "c": (0.1, 2)}),
    _case("planck", "decades", "1.191e-16/w^5/expm1(0.014388/(w*T))", {"w": (5e-7, 2e-5), "T": (600, 6000)},
          held_out=True),
]
# fmt: on
