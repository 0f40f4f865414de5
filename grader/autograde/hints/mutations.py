"""Mutation rules for common mistakes. Each takes a syntax node, and yields code that may have been meant instead."""

import ast
from collections.abc import Callable, Iterator

_OPERATORS: dict[type[ast.AST], list[str]] = {
    ast.Add: ["-", "*"],
    ast.Sub: ["+"],
    ast.Mult: ["@", "/", "**"],
    ast.Div: ["*"],
    ast.FloorDiv: ["/"],
    ast.MatMult: ["*"],
    ast.BitXor: ["**"],
    ast.Pow: ["*"],
    ast.Lt: [">", "<="],
    ast.LtE: [">", "<"],
    ast.Gt: ["<", ">="],
    ast.GtE: ["<", ">"],
    ast.Eq: ["!="],
    ast.NotEq: ["=="],
}
_ORDER_MATTERS: dict[type[ast.AST], str] = {ast.Sub: "-", ast.Div: "/", ast.MatMult: "@"}
_FUNCTIONS = {
    "sum": ["mean", "prod"],
    "mean": ["sum"],
    "prod": ["sum"],
    "std": ["var"],
    "var": ["std"],
    "min": ["max", "minimum"],
    "max": ["min", "maximum"],
    "minimum": ["maximum"],
    "maximum": ["minimum"],
    "argmin": ["argmax"],
    "argmax": ["argmin"],
    "ones": ["zeros"],
    "zeros": ["ones"],
    "dot": ["outer"],
    "outer": ["dot"],
    "flipud": ["fliplr"],
    "hstack": ["vstack"],
    "vstack": ["hstack"],
}
_TAKE_AN_AXIS = {"sum", "mean", "var", "std", "prod", "min", "max", "norm", "delete", "concatenate", "append", "flip"}
_ATOMS = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.Constant)

# Gives the source code of a node.
Text = Callable[[ast.AST], str]
# The function's parameters and variables, each with its number of dimensions where that is known.
Names = dict[str, int | None]


def _exchanges(node: ast.AST, text: Text, names: Names) -> Iterator[str]:
    """Another operator, a dropped or swapped operand, or 0 for 1."""

    def operand(part: ast.AST) -> str:
        return text(part) if isinstance(part, _ATOMS) else f"({text(part)})"

    match node:
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            yield from (f"{operand(left)} {sign} {operand(right)}" for sign in _OPERATORS.get(type(operator), []))
            if isinstance(node, ast.BinOp):
                yield from [operand(left)] if isinstance(operator, ast.Pow) else [operand(left), operand(right)]
            if sign := _ORDER_MATTERS.get(type(operator)):
                yield f"{operand(right)} {sign} {operand(left)}"
        case ast.UnaryOp(ast.USub(), inner) | ast.Attribute(inner, "T") | ast.Subscript(inner, _, ast.Load()):
            yield operand(inner)
        case ast.Constant(0 | 1 as number) if type(number) is int:
            yield str(1 - number)
    match node:
        case ast.BinOp(matrix, ast.Pow(), ast.UnaryOp(ast.USub())) | ast.BinOp(ast.Constant(1), ast.Div(), matrix):
            yield f"np.linalg.inv({text(matrix)})"


def _regroupings(node: ast.AST, text: Text, names: Names) -> Iterator[str]:
    """Each way to move one pair of brackets."""

    def moved(tree: ast.expr) -> str:
        return f"({ast.unparse(tree)})"

    def on(call: ast.Call, first: ast.expr) -> ast.Call:
        return ast.Call(call.func, [first, *call.args[1:]], call.keywords)

    match node:
        case ast.BinOp(ast.BinOp(a, first, b), second, c):
            yield moved(ast.BinOp(a, first, ast.BinOp(b, second, c)))
        case ast.BinOp(ast.Call(args=[a, *_]) as call, operator, b):
            yield moved(on(call, ast.BinOp(a, operator, b)))
        case ast.Call(args=[ast.BinOp(a, operator, b), *_]):
            yield moved(ast.BinOp(on(node, a), operator, b))
        case ast.Call(args=[ast.Call(args=[a, *_]) as inner, *_]):
            yield moved(on(inner, on(node, a)))
    match node:
        case ast.BinOp(a, first, ast.BinOp(b, second, c)):
            yield moved(ast.BinOp(ast.BinOp(a, first, b), second, c))


def _in_calls(node: ast.AST, text: Text, names: Names) -> Iterator[str]:
    """A similar function, an added `axis=`, swapped or dropped arguments, or no call at all."""
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name | ast.Attribute):
        return
    name = node.func.id if isinstance(node.func, ast.Name) else node.func.attr
    owner = text(node.func).removesuffix(name) or "np."
    arguments = [*map(text, node.args), *map(text, node.keywords)]

    def call(parts: list[str], function: str = text(node.func)) -> str:
        return f"{function}({', '.join(parts)})"

    yield from (call(arguments, owner + other) for other in _FUNCTIONS.get(name, []))
    if name in _TAKE_AN_AXIS and not node.keywords:
        yield from (call([*arguments, f"axis={axis}"]) for axis in (0, 1))
    for k in range(len(node.args) - 1):
        yield call([*arguments[:k], arguments[k + 1], arguments[k], *arguments[k + 2 :]])
    yield from (call(arguments[:k] + arguments[k + 1 :]) for k in range(len(node.args), len(arguments)))
    match name, node.args:
        case "len", [array]:
            yield f"{text(array)}.shape[1]"
        case "norm", [_]:
            yield call([*arguments, "ord=1"])
        case "lstsq", _:
            yield f"{text(node)}[0]"
        case "ones" | "zeros", [ast.Tuple([rows, _])]:
            yield from (f"{owner}eye({text(rows)})", call([text(rows)]))
        case "ones", [size]:
            yield f"{owner}eye({text(size)})"
        case "sqrt" | "abs" | "int" | "round" | "log" | "exp" | "square" | "sum" | "inv" | "sign", [inner, *_]:
            yield text(inner) if isinstance(inner, _ATOMS) else f"({text(inner)})"


def _in_statements(node: ast.AST, text: Text, names: Names) -> Iterator[str]:
    """`=` for `+=` and the like, a result that was not assigned, or a `return` moved out of its loop."""
    match node:
        case ast.Assign([ast.Name(name)], value):
            yield from (f"{name} {sign}= {text(value)}" for sign in "+*")
        case ast.AugAssign(target, _, value):
            yield from (f"{text(target)} {sign} {text(value)}" for sign in ("=", "+=", "-=", "*="))
        case ast.Expr(ast.Call(args=[ast.Name(name), *_])) if name in names:
            yield f"{name} = {text(node)}"
        case ast.For(body=[*_, ast.Return() as last]):
            yield f"{text(node).removesuffix(text(last)).rstrip()}\n{' ' * node.col_offset}{text(last)}"


def _additions(node: ast.AST, text: Text, names: Names) -> Iterator[str]:
    """Another variable, or an added transpose, power, factor or offset."""
    match node:
        case ast.Name(name, ast.Load()) if name in names:
            yield from (other for other in names if other != name)
            forms = ["{}.T", "np.linalg.inv({})"] if names[name] not in (0, 1) else []
            forms += ["{} ** 2", "{} - 1", "{} + 1", "np.abs({})", "np.sqrt({})", "2 * {}"]
            yield from (form.format(name) for form in forms)
        case ast.Call() | ast.BinOp():
            term = text(node) if isinstance(node, ast.Call) else f"({text(node)})"
            yield from (f"({term} ** 2)", f"({term} - 1)", f"({term} / 2)", f"(2 * {term})", f"np.abs({text(node)})")
            yield from (f"({term} {sign} {name})" for name in names if names[name] != 2 for sign in "*/")


# In the order in which they are tried: removing or exchanging something comes before adding something.
RULES = _exchanges, _regroupings, _in_calls, _in_statements, _additions
