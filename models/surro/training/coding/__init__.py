"""How inputs and outputs are scaled, and how outputs are grouped into networks."""
