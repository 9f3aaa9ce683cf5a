import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from uwadata.errors import UserError
from uwadata.formats import tables
from uwadata.formats.tables import read_table

NAMES = ["depth (m)", "speed (m/s)"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def of(text):
        path.write_bytes(text.encode())
        return read_table(path)

    return of


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("depth (m),speed (m/s)\n0,1500.5\n2.5,1490\n", NAMES),
        ("\ufeffdepth (m);speed (m/s)\r\n0;1500,5\r\n;\r\n2,5;1490\r\n", NAMES),
        ("Cast 3, May 1996\n\ndepth (m)\tspeed (m/s)\n0\t1500.5\n2.5\t1490", NAMES),
        ("# depth (m) speed (m/s)\n 0   1500.5\n 2.5  1490 \n# end\n", NAMES),
        ("depth,speed\nm,m/s\n0,1500.5\n2.5,1490\n", NAMES),
        ('"depth (m)","speed (m/s)",\n"0","1500,5",\n"2,5","1490",\n', NAMES),
        ("Title,\ndepth (m), speed (m/s)\n# calm\n0, 1500.5\n2.5, 1.49e3\n", NAMES),
        ('depth (m),speed (m/s)\n0,"1,500.5"\n2.5,"1,490.0"\n', NAMES),
        ("depth (m);speed (m/s)\n0;1.500,5\n2,5;1.490,0\n", NAMES),
        ("depth (m);speed (m/s)\n0;1\xa0500,5\n2,5;1\xa0490\n", NAMES),
        ("depth (m),speed (m/s)\n0,1500.5\n#1,1400\n2.5,1490\n", NAMES),
        ("depth,speed\nmetres,m/s\n0,1500.5\n2.5,1490\n", ["depth (metres)", "speed (m/s)"]),
        ("0 1500,5\n2,5 1490\n", None),
        ("A cast from the pier\n0,1500.5\n2.5,1490\n", None),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text, names):
    table = read(text)
    assert table.names == names
    assert table.values.tolist() == [[0, 1500.5], [2.5, 1490]]


@pytest.mark.parametrize(
    "text", ["1+2j,-3j,4", "1+2i,0-3i,4", "(1+2j) (-0-3j) (4+0j)", "1,0 + 2,0i;0+-3i;4"]
)
def test_complex_numbers(read, text):
    assert read(text).values.tolist() == [[1 + 2j, -3j, 4]]


def test_columns_called_i_and_j_are_not_imaginary_numbers(read):
    assert read("i,j\n1,2\n").names == ["i", "j"]


def test_one_column_with_decimal_commas(read):
    assert read("ber\n0,25\n0,5\n").values.tolist() == [[0.25], [0.5]]
    assert read("0,25\n0,05\n").values.tolist() == [[0.25], [0.05]]
    assert read("0,1500\n10,1490\n").values.shape == (2, 2)


def test_words_gaps_and_percent_signs(read):
    table = read("file,ber (%),snr\na.mat,1.5%,\nb.mat,2%,7\n")
    assert table.text == {"file": ["a.mat", "b.mat"]}
    assert "%" not in table.names[0]
    assert_allclose(table.values, [[0.015, np.nan], [0.02, 7]])


def test_no_row_below_the_header_is_passed_over(read):
    assert read("file,ber\n---,---\na.mat,\nb.mat,0.1\n").text == {"file": ["a.mat", "b.mat"]}


@pytest.mark.parametrize("header", ["", "file,ber\n"])
@pytest.mark.parametrize(
    "row", [("north.wav", "n/a"), ("north.wav", "#N/A"), ("tx1.wav", ""), ("tx1.wav", "-")]
)
def test_the_first_and_last_rows_may_lack_their_number(read, header, row):
    table = read(f"{header}{','.join(row)}\ntx2.wav,0.1\ntx3.wav,{row[1]}\n")
    assert table.names == (["ber"] if header else None)
    assert [*table.text.values()] == [[row[0], "tx2.wav", "tx3.wav"]]
    assert_array_equal(table.values[:, 0], [np.nan, 0.1, np.nan])


def test_three_decimals_among_semicolons_are_not_thousands(read):
    assert read("1.000;12.345\n2.000;11.250\n").values.tolist() == [[1, 12.345], [2, 11.25]]


@pytest.mark.parametrize("labels", [["A", "#2", "B"], ["#1", "A", "#3"], ["#1", "#2", "#3"]])
def test_a_label_may_start_as_a_comment_does(read, labels):
    rows = [f"{label},{k}" for k, label in enumerate(labels)]
    table = read("\n".join(["#Latitude,47", "station,depth", *rows, "# A,9", "#end"]))
    assert table.text == {"station": labels}
    assert (table.values.tolist(), table.places) == ([[0], [1], [2]], [1])


def test_a_header_of_column_numbers_is_not_a_row(read):
    table = read(",".join(map(str, range(8))) + "\n" + ",".join(["0.5"] * 8))
    assert table.values.shape == (1, 8)
    assert read("1,2,3,ber\n1j,2j,3j,0.5\n").names == ["1", "2", "3", "ber"]
    assert read("1,2,3\n4,5,6\n").values.shape == (2, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("#1,5\n-,a\n", "no numbers"),
        ("a,b\n1,2\nCast-7,done\n", "does not end in a row of numbers: see line 3"),
        ("a,b\n1,2\n2,1_000\n3,4\n", "line 3 has '1_000'"),
        ("a,b\n1,2\n3,x4\n5,6\n", "line 3 has 'x4'"),
        ("a,b\n1,2\n#DIV/0!,3\n4,5\n", "line 3 has '#DIV/0!'"),
        ("a,b\n1,x2\n3,4\n", "line 2"),
        ("a,b\n1,2\n3,x4\n", "line 3"),
        ("1,2,3\n4,5,6\n7,8", "line 3.*2 cells where 3"),
        ("1\n4,5,6\n7,8,9", "line 1"),
        ("a;b\n1.500;2,5\n", "mixes commas and points"),
        ('a,b\n"1,500",2\n', "decimals or thousands"),
        ("a\tb\n0\t1,500\n", "decimals or thousands"),
        ("a;b\n500;1490\n1.000;1480\n", "'1.000' in line 3 .* decimals or thousands"),
        ("ber\n#DIV/0!\n0.1\n", "line 2 has '#DIV/0!'"),
        ("file,ber\ntx1.wav,lost\ntx2.wav,0.1\n", "line 2 has 'lost'"),
        ("a\0,\0b\0", "not UTF-8"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_large_file_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TEXT_BYTES", 5)
    with pytest.raises(UserError, match="limit for text"):
        read("1,2\n3,4\n")


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3), min_size=1, max_size=4),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("  ", ".")]),
)
def test_numbers_survive_a_round_trip(read, rows, marks):
    text = "\n".join(marks[0].join(repr(x).replace(".", marks[1]) for x in row) for row in rows)
    assert_array_equal(read(text).values, rows)


@given(st.text('019.,;\t \n"#%-+eija', max_size=30))
def test_any_text_is_a_matrix_or_a_clear_error(read, text):
    with contextlib.suppress(UserError):
        table = read(text)
        assert table.names is None or len(table.names) == table.values.shape[1]
