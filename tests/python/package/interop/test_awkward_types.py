"""An Awkward type survives storage: names, parameters, tuples, and which values are optional."""

import pickle

import awkward as ak
import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vector
from batten._interop.awkward import LayoutMaker
from batten._interop.levels import Level, combined
from hypothesis import given
from hypothesis import strategies as st
from support import arrow_strategies

LAYOUTS = ["a.parquet", "a.arrow", "a.arrows", "a/"]
C, Index = ak.contents, ak.index


@pytest.fixture(params=LAYOUTS)
def path(request, tmp_path):
    return f"{tmp_path}/{request.param}"


def muons(name="Momentum4D"):
    values = np.arange(1, 6, dtype="f4")
    fields = {"pt": ak.with_parameter(values, "unit", "GeV"), "eta": values / 9, "phi": values}
    return ak.unflatten(ak.zip(fields | {"mass": values / 50}, with_name=name), [2, 0, 3])


def events():
    fields = {
        "run": np.arange(3),
        "mu": muons(),
        "met": ak.mask(ak.zip({"pt": np.ones(3)}, with_name="Met"), [True, False, True]),
        "weight": ak.mask(np.ones(3), [True] * 3),
        "pair": ak.Array([(1, "a"), (2, "b"), (3, "c")]),
    }
    return ak.zip(fields, depth_limit=1, with_name="Event")


def readings(path):
    """What Batten reads, and what Awkward does where it can."""
    yield batten.open(path).to_awkward()
    if str(path).endswith(".parquet"):
        yield ak.from_parquet(path)


def assert_same(array, wanted):
    assert ak.validity_error(array) == ""
    assert str(array.type) == str(wanted.type)
    assert array.to_list() == wanted.to_list()


def test_vectors_add_after_a_round_trip(path):
    batten.write(path, events())
    for array in readings(path):
        assert_same(array, events())
        mu = ak.Array(array.mu[::2], behavior=vector.backends.awkward.behavior)
        assert ak.all((mu[:, 0] + mu[:, 1]).mass > 0)


def test_a_file_of_awkwards_comes_back_the_same(tmp_path):
    for array in (events(), ak.mask(events(), [True, False, True]), muons()):
        ak.to_parquet(array, tmp_path / "a.parquet")
        ak.to_feather(array, tmp_path / "a.arrow")
        for name in ("a.parquet", "a.arrow"):
            assert_same(batten.open(tmp_path / name).to_awkward(), array)
            batten.write(tmp_path / f"copy{name}", batten.open(tmp_path / name))
            for copy in readings(tmp_path / f"copy{name}"):
                assert_same(copy, array)


@pytest.mark.parametrize("options", [{}, {"merge": True}, {"flush_every": 0.01}], ids=str)
def test_types_outlast_appends_edits_and_compaction(path, options):
    for _ in range(2):
        with batten.writer(path, sync=False, **options) as log:
            log.extend(events())
            log.append(events()[0].to_list() | {"pair": {"0": 1, "1": "a"}})
    with batten.writer(path, sync=False) as log:
        log.add_columns({"jet": muons("Jet")[[0] * 8]})
        log.add_columns(ak.Array({"tau": muons("Tau")[[1] * 8]}))
        log.drop_columns("weight")
        log.delete("run == 1")
        log.keep_last(5)
    batten.compact(path)
    wanted = events()[[2, 0, 0, 2, 0]][["run", "mu", "met", "pair"]]
    wanted["jet"], wanted["tau"] = muons("Jet")[[0] * 5], muons("Tau")[[1] * 5]
    for array in readings(path):
        assert_same(array, ak.with_name(wanted, "Event"))


def test_the_parts_of_a_folder_have_the_types(tmp_path):
    with batten.writer(f"{tmp_path}/a/", partition_by="run", sync=False) as log:
        log.extend(events())
    assert_same(batten.open(tmp_path / "a").to_awkward()[events().fields].mu, muons())
    assert ak.from_parquet(next(tmp_path.glob("a/*/*.parquet"))).mu.type.content == (
        muons().type.content
    )


def test_a_column_keeps_its_type(path):
    batten.write(path, {"mu": muons(), "in": {"mu": muons()}, "n": ak.Array([1, 2, 3])})
    dataset = batten.open(path)
    for column in (dataset["mu"], dataset["in"]["mu"], dataset["in.mu"], dataset.read()["mu"][:]):
        assert_same(column.to_awkward(), muons())
    assert_same(pickle.loads(pickle.dumps(dataset["mu"])).to_awkward(), muons())
    assert_same(dataset["mu"]["pt"].to_awkward(), muons().pt)
    for array in readings(path):
        assert_same(array.mu, muons())
        assert str(array.n.type) == "3 * int64"


def test_a_selection_keeps_its_types_when_it_is_stored(path, tmp_path):
    batten.write(path, events())
    table = batten.open(path).read(["mu.mass", "mu.phi", "mu.eta", "mu.pt"])
    batten.write(tmp_path / "b.parquet", table)
    for array in (table.to_awkward(), *readings(tmp_path / "b.parquet")):
        assert array.mu.layout.content.parameters == {"__record__": "Momentum4D"}
        assert_same(array.mu.pt, muons().pt)
        assert_same(array.mu.mass, muons().mass)


LATER = {
    "null": {"met": {"pt": None}, "weight": None, "mu": None},
    "missing": {"met": {}},
    "wider": {"mu": [{"pt": 0.1, "eta": None, "iso": 2}], "run": 0.5},
}


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("maker", ["batten", "columns", "awkward", "optional rows"])
def test_later_rows_are_never_misread(tmp_path, maker, later):
    first, path = events(), tmp_path / "a.parquet"
    first["weight"] = C.UnmaskedArray(C.NumpyArray(np.ones(3)))
    if maker == "optional rows":
        ak.to_parquet(ak.mask(first, [True] * 3), path)
    elif maker == "awkward":
        ak.to_parquet(first, path)
    else:
        batten.write(path, first if maker == "batten" else {n: first[n] for n in first.fields})
    with batten.writer(path, sync=False) as log:
        log.append({"run": 9, "pair": {"0": 1, "1": "a"}} | LATER[later])
    wanted = pq.read_table(path).drop_columns("pair").to_pylist()
    for array in readings(path):
        assert array[["run", "mu", "met", "weight"]].to_list() == wanted
        assert array.mu.layout.purelist_parameter("__record__") == "Momentum4D"
        assert array.pair[-1].to_list() == (1, "a")


def test_awkwards_arrow_file_keeps_its_names_as_it_widens(tmp_path):
    ak.to_feather(events()[["run", "mu"]], path := tmp_path / "a.arrow")
    with batten.writer(path, sync=False) as log:
        log.append(LATER["wider"])
    for array in (batten.open(path).to_awkward(), ak.from_feather(path)):
        assert array.mu.layout.purelist_parameter("__record__") == "Momentum4D"
        assert array.mu.eta[-1].to_list() == [None]


def test_files_of_one_arrow_type_may_differ_in_what_is_optional(tmp_path):
    batten.write(tmp_path / "a.parquet", {"n": ak.Array([1])})
    batten.write(tmp_path / "b.parquet", {"n": [2, None]})
    table = batten.open(tmp_path).take([])
    assert str(LayoutMaker(ak, by_schema=True).rows(Level(combined(table))).form.type) == (
        "{n: ?int64}"
    )


def test_other_names_are_reported(path):
    with batten.writer(path, sync=False) as log:
        log.extend(ak.Array({"p": muons("Muon")}))
        with pytest.warns(UserWarning, match='column "p" are .*Muon.* came with .*Electron'):
            log.extend(ak.Array({"p": muons("Electron")}))
    assert batten.open(path)["p"].to_awkward().type.content == muons("Muon").type.content


@pytest.mark.parametrize("is_declared", [False, True])
def test_plain_rows_take_the_names_of_later_ones(path, is_declared):
    table = ak.to_arrow_table(events()[["mu"]], extensionarray=False).replace_schema_metadata()
    with batten.writer(path, sync=False, schema=table.schema if is_declared else None) as log:
        log.extend(table)
        log.extend(ak.zip({"mu": muons()}, depth_limit=1, with_name="Event"))
    for array in readings(path):
        assert str(array.type).startswith("6 * Event[mu: var * Momentum4D[")


def test_a_regular_dimension_lasts_until_its_size_changes(path):
    with batten.writer(path, sync=False) as log:
        log.extend(ak.Array({"x": np.ones((2, 3))}))
        log.append({"x": [1.0, 2.0, 3.0]})
        assert str(batten.open(path).to_awkward().type) == "3 * {x: 3 * float64}"
        log.extend(ak.Array({"x": np.ones((1, 2))}))
    assert str(batten.open(path)[:2].to_awkward().type) == "2 * {x: var * float64}"


def test_a_record_without_fields_leaves_the_file_readable(tmp_path):
    batten.write(path := tmp_path / "a.parquet", {"mu": muons(), "none": ak.Array([{}] * 3)})
    for array in readings(path):
        assert_same(array.mu, muons())


def test_attrs_are_kept_if_they_are_json(tmp_path):
    batten.write(path := tmp_path / "a.parquet", ak.Array(events(), attrs={"era": "B", "@x": id}))
    assert [dict(array.attrs) for array in readings(path)] == [{"era": "B"}] * 2
    with pytest.warns(UserWarning, match="attrs are not stored"):
        batten.write(path, ak.Array(events(), attrs={"x": id}))


def test_unions_keep_their_names(tmp_path):
    array = ak.Array({"u": ak.concatenate([muons("A")[0], muons("B")[2]])})
    batten.write(tmp_path / "a.arrow", array)
    assert_same(batten.open(tmp_path / "a.arrow").to_awkward(), array)


@pytest.mark.parametrize("key", ["awkward_array_metadata", "ak:parameters"])
@pytest.mark.parametrize(
    "text",
    ["{", "[1]", '{"x": 1}', '{"x": {"size": 7, "subfield_metadata": [3], "node_parameters": 1}}'],
)
def test_metadata_that_is_not_awkwards_changes_no_value(tmp_path, key, text):
    batten.write(path := tmp_path / "a.parquet", pa.table({"x": [[1]]}, metadata={key: text}))
    with batten.writer(path, sync=False) as log:
        log.extend(ak.Array([{"x": [2, 3], "y": (1, 2)}]))
    assert batten.open(path).to_awkward().x.to_list() == [[1], [2, 3]]


PARAMETERS = st.sampled_from([None, None, {"unit": "GeV"}, {"k": [1, {"é": None}]}])


@st.composite
def layouts(draw, length, depth=3, kinds=("list", "record", "tuple", "option")):
    kind = draw(st.sampled_from(("number", "text", *kinds) if depth else ("number", "text")))
    own = draw(PARAMETERS) or {}
    everything = tuple({*kinds, "option"})

    def inner(count, allowed=everything):
        return draw(layouts(count, depth - 1, tuple(sorted(allowed))))

    def numbers(most):
        return np.array(draw(st.lists(st.integers(0, most), min_size=length, max_size=length)), int)

    if kind == "number":
        dtype = draw(st.sampled_from(["?", "i1", "u4", "i8", "f4"]))
        return C.NumpyArray(numbers(9).astype(dtype), parameters=own)
    if kind == "text":
        return ak.to_layout([*map(str, numbers(99)), ""])[:length]
    if kind == "list":
        offsets = np.append(0, np.cumsum(numbers(2)))
        return C.ListOffsetArray(Index.Index64(offsets), inner(int(offsets[-1])), parameters=own)
    if kind == "regular":
        return C.RegularArray(inner(2 * length), 2, parameters=own)
    if kind == "option":
        mask = Index.Index8(numbers(3).astype(bool).view("i1"))
        content = inner(length, set(kinds) - {"option"})
        return C.ByteMaskedArray(mask, content, True, parameters=own)
    own = own | draw(st.sampled_from([{}, {"__record__": "P"}]))
    names = None if kind == "tuple" else ["a", "b.c"]
    return C.RecordArray([inner(length), inner(length)], names, length, parameters=own)


@given(st.data(), st.sampled_from(LAYOUTS), st.booleans())
def test_any_type_survives(tmp_path_factory, data, layout, has_regular):
    kinds = ("list", "record", "tuple", "option", *["regular"] * has_regular)
    array = ak.Array({"x": data.draw(layouts(4, kinds=kinds))})
    path = f"{tmp_path_factory.mktemp('types')}/{layout}"
    with batten.writer(path, sync=False) as log:
        log.extend(array[:1])
        log.extend(array[1:])
    assert_same(batten.open(path).to_awkward(), array)
    assert_same(batten.open(path)[:0].to_awkward(), array[:0])
    if layout == "a.parquet" and not has_regular:
        assert_same(ak.from_parquet(path, columns=None), array)


@given(arrow_strategies.tables(max_rows=8))
def test_a_form_may_follow_from_the_schema_alone(tmp_path_factory, table):
    batten.write(path := tmp_path_factory.mktemp("forms") / "a.arrow", table, sync=False)
    dataset, maker = batten.open(path), LayoutMaker(ak, by_schema=True)
    whole, empty = (maker.rows(Level(combined(dataset[rows]))) for rows in (slice(None), slice(0)))
    assert ak.validity_error(whole) == ""
    assert whole.form == empty.form


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrays_of_one_type_are_never_split_among_two_sets_of_columns(tmp_path, layout):
    events = ak.Array([{"n": 1}, {"n": 2}])
    some, every = ak.mask(events, events.n > 1), ak.mask(events, events.n > 0)
    batten.write(path := f"{tmp_path}/{layout}", [some, every])
    with batten.writer(path) as log:
        log.extend(every)
    assert batten.open(path).to_awkward().to_list() == [None, {"n": 2}, *events.to_list() * 2]

    with pytest.raises(batten.SchemaError, match="drop_none"):
        batten.write(path, [every, some])
    batten.write(path, every)
    with batten.writer(path) as log, pytest.raises(batten.SchemaError, match="drop_none"):
        log.extend(some)
    assert list(batten.open(path)) == events.to_list()


@pytest.mark.parametrize(
    ("name", "save"), [("a.parquet", ak.to_parquet), ("a.arrow", ak.to_feather)]
)
def test_tuples_are_appended_to_awkwards_own_file_of_tuples(tmp_path, name, save):
    pairs = ak.Array([(1, 2.5)])
    save(pairs, tmp_path / name)
    with batten.writer(tmp_path / name) as log:
        log.extend(pairs)
    assert batten.open(tmp_path / name).to_awkward().to_list() == [(1, 2.5)] * 2


def test_a_column_added_to_awkwards_arrow_file_keeps_its_record_name(tmp_path):
    ak.to_feather(ak.Array([{"n": 1}, {"n": 2}]), path := tmp_path / "a.arrow")
    muons = ak.zip({"pt": [[1.0], []]}, with_name="Momentum4D")
    with batten.writer(path) as log:
        log.add_columns(ak.Array({"mu": muons}))
    assert batten.open(path).to_awkward().mu.type == muons.type
    assert ak.from_feather(path).mu.to_list() == muons.to_list()


@pytest.mark.parametrize("empty_at", [0, 1])
def test_an_array_of_no_rows_decides_nothing(tmp_path, empty_at):
    arrays = [ak.Array([{"n": 1}]), ak.Array([{"n": 2}])]
    arrays.insert(empty_at, ak.Array([]))
    with batten.writer(tmp_path / "a.parquet") as log:
        for array in arrays:
            log.extend(array)
    assert list(batten.open(tmp_path / "a.parquet")) == [{"n": 1}, {"n": 2}]


def test_an_array_of_no_type_comes_back_when_it_is_written_alone(tmp_path):
    batten.write(tmp_path / "a.parquet", ak.Array([]))
    assert str(batten.open(tmp_path / "a.parquet").to_awkward().type) == "0 * unknown"


def test_rows_that_are_all_null_still_decide_the_form(tmp_path):
    with batten.writer(tmp_path / "a.parquet") as log:
        log.extend(ak.Array([None]))
        log.extend(ak.Array([{"n": 1}]))
    assert batten.open(tmp_path / "a.parquet").to_awkward().to_list() == [None, {"n": 1}]
    with batten.writer(tmp_path / "b.parquet") as log:
        log.extend(ak.Array([{"n": None}]))
        with pytest.raises(batten.SchemaError, match="stored rows are records"):
            log.extend(ak.Array([5]))
