"""Writes a counter tree as Verilog that takes `x` and `w` and gives `total`.

Equal counters share their statements, one counter in each bit of a vector. So the text, and the
work of a simulator, grow with the tree's depth and hardly with its width.
"""

from hwflow.hardware.lut_layer.tree import Counters, Level, Tree


def tree_lines(tree: Tree, simd: int, input_bits: int, weight_bits: int) -> list[str]:
    """`x` and `w` are bit planes: the lanes' lowest bits, then their next bits."""
    lines = []
    for column in range(input_bits):
        x, low, high = f"x[{column * simd} +: {simd}]", f"w[0 +: {simd}]", f"w[{simd} +: {simd}]"
        product = f"~({x} ^ {low})" if weight_bits == 1 else f"{low} & ({x} ^ {high})"
        lines.append(f"wire [{simd - 1}:0] {_column(0, column)} = {product};")
    heights = (simd,) * input_bits + (0,) * (tree.bits - input_bits)
    for depth, level in enumerate(tree.levels):
        lines += ["", *_level_lines(level, depth, heights)]
        heights = level.heights
    first, second = (_row(len(tree.levels), heights, row) for row in range(2))
    total = f"[{tree.bits - 1}:0] total"
    if not tree.has_adder:
        return [*lines, "", f"wire {total} = {first};"]
    return [*lines, "", f"reg {total};", f"always @(posedge clk) total <= {first} + {second};"]


def _column(depth: int, column: int) -> str:
    return f"level{depth}_column{column}"


def _row(depth: int, heights: tuple[int, ...], row: int) -> str:
    return _concatenate(
        [
            f"{_column(depth, column)}[{row}]" if row < height else "1'b0"
            for column, height in enumerate(heights)
        ]
    )


def _concatenate(lowest_first: list[str]) -> str:
    return "{" + ", ".join(reversed(lowest_first)) + "}"


def _level_lines(level: Level, depth: int, heights: tuple[int, ...]) -> list[str]:
    taken = [0] * len(heights)

    def take(column: int, bits: int) -> str:
        taken[column] += bits
        return f"{_column(depth, column)}[{taken[column] - bits} +: {bits}]"

    lines = []
    arriving: dict[int, list[str]] = {}
    for index, counters in enumerate(level.counters):
        ones = [take(counters.column, counters.copies) for _ in range(counters.ones)]
        twos = [take(counters.column + 1, counters.copies) for _ in range(counters.twos)]
        wires, outputs = _count(f"count{depth}_{index}", counters, ones, twos)
        lines += wires
        for column, output in enumerate(outputs, counters.column):
            arriving.setdefault(column, []).append(output)
    for column, height in enumerate(level.heights):
        if not height:
            continue
        left = heights[column] - taken[column]
        bits = _concatenate(arriving.get(column, []) + ([take(column, left)] if left else []))
        name = _column(depth + 1, column)
        if level.registered:
            lines += [f"reg [{height - 1}:0] {name};", f"always @(posedge clk) {name} <= {bits};"]
        else:
            lines += [
                f'(* keep = "true" *) wire [{height - 1}:0] {name};',
                f"assign {name} = {bits};",
            ]
    return lines


def _count(
    name: str, counters: Counters, ones: list[str], twos: list[str]
) -> tuple[list[str], list[str]]:
    """Full and half adders that count the bits: their wires, and the count's bits."""
    wires: list[str] = []

    def wire(value: str) -> str:
        signal = f"{name}_{len(wires)}"
        wires.append(f"wire [{counters.copies - 1}:0] {signal} = {value};")
        return signal

    outputs = []
    bits, carries = ones, twos
    while bits:
        while len(bits) > 1:
            a, b, *c = bits[:3]
            carries.append(wire(f"{a} & {b} | {c[0]} & ({a} ^ {b})" if c else f"{a} & {b}"))
            bits = [*bits[3:], wire(" ^ ".join(bits[:3]))]
        outputs.append(bits[0])
        bits, carries = carries, []
    return wires, outputs
