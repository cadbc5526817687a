"""A file as people save it gives the clean file's data set, or an error that names the cause."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwflow_board.errors import InputError
from hwflow_board.notation import read_number
from tests.data.samples import assert_same, frame, load, notes, splits

TABLE = frame()
CLEAN = TABLE.to_csv(index=False)
LINES = CLEAN.splitlines()


def saved(table=TABLE, **options):
    return table.to_csv(**{"index": False, **options})


def with_line(number, text):
    return "\n".join([*LINES[: number - 1], text, *LINES[number - 1 :]])


def mass_as(spelling):
    return TABLE.assign(mass=TABLE.mass.map(spelling))


SAME = {
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "semicolons": saved(sep=";"),
    "decimal commas": saved(sep=";", decimal=","),
    "quoted decimal commas": saved(decimal=","),
    "aligned with spaces": saved(sep=" ").replace(" ", "   ").replace("far   south", "far south"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r"),
    "blank rows": "\n\n" + with_line(9, "\n  \n,,,") + "\n,,,\n\n",
    "title": "Survey of 2024, second half\n\n" + CLEAN,
    "padded title": "Survey,,,\nRows:,60,,\n,,,\n" + CLEAN,
    "a row of units": with_line(2, "cm,g,,"),
    "comments": "# a survey\n# by site, with masses\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + saved(sep=";"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "no-break spaces": CLEAN.replace(",", "\u00a0,"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": LINES[0] + "\n" + ",\n".join([*LINES[1:], ""]),
    "a blank first column": "".join(f",{line}\n" for line in LINES),
    "upper-case names": "\n".join([LINES[0].upper(), *LINES[1:]]),
    "pandas' index": TABLE.to_csv(),
    "R's row names": TABLE.to_csv(index_label=False),
    "an ID": saved(TABLE.assign(sample_id=np.arange(60) * 7 + 1000)),
    "thousands": saved(mass_as("{:,}".format)),
    "German thousands": saved(mass_as(lambda n: f"{n:,}".replace(",", ".")), sep=";", decimal=","),
    "currency": saved(mass_as("${:,.2f}".format)),
    "a row of totals": CLEAN + f"{TABLE.length.sum():.2f},{TABLE.mass.sum()},,Total\n",
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load(tmp_path_factory.mktemp("clean"), CLEAN)


def test_the_clean_file_is_read_as_written(clean):
    numbers, texts = (clean.raw_test[name] for name in clean.raw_test.dtype.names)
    found = pd.DataFrame(
        {"length": numbers[:, 0], "mass": numbers[:, 1].astype(int), "site": texts[:, 0]}
    )
    matched = found.merge(TABLE)
    assert matched.kind.tolist() == [clean.classes[y] for y in clean.test.y]
    assert len(matched) == 12


@pytest.mark.parametrize("name", SAME)
def test_other_spellings_give_the_same(tmp_path, clean, name):
    assert_same(load(tmp_path, SAME[name]), clean)
    if name != "an ID":
        assert_same(load(tmp_path, SAME[name], label=-1), clean)


@pytest.mark.parametrize("title", ["", "A survey\n"])
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_no_header_loses_no_row(tmp_path, clean, title, options):
    assert_same(load(tmp_path, title + saved(header=False, **options), label=-1), clean)


def test_other_containers_give_the_same(tmp_path, clean):
    assert_same(load(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz"), clean)
    assert_same(load(tmp_path, TABLE.to_parquet(), "t.parquet"), clean)
    assert_same(load(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16"), clean)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
def test_a_table_of_text_alone_keeps_every_row(tmp_path, header, index):
    words = TABLE[["site", "kind"]].assign(size=np.resize(["S", "M"], 60))
    dataset = load(tmp_path, saved(words, header=header, index=index), label=-2)
    assert (sum(map(len, splits(dataset))), dataset.classes) == (60, ("a", "b", "c"))


def test_positions_as_names_are_a_header(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)).round(2))
    assert "names on line 1" in notes(load(tmp_path, table, label=-1, task="regression"))


WAVELENGTHS = saved(
    pd.DataFrame(
        np.random.default_rng(0).random((30, 8)).round(2), columns=range(400, 480, 10)
    ).assign(kind=np.resize(["a", "b"], 30))
)
THOUSANDS_ONLY = saved(mass_as("{:,}".format).drop(columns="length"), sep=";")


@pytest.mark.parametrize(
    ("content", "message", "settled_by"),
    [
        (THOUSANDS_ONLY, r"on line \d could be.*data\.decimal", {"decimal": "."}),
        (WAVELENGTHS, r"line 1 .* header or a row.*data\.header", {"header": True}),
        (
            with_line(7, "n.d.,900,north,a"),
            r"line 7, column 'length' has 'n\.d\.'.*data\.missing",
            {"missing": "n.d."},
        ),
        (
            CLEAN.replace("north", "nörd").encode("cp1252"),
            r"not utf-8.*data\.encoding",
            {"encoding": "cp1252"},
        ),
        (
            "\n".join(["1.5,900,7,7,7,7", *LINES[1:]]),
            r"line 1 .*data\.skip_lines = 1",
            {"skip_lines": 1},
        ),
    ],
    ids=["decimal", "header", "word", "encoding", "ragged"],
)
def test_a_doubt_names_the_key_that_settles_it(tmp_path, content, message, settled_by):
    with pytest.raises(InputError, match="(?s)" + message):
        load(tmp_path, content, label=-1)
    assert load(tmp_path, content, label=-1, **settled_by).classes[:2] == ("a", "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        (LINES[0], "no rows below its header"),
        ("\n".join(LINES[:4]), "3 labelled rows"),
        (CLEAN + "4.5,12", "line 62 has 2 values"),
        (with_line(2, "4.5,12,north"), "line 2 has 3 values"),
        (with_line(2, "4,5,12,north,a"), "line 2 has 5 values"),
        ("Title\n\n" + with_line(30, "4,5,12,north,a"), "line 32 has 5 values"),
        (with_line(50, '4.5,12,"north,a'), "line 50 has 3 values"),
        (with_line(9, '"4,5",12,north,a'), "line 9, column 'length' has '4,5'"),
        (with_line(9, "4.5%,12,north,a"), "one unit"),
        (with_line(30, LINES[0]), "line 30, column 'length' has 'length'"),
        (
            saved(decimal=",", quoting=csv.QUOTE_NONE, escapechar="\\").replace("\\", ""),
            "names 4 columns",
        ),
        (CLEAN.replace("kind", "kinds"), "Did you mean 'kinds'"),
        (bytes(range(256)) * 9, "not utf-8"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) and "\n" not in value else "file",
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.parquet", TABLE.to_parquet()[:-30], "cut off"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-30], "cut off"),
        ("t.xlsx", b"PK", "Save it as CSV"),
    ],
    ids=["parquet", "gzip", "Excel"],
)
def test_a_faulty_container_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, name)


def test_a_word_far_down_a_long_column_is_found(tmp_path):
    rows = ["1.5,a", "2.5,b"] * 150_000
    with pytest.raises(InputError, match="line 300,002, column 'x' has 'oops'"):
        load(tmp_path, "\n".join(["x,kind", *rows, "oops,a"]))


@given(st.integers(-(10**12), 10**12))
def test_grouped_numbers_are_read_in_both_conventions(cents):
    text = f"{cents / 100:,.2f}"
    assert read_number(text, ".") == cents / 100
    assert read_number(text.translate(str.maketrans(",.", ".,")), ",") == cents / 100
    assert read_number(text, ",") is None
