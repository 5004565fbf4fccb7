"""A target that wraps an ODE solve.

surro serve --targets examples/pendulum.py
surro train pendulum --tolerance 1e-4
"""

import math

from scipy.integrate import solve_ivp

import surro

GRAVITY = 9.81


@surro.target(
    inputs={"length": (0.2, 2.0), "release_angle": (0.1, 2.0), "damping": (0.0, 0.5)},
    outputs=["swing_time", "far_angle"],
    timeout=10,
)
def pendulum(length: float, release_angle: float, damping: float) -> tuple[float, float]:
    """How long a damped pendulum takes to swing across, in seconds, and how far it gets, in radians."""

    def motion(time, state):
        angle, speed = state
        return speed, -damping * speed - GRAVITY / length * math.sin(angle)

    def turns(time, state):
        return state[1]

    turns.terminal, turns.direction = True, 1
    swing = solve_ivp(motion, (0, 60), (release_angle, 0), "DOP853", events=turns, rtol=1e-10, atol=1e-12)
    return swing.t[-1], -swing.y[0, -1]
