"""The one loop that NumPy cannot do quickly: walking rows down trees. LLVM compiles it as this module loads.

A walker is one row in one tree. Many walkers take a step each in turn, and those that reach a leaf drop out. No branch
depends on the data and no walker waits for another's memory, so the processor overlaps them. In Python:

    for each group of trees, enough to make GROUP walkers:
        active = [walker for walker in group if at[walker] >= 0]     # each starts at its tree's root
        while active:
            for walker in active:
                node = nodes[at[walker]]
                at[walker] = node.children[side(node, x[row of walker])]
            active = [walker for walker in active if at[walker] >= 0]
        for walker in group:                                         # in the trees' order, as the libraries add
            out[row of walker, columns[tree of walker]:][:width] += leaves[~at[walker]]
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

MOST_ROWS, GROUP = 4096, 512
LEFT, RIGHT, ABSENT = range(3)
NODE = np.dtype([("threshold", "<f8"), ("feature", "<i4"), ("children", "<i4", 3)])
"""A split. A child is a node's place or `~leaf`: for values up to the threshold, for those above it, and for NaN.

A split on categories has `~feature`. Its threshold's bytes hold two 32-bit numbers, `start` and `count`: the side of
code `c` is `sides[start + c]` for `0 <= c < count`, and `sides[start + count]` for any other.
"""

BYTE, INT, LONG, FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
ARGUMENTS = {
    "nodes": ir.LiteralStructType([FLOAT, INT, ir.ArrayType(INT, 3)]).as_pointer(),
    "sides": BYTE.as_pointer(),
    "leaves": FLOAT.as_pointer(),
    "roots": INT.as_pointer(),
    "columns": INT.as_pointer(),
    "trees": LONG,
    "width": LONG,
    "x_width": LONG,
    "out_width": LONG,
    "x": FLOAT.as_pointer(),
    "out": FLOAT.as_pointer(),
    "rows": LONG,
}
ZERO, ONE = LONG(0), LONG(1)


class Walk(ir.IRBuilder):
    """Writes the function. Trees without splits on categories get a shorter step."""

    def __init__(self, module: ir.Module, name: str, categories: bool) -> None:
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), ARGUMENTS.values()), name)
        super().__init__(function.append_basic_block())
        self.given, self.categories = dict(zip(ARGUMENTS, function.args, strict=True)), categories
        self.at, self.active = self.alloca(INT, MOST_ROWS), self.alloca(INT, MOST_ROWS)
        self.row_starts, self.kept = self.alloca(LONG, MOST_ROWS), self.alloca(LONG)
        trees, rows = self.given["trees"], self.given["rows"]
        group = self.add(self.udiv(LONG(GROUP - 1), rows), ONE)
        with self.loop(trees, group) as first:
            count = self.least(group, self.sub(trees, first))
            self.start(first, count)
            self.descend()
            self.add_leaves(first, count)
        self.ret_void()

    @contextmanager
    def loop(self, stop: Any, stride: Any = ONE) -> Iterator[Any]:
        """`for index in range(0, stop, stride)`, where `stop` is positive."""
        before, body, after = self.block, self.append_basic_block(), self.append_basic_block()
        self.branch(body)
        self.position_at_end(body)
        index = self.phi(LONG)
        index.add_incoming(ZERO, before)
        yield index
        following = self.add(index, stride)
        index.add_incoming(following, self.block)
        self.cbranch(self.icmp_signed("<", following, stop), body, after)
        self.position_at_end(after)

    def item(self, array: Any, *index: Any) -> Any:
        value = self.load(self.gep(array, index))
        return self.sext(value, LONG) if value.type in (BYTE, INT) else value

    def least(self, one: Any, other: Any) -> Any:
        chosen = self.select(self.icmp_unsigned("<", one, other), one, other)
        # Or LLVM would make a branch of it.
        chosen.set_metadata("unpredictable", self.module.add_metadata([]))
        return chosen

    def whole(self, value: Any) -> Any:
        """The number without its fraction. `freeze` makes that of NaN some number, where it would be undefined."""
        frozen = ir.Instruction(self.block, LONG, "freeze", [self.fptosi(value, LONG)])
        self._insert(frozen)
        return frozen

    def move(self, walker: Any, node: Any) -> None:
        """Put a walker on a node, and keep it active unless that is a leaf."""
        kept = self.load(self.kept)
        self.store(self.trunc(node, INT), self.gep(self.at, [walker]))
        self.store(self.trunc(walker, INT), self.gep(self.active, [kept]))
        self.store(self.add(kept, self.zext(self.icmp_signed(">=", node, ZERO), LONG)), self.kept)

    def start(self, first: Any, count: Any) -> None:
        self.store(ZERO, self.kept)
        with self.loop(count) as tree:
            root = self.item(self.given["roots"], self.add(first, tree))
            with self.loop(self.given["rows"]) as row:
                walker = self.add(self.mul(tree, self.given["rows"]), row)
                self.store(self.mul(row, self.given["x_width"]), self.gep(self.row_starts, [walker]))
                self.move(walker, root)

    def descend(self) -> None:
        again = self.append_basic_block()
        self.branch(again)
        self.position_at_end(again)
        walking = self.load(self.kept)
        with self.if_then(self.icmp_signed(">", walking, ZERO)):
            self.store(ZERO, self.kept)
            with self.loop(walking) as place:
                walker = self.item(self.active, place)
                node = self.item(self.at, walker)
                side = self.side(node, self.item(self.row_starts, walker))
                self.move(walker, self.item(self.given["nodes"], node, INT(2), side))
            self.branch(again)

    def side(self, node: Any, row_start: Any) -> Any:
        threshold, feature = (self.item(self.given["nodes"], node, INT(field)) for field in (0, 1))
        on_categories = self.ashr(feature, LONG(63)) if self.categories else ZERO  # All ones or all zeros.
        value = self.item(self.given["x"], self.add(row_start, self.xor(feature, on_categories)))
        side = self.zext(self.fcmp_ordered(">", value, threshold), LONG)
        if self.categories:
            table = self.and_(self.bitcast(threshold, LONG), on_categories)
            start, count = self.and_(table, LONG(2**32 - 1)), self.lshr(table, LONG(32))
            listed = self.item(self.given["sides"], self.add(start, self.least(self.whole(value), count)))
            side = self.or_(self.and_(listed, on_categories), self.and_(side, self.not_(on_categories)))
        return self.select(self.fcmp_unordered("uno", value, value), LONG(ABSENT), side)

    def add_leaves(self, first: Any, count: Any) -> None:
        given = self.given
        with self.loop(count) as tree:
            column = self.item(given["columns"], self.add(first, tree))
            with self.loop(given["width"]) as part, self.loop(given["rows"]) as row:
                leaf = self.not_(self.item(self.at, self.add(self.mul(tree, given["rows"]), row)))
                value = self.item(given["leaves"], self.add(self.mul(leaf, given["width"]), part))
                total = self.gep(given["out"], [self.add(self.mul(row, given["out_width"]), self.add(column, part))])
                self.store(self.fadd(self.load(total), value), total)


def build() -> Any:
    """The engine that owns the machine code."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = ir.Module()
    Walk(module, "numbers", categories=False)
    Walk(module, "categories", categories=True)
    machine, parsed = llvm.Target.from_default_triple().create_target_machine(), llvm.parse_assembly(str(module))
    parsed.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    engine = llvm.create_mcjit_compiler(parsed, machine)
    engine.finalize_object()
    return engine


ENGINE = build()
SIGNATURE = ctypes.CFUNCTYPE(None, *(ctypes.c_int64 if t == LONG else ctypes.c_void_p for t in ARGUMENTS.values()))
walk_numbers, walk_categories = (SIGNATURE(ENGINE.get_function_address(name)) for name in ("numbers", "categories"))
