"""Reading a formula over the sample table, such as `"batch + sex"`, into columns of numbers."""

import ast
import re
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirzoo.data.samples.columns import require_table, sample_column
from mirzoo.errors import InputError, examples

_FUNCTIONS = ("C", "I", "log", "log2", "log10", "exp", "center", "scale", "poly", "bs", "np.log", "np.log2", "np.sqrt")
_ARITHMETIC = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.List, ast.keyword),
    *(ast.BinOp, ast.operator, ast.UnaryOp, ast.unaryop, ast.Compare, ast.cmpop),
)
_LABEL_WORDS = re.compile(
    r"patient|subject|donor|individual|participant|animal|mouse|litter|pair|block|batch|plate|lane|chip|slide"
    r"|cohort|cent(er|re)|replicate|(?<![a-z])(id|run|site|rep)(?![a-z])",
    re.IGNORECASE,
)


class Design(NamedTuple):
    columns: np.ndarray  # sample × column, without the intercept
    terms: list[str]  # of each column
    groups: list[pd.Series]  # the terms that are groups


def expand(table: pd.DataFrame | None, formula: str) -> Design:
    """Text columns are groups and number columns are slopes, except that whole numbers in a column named like a label
    (`patient`, `batch`, `plate`, ...) are groups. `C(column)` forces groups and `I(column)` a slope.
    """
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    table = require_table(table, f"The covariates {formula!r} need", "one column a covariate")
    try:
        parsed = Formula(_quote_names(formula.strip().removeprefix("~"), table.columns) + " + 1")
        if not isinstance(parsed, SimpleFormula):
            raise InputError(f"The covariates {formula!r} have more than one part. List the columns only: 'a + b'.")
        factors = [factor for term in parsed for factor in term.factors]
        bare = {factor.expr for factor in factors if factor.eval_method.value == "lookup"}
        expressions = [factor.expr for factor in factors if factor.eval_method.value == "python"]
        _refuse_other_code(expressions, formula)
        code = " ".join(expressions)
        inner = {quoted or plain for quoted, plain in re.findall(r"`([^`]*)`|(\w+)\b(?![(.=])", code)}
        inner = {word for word in inner if word.casefold() in map(str.casefold, table)}
        used = _covariate_columns(table, sorted(bare | inner), bare)
        with np.errstate(all="ignore"):
            matrix = parsed.get_model_matrix(used, context={}, na_action="ignore")
    except (FormulaicError, SyntaxError) as error:
        raise InputError(
            f"Cannot use the covariates {formula!r}: {str(error).splitlines()[0]}\n"
            f"Join column names with '+'. The columns are {examples(table.columns, 20)}."
        ) from error

    spec = matrix.model_spec
    terms = [str(term) for term, indices in spec.term_indices.items() for _ in indices]
    kept = [index for index, term in enumerate(terms) if term != "1"]
    columns = np.asarray(matrix, float)[:, kept]
    if not np.isfinite(columns).all():
        raise InputError(f"The covariates {formula!r} are not finite in every sample. Check for a log of 0.")
    groups = [
        used[name].rename(str(factor))
        for factor in spec.factor_contrasts
        for name in used
        if name == factor.expr or re.match(rf"C\(`?{re.escape(name)}`?[,)]", factor.expr)
    ]
    return Design(columns, [terms[index] for index in kept], groups)


def _refuse_other_code(expressions: list[str], formula: str) -> None:
    """formulaic evaluates terms as Python. Allow arithmetic and its own transforms, so that a formula runs nothing."""
    for expression in expressions:
        for node in ast.walk(ast.parse(re.sub(r"`[^`]*`", "column", expression).strip(), mode="eval")):
            function = node.func if isinstance(node, ast.Call) else node
            if isinstance(node, ast.Call | ast.Attribute) and ast.unparse(function) in _FUNCTIONS:
                continue
            if not isinstance(node, _ARITHMETIC):
                raise InputError(
                    f"The covariates {formula!r} use {ast.unparse(function)!r}. A formula may hold column names, "
                    f"arithmetic and: {', '.join(_FUNCTIONS)}. Put anything else into the sample table as a column."
                )


def _quote_names(formula: str, columns: pd.Index) -> str:
    """Put backticks round column names such as `cell type`, so that users need not."""
    awkward = sorted((name for name in columns if name and not name.isidentifier()), key=len, reverse=True)
    pattern = "|".join(["`[^`]*`", *(rf"(?<!\w){re.escape(name)}(?!\w)" for name in awkward)])
    return re.sub(pattern, lambda match: f"`{match[0].strip('`')}`", formula)


def _covariate_columns(table: pd.DataFrame, names: list[str], bare: set[str]) -> pd.DataFrame:
    used = pd.DataFrame(index=table.index)
    for name in names:
        used[name] = column = sample_column(table, name, "covariate", complete=True)
        if column.nunique() == 1:
            raise InputError(f"The covariate {name!r} is the same in every sample. Leave it out of the formula.")
        if not pd.api.types.is_numeric_dtype(column):
            used[name] = pd.Categorical(column.astype(str))
        elif name in bare and column.nunique() > 2 and (column % 1 == 0).all():
            if _LABEL_WORDS.search(name) and column.duplicated(keep=False).mean() > 0.5:
                used[name] = pd.Categorical(column)
            elif _LABEL_WORDS.search(name) or column.duplicated(keep=False).mean() > 0.75:
                _announce_slope(name, tuple(column))
    return used


@cache  # once, not in each of an analysis's many controls
def _announce_slope(name: str, values: tuple[float, ...]) -> None:
    warnings.warn(
        f"The covariate {name!r} holds whole numbers ({min(values):g} to {max(values):g}) and is used as one slope. "
        f"Write C({name}) if they label groups, or I({name}) to confirm the slope.",
        stacklevel=1,
    )
