"""The fused float64 evaluator: one function for every network, compiled for this processor once in each process.

It is written for LLVM directly, which takes a moment and so needs no cache on disk. `program` lays a network out as
data, `interpreter` is the function that reads it, `elementary` has its tanh, sin and exp, and `assembler` is the
small language in which those two are written.
"""
