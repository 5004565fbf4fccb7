"""The program that fin.py wraps: it reads `fin.in` and writes `fin.out`, and knows nothing of Surro.

It solves for the steady temperature along an aluminium fin with an insulated tip, by finite differences.
"""

from pathlib import Path

CONDUCTIVITY = 200.0  # W/(m K)
BASE_EXCESS = 60.0  # K above the air
CELLS = 400

length, thickness, convection = map(float, Path("fin.in").read_text().split())
step = length / CELLS
loss = 2 * convection * step**2 / (CONDUCTIVITY * thickness)

# The equations are linear: march from the tip with a temperature of 1, and scale to the base's afterwards.
temperatures = [1.0, 1 + loss / 2]
for _ in range(CELLS - 1):
    temperatures.append((2 + loss) * temperatures[-1] - temperatures[-2])
area = step * (sum(temperatures) - (temperatures[0] + temperatures[-1]) / 2)
Path("fin.out").write_text(repr(2 * convection * area * BASE_EXCESS / temperatures[-1]))
