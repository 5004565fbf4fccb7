"""Just enough of a language over LLVM to write loops of vector arithmetic, and to turn them into machine code."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir

from surro.model.expression import Term

FLOAT, INTEGER, POINTER = ir.DoubleType(), ir.IntType(64), ir.PointerType()

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div"}


@dataclass(frozen=True)
class Processor:
    name: str
    features: str

    @classmethod
    def host(cls) -> "Processor":
        return cls(binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())

    @property
    def lanes(self) -> int:
        """The rows in a vector: as many as leave registers for a group of running sums."""
        return 8 if "+avx512f" in self.features.split(",") else 4


class Assembler:
    """Builds one function that returns an integer. Its values are `Term`s: integers, floats or vectors of floats."""

    def __init__(self, *parameters: ir.Type) -> None:
        self.function = ir.Function(ir.Module(), ir.FunctionType(INTEGER, parameters), "run")
        self.ir = ir.IRBuilder(self.function.append_basic_block())

    def term(self, value: ir.Value) -> Term:
        return Term(value, self.arithmetic)

    def arithmetic(self, operation: str, *operands: Any) -> ir.Value:
        """An `Emit`. A product may fuse with a sum; nothing is reordered, and NaN and infinity behave as usual."""
        values = _typed(*operands)
        if values[0].type == INTEGER:
            return getattr(self.ir, _ARITHMETIC[operation])(*values)
        return getattr(self.ir, f"f{_ARITHMETIC[operation]}")(*values, flags=["contract"])

    def call(self, name: str, returns: ir.Type, *arguments: ir.Value) -> ir.Value:
        module, signature = self.function.module, ir.FunctionType(returns, [value.type for value in arguments])
        return self.ir.call(module.globals.get(name) or ir.Function(module, signature, name), arguments)

    def intrinsic(self, name: str, vector: Term) -> Term:
        kind = vector.value.type
        return self.term(self.call(f"llvm.{name}.v{kind.count}f64", kind, vector.value))

    def compare(self, left: Term, relation: str, right: Term | float) -> ir.Value:
        """False where either side is NaN."""
        values = _typed(left, right)
        return (self.ir.icmp_signed if values[0].type == INTEGER else self.ir.fcmp_ordered)(relation, *values)

    def where(self, condition: ir.Value, then: Term | float, otherwise: Term | float) -> Term:
        return self.term(self.ir.select(condition, *_typed(then, otherwise)))

    def all(self, conditions: ir.Value) -> ir.Value:
        bits = ir.IntType(conditions.type.count)
        return self.ir.icmp_signed("==", self.ir.bitcast(conditions, bits), bits(-1))

    def vector(self, scalars: list[Term]) -> Term:
        vector = ir.VectorType(FLOAT, len(scalars))(None)
        for lane, scalar in enumerate(scalars):
            vector = self.ir.insert_element(vector, scalar.value, INTEGER(lane))
        return self.term(vector)

    def splat(self, scalar: Term, lanes: int) -> Term:
        first = self.vector([scalar]).value
        return self.term(self.ir.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None)))

    def lane(self, vector: Term, lane: int) -> Term:
        return self.term(self.ir.extract_element(vector.value, INTEGER(lane)))

    def variable(self, initial: Term) -> "Memory":
        """A value that changes, at index 0. It ends up in a register."""
        with self.ir.goto_entry_block():
            memory = Memory(self, self.ir.alloca(initial.value.type), initial.value.type)
        memory[0] = initial
        return memory

    @contextmanager
    def loop(self, stop: Term, step: int = 1) -> Iterator[Term]:
        """`for index in range(0, stop, step)`."""
        counter = self.variable(self.term(INTEGER(0)))
        test, body, after = (self.function.append_basic_block() for _ in range(3))
        self.ir.branch(test)
        self.ir.position_at_end(test)
        index = counter[0]
        self.ir.cbranch(self.compare(index, "<", stop), body, after)
        self.ir.position_at_end(body)
        yield index
        counter[0] = index + step
        self.ir.branch(test)
        self.ir.position_at_end(after)

    def when(self, left: Term, relation: str, right: float) -> Any:
        """A context for the body of `if left <relation> right`."""
        return self.ir.if_then(self.compare(left, relation, right))

    def compile(self, processor: Processor) -> tuple[int, object]:
        """The function's address, and the engine that must stay alive while it is in use."""
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(processor.name, processor.features, opt=1, jit=True)
        module = binding.parse_assembly(str(self.function.module))
        module.triple = binding.get_process_triple()
        module.verify()
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()  # the code is vectorised as written; only its variables need moving to registers
        passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine.get_function_address(self.function.name), engine


@dataclass(frozen=True)
class Memory:
    """An array of one type of value."""

    code: Assembler
    pointer: ir.Value
    kind: ir.Type

    def __getitem__(self, index: Term | int) -> Term:
        return self.code.term(self.code.ir.load(self.after(index).pointer, align=8, typ=self.kind))

    def __setitem__(self, index: Term | int, value: Term) -> None:
        self.code.ir.store(value.value, self.after(index).pointer, align=8)

    def of(self, kind: ir.Type) -> "Memory":
        return Memory(self.code, self.pointer, kind)

    def after(self, index: Term | int) -> "Memory":
        if not isinstance(index, Term):
            return self.after(self.code.term(INTEGER(index))) if index else self
        return Memory(self.code, self.code.ir.gep(self.pointer, [index.value], source_etype=self.kind), self.kind)


def _typed(*operands: Any) -> list[ir.Value]:
    """The operands as LLVM values, with each Python number made a constant of the others' type."""
    values = [operand.value if isinstance(operand, Term) else operand for operand in operands]
    kind = next(value.type for value in values if isinstance(value, ir.Value))
    number = int if kind == INTEGER else float
    return [value if isinstance(value, ir.Value) else kind(number(value)) for value in values]
