"""A formula as a function in NumPy, JAX, PyTorch or C that gives the values of `predict`."""

from __future__ import annotations

import keyword
import re
import textwrap
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy

from symgp.inputs.validation import listed
from symgp.methods.record import Run
from symgp.report.arithmetic import CodeWriter
from symgp.report.dialects import DIALECTS, Dialect
from symgp.report.substitution import substituted

_LINE = 88
_C_WORDS = """alignas alignof and asm auto bitand bitor bool break case catch char class compl
concept const constexpr continue default delete do double else enum errno explicit export extern
false float for friend goto i386 if inline int isnan linux long math_errhandling mutable namespace
new noexcept not nullptr operator or private protected public register requires restrict return
short signed sizeof static static_assert struct switch template this thread_local throw true try
typedef typeid typename typeof union unix unsigned using virtual void volatile while xor complex
stdin stdout stderr I log pow"""


def export(run: Run, to: str = "numpy", index: int | None = None, name: str = "formula") -> str:
    """The source of a function that takes every column, in order. See `source`."""
    declared = run.settings.positive, run.settings.integer, run.constants
    remarks = [str(replace(scale, column=ascii(scale.column))) for scale in run.times]
    if run.result.form is not None:
        remarks.append("Unlike the model's predictions, it takes no limit at 0/0 or the like.")
    return source(run.formula(index), run.inputs, to, name, run.target, *declared, remarks)


def source(
    expr: sympy.Expr,
    names: Sequence[str],
    to: str = "numpy",
    name: str = "formula",
    target: str = "y",
    positive: Collection[str] = (),
    integer: Collection[str] = (),
    constants: Mapping[str, float] | None = None,
    remarks: Sequence[str] = (),
) -> str:
    """A whole file that defines the function `name`, in doubles, and NaN outside the domain.

    The function takes the columns in `names`, and defines the named `constants` itself.

    >>> x, rate = sympy.symbols(["x", "rate_%"])
    >>> print(source(0.1 * sympy.sin(x) ** 2 * rate, ["x", "rate_%"], "c"))
    #include <math.h>
    <BLANKLINE>
    // Gives 'y', or NaN where the formula is not defined. Written by symgp.
    // rate stands for 'rate_%'.
    double formula(double x, double rate) {
        return 0.1 * rate * pow(sin(x), 2);
    }
    <BLANKLINE>
    """
    if to not in DIALECTS:
        raise ValueError(f"cannot export to {to!r}; choose from {', '.join(DIALECTS)}")
    dialect = DIALECTS[to]
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) or _is_reserved(name, dialect):
        raise ValueError(f"{name!r} cannot be the name of a function there; choose another")
    prefix = f"{name}_" if dialect.is_c else "_"
    fixed = {k: v for k, v in (constants or {}).items() if sympy.Symbol(k) in expr.free_symbols}
    identifiers = _identifiers([*names, *fixed], dialect, prefix)
    writer = CodeWriter(dialect, identifiers, prefix)
    used = [column for column in names if sympy.Symbol(column) in expr.free_symbols]
    terms = writer.terms(expr)
    declared = [s > 0 for s in _symbols(used, positive)]
    declared += [sympy.Eq(sympy.floor(s), s) for s in _symbols(used, integer)]
    if declared:
        terms = [writer.choice(writer.condition(sympy.And(*declared)), " ".join(terms), writer.nan)]
    # As ASCII in quotes, so that no name can end its comment.
    comments = [
        f"Gives {target!a}, or NaN where the formula is not defined. Written by symgp.",
        *(f"{alias} stands for {old!a}." for old, alias in identifiers.items() if alias != old),
        *remarks,
    ]
    if to == "jax":
        comments.append('For doubles, call jax.config.update("jax_enable_x64", True) first.')
    steps = {identifiers[k]: dialect.argument.format(repr(float(v))) for k, v in fixed.items()}
    parameters = [identifiers[column] for column in names]
    function = _ExportedFunction(
        name, parameters, steps | writer.steps, terms, comments, writer.helpers
    )
    if dialect.is_c:
        return _in_c(function, [identifiers[column] for column in names if column not in used])
    return _in_python(function, dialect, is_constant=not used)


def _symbols(used: Sequence[str], among: Collection[str]) -> list[sympy.Symbol]:
    return [sympy.Symbol(name) for name in used if name in among]


def _is_reserved(word: str, dialect: Dialect) -> bool:
    if not dialect.is_c:
        return keyword.iskeyword(word) or word in dialect.imports
    may_be_macro = re.fullmatch("[A-Z][A-Z0-9_]+[A-Z0-9]|M_.*[^_]", word) is not None
    return may_be_macro or word in _C_WORDS.split() or word in dialect.functions.values()


def _identifiers(names: Sequence[str], dialect: Dialect, prefix: str) -> dict[str, str]:
    """A distinct identifier for each column, which is its own name if that will do."""
    identifiers: dict[str, str] = {}
    taken = {prefix + helper.lower() for helper in dialect.helpers}
    columns, step = set(names), re.compile(f"{prefix}[0-9]+")
    for position, name in enumerate(names):
        words = re.findall("[A-Za-z0-9]+", "".join(map(_in_ascii, name)))
        alias = "_".join(words) or str(position)
        alias = alias if alias.isidentifier() and not step.fullmatch(alias) else f"x{alias}"
        while _is_reserved(alias, dialect) or alias in taken or alias in columns - {name}:
            alias += "_"
        taken.add(alias)
        identifiers[name] = alias
    return identifiers


def _in_ascii(character: str) -> str:
    """The character without its accent, or its name if it is Greek."""
    letter = unicodedata.normalize("NFKD", character)[0]
    if greek := re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(letter, "")):
        word = greek[2].lower().replace("lamda", "lambda")
        return word.title() if greek[1] == "CAPITAL" else word
    return letter


@dataclass(frozen=True)
class _ExportedFunction:
    """The pieces of a function's source, before they are laid out in a language.

    `steps` are its local variables, and `terms` add up to its result.
    """

    name: str
    parameters: list[str]
    steps: dict[str, str]
    terms: list[str]
    comments: list[str]
    helpers: dict[str, tuple[str, str]]

    @property
    def value(self) -> str:
        """The expression that is returned, with a line for each term of a long sum."""
        line = " ".join(self.terms)
        if len(line) <= _LINE or len(self.terms) == 1:
            return line
        return "(\n" + textwrap.indent("\n".join(self.terms), " " * 8) + "\n    )"


def _in_c(function: _ExportedFunction, unused: list[str]) -> str:
    def head(name: str, parameters: Sequence[str]) -> str:
        return f"double {name}({', '.join(f'double {p}' for p in parameters)}) {{"

    helpers = [
        f"static {head(name, parameters.split(', '))}\n    return {body};\n}}\n"
        for name, (parameters, body) in function.helpers.items()
    ]
    lines = [
        *("#include <math.h>\n", *helpers),
        *(f"// {comment}" for comment in function.comments),
        head(function.name, function.parameters),
        *(f"    (void){parameter};" for parameter in unused),
        *(f"    const double {step} = {value};" for step, value in function.steps.items()),
        f"    return {function.value};\n}}\n",
    ]
    return "\n".join(lines)


def _in_python(function: _ExportedFunction, dialect: Dialect, is_constant: bool) -> str:
    module, parameters = dialect.module, ", ".join(function.parameters)
    value = function.value
    if is_constant:
        value = f"{module}.zeros_like({function.parameters[0]}) + {value}"
    inputs = [f"    {p} = {dialect.argument.format(p)}" for p in function.parameters]
    if len(inputs) > 1:
        broadcast = "broadcast_tensors" if module == "torch" else "broadcast_arrays"
        inputs.append(f"    {parameters} = {module}.{broadcast}({parameters})")
    inputs += [f"    {step} = {text}" for step, text in function.steps.items()]
    main = [
        *(f"# {comment}" for comment in function.comments),
        *(['@np.errstate(all="ignore")'] if module == "np" else []),
        f"def {function.name}({parameters}):",
        *inputs,
        f"    return {value}\n",
    ]
    helpers = [f"def {n}({p}):\n    return {body}" for n, (p, body) in function.helpers.items()]
    code = " ".join([*helpers, *inputs, value])
    imports = [
        line for key, line in dialect.imports.items() if re.search(rf"(?<![\w.]){key}\.", code)
    ]
    return "\n\n\n".join(["\n".join(imports), *helpers, "\n".join(main)])


@dataclass(frozen=True)
class NumpyFunction:
    """The NumPy export, ready to call with the columns in order or by their names.

    >>> f = NumpyFunction.of(1 / sympy.Symbol("flow rate"), ["flow rate"])
    >>> f([0, 4]), f(**{"flow rate": 2})
    (array([ nan, 0.25]), np.float64(0.5))
    """

    names: tuple[str, ...]
    _source: str

    @classmethod
    def of(
        cls,
        expr: sympy.Expr,
        names: Sequence[str],
        positive: Collection[str] = (),
        integer: Collection[str] = (),
        constants: Mapping[str, float] | None = None,
    ) -> NumpyFunction:
        # This source is executed, so it holds none of the user's text.
        constants = constants or {}
        plain = {name: f"x{position}" for position, name in enumerate([*names, *constants])}
        renamed = substituted(expr, {sympy.Symbol(a): sympy.Symbol(b) for a, b in plain.items()})
        positive, integer = ([plain[name] for name in group] for group in (positive, integer))
        fixed = {plain[name]: value for name, value in constants.items()}
        inputs = [plain[name] for name in names]
        code = source(renamed, inputs, positive=positive, integer=integer, constants=fixed)
        return cls(tuple(names), code)

    def __call__(self, /, *columns: Any, **named: Any) -> Any:
        rest = self.names[len(columns) :]
        if len(columns) > len(self.names) or named.keys() != set(rest):
            raise TypeError(f"give each of the columns {listed(self.names)} once")
        return _compiled(self._source)(*columns, *(named[name] for name in rest))

    def __repr__(self) -> str:
        return f"<NumPy function of {listed(self.names)}>"


@lru_cache(maxsize=256)
def _compiled(code: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {}
    exec(code, namespace)
    return namespace["formula"]
