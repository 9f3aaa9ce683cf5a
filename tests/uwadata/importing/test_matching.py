"""Labels in another file than their CIRs. Each CIR's first tap is the BER that it should get."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from uwadata.errors import UserError
from uwadata.importing import ImportOptions, import_files

AS_TEXT = sorted(range(1, 13), key=str)  # 1, 10, 11, 12, 2, ...


def marked(ber):
    return np.multiply.outer(ber, np.ones(16)) + 1j


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


@pytest.fixture
def read(tmp_path):
    def run(*labels, path="in", **options):
        options = ImportOptions(columns={"sample_rate_hz": 8000}, labels=labels, **options)
        data = import_files(tmp_path / path, options).data
        assert_allclose(data.ber, data.cir[:, 0].real, rtol=1e-6)
        return data

    return run


@pytest.fixture
def twelve(write):
    for n in AS_TEXT:
        write(f"in/tx{n}.npy", marked(n / 100))


def question(read, *labels, **options):
    with pytest.raises(UserError) as error:
        read(*labels, **options)
    return str(error.value)


@pytest.mark.usefixtures("twelve")
@pytest.mark.parametrize("file", ["wav.csv", "ber_day1.csv", "in/ber_3.csv"])
@pytest.mark.parametrize("name", ["tx{}.wav", "tx{}.npy", "TX{}", r"C:\lake\raw\tx{}.flac"])
def test_a_column_of_file_names_is_a_key(read, write, file, name):
    labels = write(file, table("file,ber", [(name.format(n), n / 100) for n in AS_TEXT]))
    data = read() if file.startswith("in/") else read(labels)
    assert data.packet.tolist() == [*range(12)]


@pytest.mark.usefixtures("twelve")
def test_tables_share_the_files_between_them(read, write):
    rows = [(f"tx{n}.wav", n / 100) for n in AS_TEXT]
    first, second = (
        write("day1.csv", table("", rows[:5])),
        write("day2.csv", table("f,ber", rows[5:])),
    )
    assert len(read(first, second)) == 12
    assert "no 'ber' for 'tx3'" in question(read, first)
    other = write("again.csv", table("f,ber", [("tx1", 0.4), ("tx2", 0.02)]))
    assert "'tx1' different values of 'ber'" in question(read, first, second, other)


@pytest.mark.usefixtures("twelve")
@pytest.mark.parametrize(
    ("extra", "message"), [("tx13.wav", "'tx13.wav' names none"), ("tx3.npy", "2 row(s) for 1 CIR")]
)
def test_a_name_that_matches_nothing_or_recurs_is_refused(read, write, extra, message):
    rows = [*((f"tx{n}.wav", n / 100) for n in AS_TEXT), (extra, 0.3)]
    assert message in question(read, write("y.csv", table("file,ber", rows)), in_order=True)


@pytest.mark.usefixtures("twelve")
def test_of_two_columns_of_file_names_the_one_called_file_is_the_key(read, write):
    rows = [(f"tx{13 - n}.wav", f"tx{n}.wav", n / 100) for n in AS_TEXT]
    assert len(read(write("y.csv", table("previous,File,ber", rows)))) == 12
    assert "a, b each name files" in question(read, write("y.csv", table("a,b,ber", rows)))


@pytest.mark.usefixtures("twelve")
@pytest.mark.parametrize("name", ["ber_std", "Target BER", "codedBER", "BER (x1e-3)", "BER x10^-3"])
def test_another_figure_about_the_ber_is_not_taken_for_it(read, write, name):
    rows = [(f"tx{n}", 0.25, n / 100) for n in AS_TEXT]
    assert "--ber NAME" in question(read, write("y.csv", table(f"file,{name},pe", rows)))
    assert len(read(write("y.csv", table(f"file,{name},uncoded BER", rows)))) == 12
    assert len(read(write("target.npy", np.arange(1, 13) / 100), in_order=True)) == 12


@pytest.mark.usefixtures("twelve")
def test_labels_of_an_unknown_name_are_asked_for_and_can_be_named(write, tmp_path):
    labels = write("y.csv", table("file,pe,n_bits", [(f"tx{n}", n / 100, 800) for n in AS_TEXT]))

    def read(**columns):
        options = ImportOptions(columns={"sample_rate_hz": 8000, **columns}, labels=[labels])
        return import_files(tmp_path / "in", options).data

    assert "found no labels" in question(read)
    write("y.csv", table("file,pe", [(f"tx{n}", n / 100) for n in AS_TEXT]))
    assert_allclose(read(ber="pe").ber, np.arange(1, 13) / 100)


def test_the_patterns_of_two_questions_add_up(read, write):
    rows = [(tx, ch, tx / 10 + ch / 100) for ch in (3, 1, 2) for tx in (2, 1)]
    for tx, ch, ber in rows:
        write(f"in/tx{tx}_hyd{ch}.npy", marked(ber))
    labels, patterns = write("y.csv", table("tx,channel,ber", rows)), []
    for _ in range(2):
        patterns += re.findall(r"--pattern '(.*?)'", question(read, labels, patterns=patterns))
    assert read(labels, patterns=patterns).packet.tolist() == [0, 0, 0, 1, 1, 1]


def test_folders_tell_files_of_one_name_apart(read, write):
    write("in/a/tx.npy", marked(0.1))
    write("in/b/tx.npy", marked(0.2))
    assert len(read(write("y.csv", "file,ber\nb/tx.wav,0.2\na/tx.wav,0.1"))) == 2
    assert "names one file" in question(read, write("y.csv", "file,ber\ntx.wav,0.2\ntx.wav,0.1"))


@pytest.mark.parametrize(
    ("name", "column", "values", "pattern"),
    [
        ("tx{}", "packet", AS_TEXT, "tx{packet}"),
        ("run-{:03}", "Run", AS_TEXT, "run-{run}"),
        ("snr_{}dB", "snr", [-10, -5, 0, 5, 10], "snr_{snr}dB"),
        ("snr{}", "SNR (dB)", [2.5, -2.5, 10], "snr{snr_db}"),
    ],
)
def test_any_other_key_is_offered_as_a_pattern(read, write, name, column, values, pattern):
    rows = [(value, 0.2 + value / 100) for value in values]
    for value, ber in rows:
        write(f"in/{name.format(value)}.npy", marked(ber))
    labels = write("y.csv", table(f"{column},ber", rows))
    assert f"--pattern '{pattern}'" in question(read, labels)
    assert len(read(labels, patterns=[pattern])) == len(values)


@pytest.mark.usefixtures("twelve")
def test_an_order_is_shown_and_used_once_it_is_confirmed(read, write):
    labels = write("y.npy", np.arange(1, 13) / 100)
    shown = r"--in-order .* 'tx2' gets row 2 \(y_ber 0.02\).*'tx12' gets row 12 \(y_ber 0.12\)"
    assert re.search(shown, question(read, labels))
    assert len(read(labels, in_order=True)) == 12
    assert "11 row(s) for 12" in question(read, write("y.npy", np.zeros(11)), in_order=True)


@pytest.mark.parametrize("transposed", [False, True])
def test_one_matrix_needs_its_order_confirmed_too(read, write, transposed):
    ber = np.arange(5) / 10
    write("lake.npy", marked(ber).T if transposed else marked(ber))
    labels = write("y.csv", table("id,ber", enumerate(ber)))
    assert "CIR 2 of 'lake' gets row 2 (id 1, ber 0.1)" in question(read, labels, path="lake.npy")
    assert len(read(labels, path="lake.npy", in_order=True)) == 5


def test_a_matrix_of_labels_has_a_row_for_each_file(read, write):
    ber = np.arange(12).reshape(3, 4) / 100
    for k in range(3):
        write(f"in/tx{k}.npy", marked(ber[k]))
    options = {"in_order": True, "axes": ("row", "tap")}
    assert len(read(write("y.npy", ber), **options)) == 12
    assert "one vector" in question(read, write("y.npy", ber.T), **options)


@pytest.mark.parametrize("n_files", [1, 3])
def test_positions_that_both_sides_state_match_in_any_order(read, write, n_files):
    packet, block, hydrophone = np.indices((3, 2, 2)).reshape(3, -1) + 1
    ber = np.arange(12) / 100
    for k, rows in enumerate(np.split(np.arange(12), n_files)):
        places = {"packet": packet[rows], "block": block[rows], "hydrophone": hydrophone[rows]}
        write(f"in/{k}.mat", cir=marked(ber[rows]), **places)
    rows = np.random.default_rng(0).permutation(np.c_[hydrophone, packet, block, ber])
    assert len(read(write("y.csv", table("Hyd,pkt,block,BER", rows)), in_order=True)) == 12
    missing = write("y.csv", table("Hyd,pkt,block,BER", rows[1:]))
    assert "There is no 'ber' for CIR" in question(read, missing)
    partial = write("y.csv", table("pkt,block,BER", rows[:, 1:]))
    assert "--in-order" in question(read, partial)


def test_places_along_an_axis_are_not_a_key(read, write):
    write("in/x.npy", marked(np.array([[0.1], [0.2]])))
    labels = write("y.csv", "packet,ber\n1,0.1\n0,0.2")
    assert "--in-order" in question(read, labels, axes=("packet", "block", "tap"))


def test_a_condition_of_a_packet_goes_to_all_its_rows(read, write):
    ber = np.arange(4) / 10
    write("in/x.npz", cir=marked(ber), ber=ber, packet=[5, 5, 8, 8])
    write("in/weather.csv", "packet,wind\n8,12\n5,3")
    assert read(conditions=["wind"]).conditions["wind"].tolist() == [3, 3, 12, 12]
    assert "--condition wnid" in question(read, conditions=["wind", "wnid"])
    assert "1 row(s) for 2 CIR" in question(read, write("y.csv", "packet,ber\n8,0.1\n5,0.2"))


@pytest.mark.parametrize("name", ["in/snr_{}_ber.npy", "out/snr_{}.npy", "out/BER_snr_{}.npy"])
def test_a_bare_array_labels_its_namesake(read, write, tmp_path, name):
    for snr in (-5, 5):
        ber = 0.2 + snr / 100 + np.arange(3) / 1000
        write(f"in/snr_{snr}_cir.npy", marked(ber))
        write(name.format(snr), ber)
    assert len(read(*[tmp_path / "out"] * name.startswith("out"), files="separate")) == 6


def test_a_namesake_that_is_a_table_is_matched_by_its_keys(read, write):
    for n in (1, 2):
        write(f"in/tx{n}.npz", cir=marked(np.array([n / 10, n / 100])), block=[1, 2])
        write(f"in/tx{n}_ber.csv", f"block,ber\n2,{n / 100}\n1,{n / 10}")
    assert len(read()) == 4


@pytest.mark.usefixtures("twelve")
def test_label_files_of_other_names_need_a_pattern_of_their_own(read, write, tmp_path):
    for n in AS_TEXT:
        write(f"out/result_{n}.npy", n / 100)
    assert "--pattern" in question(read, tmp_path / "out")
    assert len(read(tmp_path / "out", patterns=["tx{n}", "result_{n}"])) == 12


def test_labels_that_are_given_replace_those_beside_the_cirs(read, write):
    write("in/x.npz", cir=marked(np.array([0.1, 0.2])), ber=[0.5, 0.5], packet=[1, 2])
    assert len(read(write("y.csv", "packet,ber\n2,0.2\n1,0.1"))) == 2


def test_an_unnamed_array_is_in_percent_if_its_file_says_so(read, write):
    write("in/x.npy", marked(np.array([0.001, 0.002])))
    assert len(read(write("y_percent.npy", [0.1, 0.2]), in_order=True)) == 2


@pytest.mark.parametrize(
    ("ber", "text"), [([0.1, 0.2], ",ber\n1,0.2\n0,0.1"), (0.1, "file,ber\nother.wav,0.4")]
)
def test_a_column_that_may_be_a_key_is_not_ignored(read, write, ber, text):
    write("in/cirs.npy", marked(np.array(ber)))
    assert "--in-order" in question(read, write("ber.csv", text))


def test_a_file_in_a_subfolder_is_about_that_folder(read, write):
    for day in (1, 2):
        write(f"in/day{day}/tx1.npy", marked(day / 10))
        write(f"in/day{day}/tx2.npy", marked(day / 100))
        write(f"in/day{day}/labels.csv", f"file,ber\ntx2.wav,{day / 100}\ntx1.wav,{day / 10}")
        write(f"in/day{day}/setup.mat", carrier_hz=day * 10_000)
    assert read(files="separate").carrier_hz.tolist() == [10_000, 10_000, 20_000, 20_000]
