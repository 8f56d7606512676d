import io
import re
import tracemalloc
from decimal import Decimal

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mismeasure.bind.binding import bind
from mismeasure.describe.description import Description
from mismeasure.describe.measurement import Latent, Replicates
from mismeasure.errors import DataError, ModelError

N = 24
X = {"x": Replicates("w1", "w2")}
XU = {"u": Replicates("u1", "u2"), **X}
EVERY_TYPE = Description("b ~ x + z + g + C(k) + flag", family="bernoulli", measured=X)


@pytest.fixture
def data():
    """Rows are labelled from 100, so that labels and positions differ. The floats are exact in float32."""
    rng = np.random.default_rng(1)
    columns = {name: rng.integers(1, 4000, N) / 64 for name in ("y", "z", "t", "v", "w1", "w2", "w3", "u1", "u2")}
    frame = pd.DataFrame(columns, index=range(100, 100 + N))
    return frame.assign(
        g=list("cab") * 8, h=list("pq") * 12, k=[1, 1, 2, 10] * 6, flag=rng.random(N) < 0.5, b=["no", "yes"] * 12
    )


def with_cells(data, column, cells):
    values = [cells.get(label, value) for label, value in data[column].items()]
    return data.assign(**{column: values})


def refusal(message, formula, data, missing="raise", **options):
    with pytest.raises(DataError, match=re.escape(message)) as caught:
        bind(Description(formula, **options), data, missing)
    return caught.value.column, caught.value.rows


def assert_same(ours, theirs):
    assert (ours.design.names, ours.event, ours.dropped) == (theirs.design.names, theirs.event, theirs.dropped)
    assert_array_equal(ours.responses["b"], theirs.responses["b"], strict=True)
    assert_array_equal(ours.design.exact, theirs.design.exact, strict=True)
    assert_array_equal(ours.readings["x"].values, theirs.readings["x"].values, strict=True)


def test_the_numbers_are_the_tables(data):
    data = with_cells(with_cells(data, "w1", {100: None, 101: None}), "w2", {101: None})
    bound = bind(Description("log(y) ~ x + z + offset(log(t)) + offset(v)", measured=X), data)
    assert bound.index.equals(data.index)
    assert (bound.design.names, tuple(bound.design.measured)) == (("Intercept", "x", "z"), ("x",))
    assert_array_equal(bound.design.exact, np.c_[np.ones(N), data.z])
    assert_allclose(bound.responses["log(y)"], np.log(data.y))
    assert_allclose(bound.offset, np.log(data.t) + data.v)
    assert_array_equal(bound.readings["x"].values, data[["w1", "w2"]])
    assert_allclose(bound.readings["x"].structure.exact, np.c_[np.ones(N), data.z, np.log(data.t), data.v])


@pytest.mark.parametrize(
    "terms",
    [
        *("1", "0 + g + z", "g*h", "g:h", "g:z", "flag*z", "C(k)", "C(g, Sum)", "C(g, contr.treatment('b'))"),
        *("C(g, levels=['c', 'a', 'b'])", "poly(z, 2)", "bs(z, df=4)", "center(z):scale(t)", "I(g == 'a')"),
        *("Q('z')", "np.log(z)", "C(flag)", "z*t*v", "poly(z, 1)", "poly(z, 2, raw=True)", "C(z > 30)"),
    ],
)
def test_designs_are_formulaics(data, terms):
    design, expected = bind(Description(f"y ~ {terms}"), data).design, formulaic.model_matrix(terms, data)
    assert design.names == tuple(expected.columns)
    assert_allclose(design.exact, expected.to_numpy(dtype=float))


def test_awkward_names(data):
    data = data.rename(columns={"y": "my y", "z": "a.b", "t": "exp", "v": "âge", "w1": "x 1", "w3": 2020})
    model = Description(
        "`my y` ~ `x 1` + log(`a.b`) + I(exp**2) + âge + `2020`", measured={"x 1": Replicates("x 1", "w2")}
    )
    design = bind(model, data).design
    assert design.names == ("Intercept", "x 1", "log(`a.b`)", "I(exp ** 2)", "âge", "2020")
    assert_allclose(design.exact[:, 2], data["exp"] ** 2)
    refusal("write `a.b` in backticks", "exp ~ log(a.b)", data)


def test_integers_and_booleans_do_ordinary_arithmetic(data):
    design = bind(Description("y ~ 0 + I(k**30) + I(flag + flag) + I(flag & (z > 30))"), data).design
    assert_allclose(design.exact, np.c_[data.k**30.0, 2 * data.flag, data.flag & (data.z > 30)])


def test_other_expressions(data):
    design = bind(Description("y ~ np.where(z > 30, 'hi', 'lo') + exp10(t / 64) + sqrt(v)"), data).design
    assert_allclose(design.exact[:, 1:], np.c_[data.z <= 30, 10 ** (data.t / 64), data.v**0.5])


@pytest.mark.parametrize(
    ("formula", "latent", "names"),
    [
        ("x + z + u", {}, {"x": "Intercept z", "u": "Intercept x z"}),
        ("0 + u + x + g", {}, {"u": "Intercept g[T.b] g[T.c]", "x": "Intercept u g[T.b] g[T.c]"}),
        ("x + u + offset(log(t))", {}, {"x": "Intercept offset(log(t))", "u": "Intercept x offset(log(t))"}),
        ("x + u + t + offset(2 * t) + offset(3)", {}, {"x": "Intercept t", "u": "Intercept x t"}),
        ("0 + x + u + flag + I(~flag)", {}, {"x": "Intercept flag", "u": "Intercept x flag"}),
        ("x + u + z:t", {"x": Latent(on="v + t:z")}, {"x": "Intercept v z:t", "u": "Intercept x z:t"}),
        ("x + u + z", {"x": Latent(only="1"), "u": Latent(only="0 + x + v")}, {"x": "Intercept", "u": "x v"}),
    ],
)
def test_structure(data, formula, latent, names):
    readings = bind(Description(f"y ~ {formula}", measured=XU, latent=latent), data).readings
    assert [(name, " ".join(each.structure.names)) for name, each in readings.items()] == list(names.items())
    for each in readings.values():
        assert list(each.structure.measured) == [name for name in each.structure.names if name in XU]
        assert each.structure.exact.shape == (N, len(each.structure.names) - len(each.structure.measured))


def as_lists(frame):
    return {name: [None if pd.isna(cell) else cell for cell in column.tolist()] for name, column in frame.items()}


def as_masked(frame):
    filled = frame.ffill().bfill() if frame.isna().any(axis=None) else frame
    arrays = {name: np.array(column.tolist()) for name, column in filled.items()}
    return {
        name: np.ma.array(array.astype("S" if array.dtype.kind == "U" else array.dtype.newbyteorder(">")), mask=mask)
        for (name, array), mask in zip(arrays.items(), frame.isna().to_numpy().T, strict=True)
    }


def as_astropy(frame):
    return pytest.importorskip("astropy.table").Table({**as_masked(frame), "spectrum": np.ones((len(frame), 3))})


@pytest.mark.filterwarnings("ignore:Downcasting:FutureWarning")
@pytest.mark.parametrize("blank_rows", [False, True])
@pytest.mark.parametrize(
    "convert",
    [
        as_lists,
        as_masked,
        as_astropy,
        dict,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object).fillna(""),
        lambda frame: frame.astype({"z": "float32", "w1": "float32", "g": "category", "k": "category"}),
        lambda frame: frame.assign(z=frame.z.map(Decimal, na_action="ignore"), unused=[[1]] * len(frame)),
        lambda frame: pd.read_csv(io.StringIO(frame.to_csv())),
        lambda frame: pl.DataFrame(as_lists(frame)),
        lambda frame: pl.DataFrame(as_lists(frame)).cast({"g": pl.Categorical, "b": pl.Enum(["no", "yes"])}),
        lambda frame: pa.table(as_lists(frame)),
        lambda frame: pa.Table.from_pandas(frame.astype({"g": "category"})),
    ],
)
def test_every_kind_of_table_gives_the_same_numbers(data, convert, blank_rows):
    data = with_cells(data, "w2", {103: None})
    source = data.reindex([0, *data.index, 1]) if blank_rows else data
    assert_same(bind(EVERY_TYPE, convert(source)), bind(EVERY_TYPE, data))


def test_declared_category_order_is_kept(data):
    order = ["c", "unused", "a", "b"]
    frame = data.assign(g=pd.Categorical(data.g, order))
    for table in (frame, pa.Table.from_pandas(frame), pl.DataFrame(as_lists(data)).cast({"g": pl.Enum(order)})):
        assert bind(Description("y ~ g"), table).design.names == ("Intercept", "g[T.a]", "g[T.b]")


def test_dropped_rows_leave_no_trace(data):
    data = with_cells(with_cells(data, "y", {100: None}), "g", {100: "lost", 101: " "})
    assert refusal("missing='drop'", "y ~ g", data) == ("y", [100])
    data.index = [7, 7, 3] * 8
    bound = bind(Description("y ~ center(z) + g"), data, "drop")
    assert (bound.dropped, bound.design.names) == (2, ("Intercept", "center(z)", "g[T.b]", "g[T.c]"))
    assert bound.index.equals(data.index[2:])
    assert_allclose(bound.design.exact[:, 1], data.z.iloc[2:] - data.z.iloc[2:].mean())
    with pytest.raises(ModelError, match="'raise' or 'drop'"):
        bind(Description("y ~ z"), data, "omit")


@pytest.mark.parametrize(
    ("formula", "column", "cell", "message"),
    [
        ("y ~ z", "z", "n/a", "found text: 'n/a'"),
        ("y ~ log(z)", "z", "n/a", "found text: 'n/a'"),
        ("y ~ z", "z", "1,5", "numbers are held as text: '1,5'"),
        ("y ~ k", "k", "?", "wrap the column in C()"),
        ("y ~ z", "y", "?", "found text: '?'"),
        ("y ~ z", "w1", "<0.5", "held as text: '<0.5'"),
        ("y ~ z", "w2", np.inf, "infinite"),
        ("y ~ center(z)", "z", -np.inf, "infinite"),
        ("y ~ log(z)", "z", 0, "log(z) is infinite or undefined"),
        ("log(y) ~ z", "y", -1, "log(y) is infinite or undefined"),
        ("y ~ offset(log(t))", "t", 0, "offset(log(t)) is infinite"),
        ("y ~ offset(t)", "t", None, "missing"),
        ("y ~ C(g, levels=['a', 'b', 'c'])", "g", "d", "no level"),
    ],
)
def test_bad_cells_are_located(data, formula, column, cell, message):
    data = with_cells(data, column, {103: cell, 110: cell})
    assert refusal(message, formula + " + x", data, measured=X) == (column, [103, 110])


def test_digits_as_text_are_categories_only_on_request(data):
    data["k"] = data.k.astype(str)
    refusal("numbers are held as text: '1', '2', '10'", "y ~ k", data)
    assert bind(Description("y ~ C(k)"), data).design.names[1:] == ("C(k)[T.10]", "C(k)[T.2]")
    assert bind(Description("y ~ k"), data.astype({"k": "category"})).design.names[1:] == ("k[T.10]", "k[T.2]")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.rename(columns={"z": "Z"}), "In column 'z': the table has no such column. Did you mean 'Z'?"),
        (lambda d: d.rename(columns={"t": "z"}), "several columns of this name"),
        (lambda d: pa.table([d.y, d.z, d.t], names=["y", "z", "z"]), "duplicate column names"),
        (lambda d: d.iloc[:0], "no rows"),
        (lambda d: d.iloc[:2], "2 coefficients need at least 3 rows, not 2"),
        (lambda d: d.assign(z=np.nan), "every value is missing"),
        (lambda d: d.assign(z=pd.date_range("2020", periods=N)), "dates"),
        (lambda d: d.assign(z=pd.date_range("2020", periods=N, tz="UTC")), "dates"),
        (lambda d: pa.table({"y": d.y, "z": pd.date_range("2020", periods=N).date}), "dates"),
        (lambda d: d.assign(z=d.z * 1j), "found a complex"),
        (lambda d: d.assign(z="a"), "the same level"),
        (lambda d: d.assign(z=0.1), "the term is constant"),
        (lambda d: d.assign(z=0), "zero in every row"),
        (lambda d: d.assign(y=2), "the response is 2 in every row"),
        (lambda d: {"y": d.y, "z": [1, 2]}, "there are 2 values, but another column has 24"),
        (lambda d: {"y": d.y, "z": d.z[::-1]}, "index differs"),
        (lambda d: {"y": d.y, "z": np.ones((N, 2))}, "one value in each row"),
        (lambda d: "data.csv", "not str"),
        (lambda d: pl.LazyFrame(as_lists(d)), "not LazyFrame"),
    ],
)
def test_bad_tables_are_refused(data, change, message):
    refusal(message, "y ~ z", change(data))


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("log(g)", "found text: 'c', 'a', 'b'"),
        ("offset(g)", "found text"),
        ("np.nothing(z)", "Cannot evaluate np.nothing(z)"),
        ("np.diff(z)", "one value for each row"),
        ("C(g, contr.treatment('d'))", "Cannot code the categories of C(g, contr.treatment('d'))"),
        ("I(z * 1e200):I(t * 1e200)", "overflows"),
    ],
)
def test_bad_terms_are_refused(data, terms, message):
    refusal(message, f"y ~ {terms}", data)


@pytest.mark.parametrize(
    ("family", "cell", "column", "message"),
    [
        ("bernoulli", 2, "y", "must be 0 or 1, not 2.0"),
        ("poisson", 1.5, "y", "must be a whole number, 0 or more, not 1.5"),
        ("negative_binomial", -1, "y", "not -1.0"),
        ("gamma", 0, "y", "must be above 0"),
        ("binomial", 11, "y", "more successes than trials ('k')"),
        ("binomial", 0, "k", "a whole number, 1 or more"),
    ],
)
def test_responses_out_of_range(data, family, cell, column, message):
    data = with_cells(data.assign(y=1), column, {105: cell})
    trials = "k" if family == "binomial" else None
    assert refusal(message, "y ~ z", data, family=family, trials=trials) == (column, [105])


@pytest.mark.parametrize(
    ("values", "event"),
    [
        ([1, 0] * 12, None),
        ([True, False] * 12, "True"),
        (["Yes", "No"] * 12, "Yes"),
        (["case", "control"] * 12, "case"),
        (pd.Categorical(["yes", "no"] * 12, ["yes", "no"]), "yes"),
        (pd.Categorical(["ill", "well"] * 12, ["well", "ill"]), "ill"),
    ],
)
def test_binary_responses(data, values, event):
    bound = bind(Description("y ~ z", family="bernoulli"), data.assign(y=values))
    assert (bound.event, bound.responses["y"].tolist()) == (event, [1, 0] * 12)


def test_ambiguous_binary_responses(data):
    refusal("cannot tell which of the levels 'p', 'q' is the event", "h ~ z", data, family="bernoulli")
    refusal("there are 3: 'a', 'b', 'c'", "g ~ z", data, family="bernoulli")


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e200, 0), (0.1, 2e9), (1e-9, 20)])
def test_collinearity_is_free_of_units_and_origin(data, unit, origin):
    data["total"] = (data.z + data.t) / 3
    for name in ("z", "v", "w1", "w2"):
        data[name] = data[name] * unit + origin
    for terms in ("x + z + t + v", "0 + x + z + v", "g*z"):
        bind(Description(f"y ~ {terms}", measured=X if "x" in terms else {}), data)
    column, _ = refusal("collinear with", "y ~ z + v + t + total", data)
    assert column == "total"
    refusal("'z', 't', so", "y ~ z + v + t + total", data)


def test_collinearity_in_a_long_table():
    z = np.random.default_rng(1).normal(size=300_000)
    data = {"y": z, "a": z > 0, "b": z <= 0, "far": z + 1e9}
    assert refusal("collinear with 'Intercept', 'a',", "y ~ far + a + b", data) == ("b", [])


def test_collinear_readings_and_instruments(data):
    data["z"] = data.w1 + data.w2
    assert refusal("collinear with 'x'", "y ~ x + z", data, measured=X) == ("z", [])
    gappy = with_cells(with_cells(data, "w1", {100: None}), "w2", {100: None})
    refusal("in the 23 rows with readings, the mean reading is collinear with 'z'", "y ~ x + z", gappy, measured=X)
    refusal("in the mean of 'x'", "y ~ x + t", data, measured=X, latent={"x": Latent(on="I(2 * t)")})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(w2=None), "In column 'w2': there is no reading of 'x'"),
        (lambda d: d.assign(w1=d.w1.where(d.flag), w2=d.w2.mask(d.flag)), "never occur together"),
        (lambda d: d.assign(w2=d.w1.where(d.flag)), "are identical in every row"),
        (lambda d: d.assign(w2=d.w1 + 0.1), "differ only by a constant shift"),
        (lambda d: d.assign(w2=5 - d.w1), "'x' does not vary"),
    ],
)
def test_uninformative_replicates(data, change, message):
    refusal(message, "y ~ x", change(data), measured=X)


def test_a_level_may_have_no_readings(data):
    data.loc[data.g == "b", ["w1", "w2"]] = np.nan
    structure = bind(Description("y ~ x + g", measured=X), data).readings["x"].structure
    assert structure.names == ("Intercept", "g[T.b]", "g[T.c]")


def test_shifts_need_linked_occasions(data):
    gappy = data.assign(w1=data.w1.where(data.flag), w2=data.w2.where(data.flag), w3=data.w3.mask(data.flag))
    measured = {"x": Replicates("w1", "w2", "w3")}
    refusal("no row links the readings 'w3' to 'w1', 'w2'", "y ~ x", gappy, measured=measured)
    refusal("a copy of 'w1'", "y ~ x", data.assign(w3=data.w1), measured=measured)
    chained = gappy.assign(w2=data.w2)
    for table, shift in ((gappy, False), (chained, True)):
        bound = bind(Description("y ~ x", measured={"x": Replicates("w1", "w2", "w3", shift=shift)}), table)
        assert_array_equal(bound.readings["x"].values, table[["w1", "w2", "w3"]])


@pytest.mark.parametrize(
    ("rows", "levels", "message"),
    [
        (20_000, 20_000, "20,000 coefficients are over the limit of 2,000. This term has 20,000 levels: is it an id?"),
        (200_000, 2_000, "200,000 rows by 2,000 coefficients are over the limit of 250,000,000"),
        (500, 500, "500 coefficients need at least 501 rows"),
    ],
)
def test_huge_designs_are_refused_before_they_are_built(rows, levels, message):
    data = {"y": np.arange(rows), "id": np.arange(rows) % levels}
    tracemalloc.start()
    try:
        assert refusal(message, "y ~ C(id)", data) == ("C(id)", [])
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()
