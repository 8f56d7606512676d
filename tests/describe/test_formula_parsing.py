import re

import formulaic
import pytest

from mismeasure.describe.formula import parse_formula, term_name
from mismeasure.errors import ModelError


@pytest.mark.parametrize(
    "text",
    [
        *("y ~ 1", "y ~ 0 + a", "y ~ a - 1", "y ~ -1 + a", "y~a+0", "y ~ a:b + c", "y ~ a*b - a", "y ~ a/b"),
        *("y ~ (a + b + c)**2", "y ~ (a + b)^2", "log(y) ~ np.log(a - 2.3) + {b**2}", "`my y` ~ `2020` + I(`a b`/2)"),
        "y ~ I((a > 0) | (b > 0)) + C(g, contr.treatment('x|y'))",
    ],
)
def test_terms_are_formulaics(text):
    ours, theirs = parse_formula(text), formulaic.Formula(text)
    assert ours.responses[0].name == str(theirs.lhs)
    assert [term_name(term) if term else "1" for term in ours.right_side.terms] == list(map(str, theirs.rhs))


@pytest.mark.parametrize(
    ("factor", "columns"),
    [
        ("np.log(a / b)", ("a", "b")),
        ("I(exp**2)", ("exp",)),
        ("center(`a b`)", ("a b",)),
        ("Q('a.b')", ("a.b",)),
        ("I(`a b` + a_b)", ("a b", "a_b")),
        ("C(g, Sum)", ("g",)),
        ("I(a.astype(float) - a.mean())", ("a",)),
    ],
)
def test_columns_of_a_factor(factor, columns):
    assert parse_formula(f"y ~ {factor}").right_side.factors[0].columns == columns


def test_a_long_sum_parses():
    assert len(parse_formula("y ~ " + " + ".join(f"v{i}" for i in range(1100))).right_side.terms) == 1101


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ x**2", "Write I(x**2)"),
        ("y ~ x + (x)^3", "Write I(x**3)"),
        ("y ~ x**0.5", "Write I(x**0.5)"),
        ("y ~ I(x^2)", "Write I(x ** 2)"),
        ("y ~ x*x", "write I(x**2)"),
        ("y ~ (a + b)**c", "must be 1, 2, 3"),
        ("y ~ x - 2.3", "2.3 is not a term"),
        ("y ~ x + 1e3", "1e3 is not a term"),
        ("y ~ 2:x", "2 is not a term"),
        ("y ~ 1/x", "I(1 / x)"),
        ("y ~ z:(x - 1)", "1 is not a term"),
        ("y ~ x - z", "To subtract, write I(... - z)"),
        ("y - z ~ x", "To subtract"),
        ("y ~ x + (1 | g)", "no random effects"),
        ("y ~ x | g", "| is not supported"),
        ("y ~ .", "Name the terms"),
        ("y ~ factor(g)", "Write C(...)"),
        ("y ~ lgo(x)", "Did you mean 'log'"),
        ("y1 / y2 ~ x", "y1:y2 cannot be the response"),
        ("x + z", "needs a response"),
        ("~ x", "needs a response"),
        ("", "needs a response"),
        ("y ~ 0", "no coefficient"),
        ("y ~ Intercept", "Rename"),
        ("y ~ z:offset(t)", "a term of its own"),
        ("y ~ log(offset(t))", "a term of its own"),
        ("y ~ my column", "backticks"),
        ("y ~ log(a b)", "backticks"),
        ("y ~ log(``)", "empty name"),
        ("y ~ x +", "Cannot read"),
        ("y ~ x ~ z", "Cannot read"),
        ("y ~ (x", "Cannot read"),
        ("y ~ (a + b + c)**40", "more than 20,000 products"),
        ("y ~ " + "(" * 31 + "x" + ")" * 31, "more than 30 deep"),
    ],
)
def test_misleading_formulas_are_refused(text, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        parse_formula(text)
