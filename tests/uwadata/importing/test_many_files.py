import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.files import save
from uwadata.importing import ImportOptions, import_files
from uwadata.provenance import Provenance


def read(path, **options):
    return import_files(path, ImportOptions(columns={"sample_rate_hz": 8000}, **options)).data


@pytest.fixture
def folder(write, cirs, bers, tmp_path):
    """Write files of two labelled rows, each with the variables given for its name."""

    def make(files):
        for name in files:
            extra = files[name] if isinstance(files, dict) else {}
            write(f"in/{name}.npz", cir=cirs(2, 10), ber=bers(2), **extra)
        return tmp_path / "in"

    return make


def test_each_file_is_a_packet_in_the_order_of_its_number(write, cirs, bers, tmp_path):
    written = {k: cirs(3, 8 + k) for k in (1, 2, 10)}
    for k, cir in written.items():
        write(f"in/tx{k}.mat", h=cir.T, BER=bers(3))
    write("in/README.md", "notes")
    write("in/._tx1.mat", junk=1)
    data = read(tmp_path / "in")
    assert data.packet.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert data.n_taps[::3].tolist() == [9, 10, 18]
    assert_array_equal(data.cir[:3], np.pad(written[1], ((0, 0), (0, 9))))


def offered_pattern(path, **options):
    with pytest.raises(UserError, match="--files separate") as question:
        read(path, **options)
    return re.search(r"--pattern '(.*?)'", str(question.value))[1]


@pytest.mark.parametrize(
    "name", ["tx{}_hyd{}", "tx{}_h{}", "tx{}_{}", "day{}/ch{}", "F29{}_S3_C{}", "run-{}-mic-{}"]
)
def test_the_offered_pattern_gives_the_hydrophones_of_a_transmission_one_packet(folder, name):
    path = folder([name.format(tx, hydrophone) for tx in (7, 8) for hydrophone in (1, 2)])
    data = read(path, patterns=[offered_pattern(path)])
    assert data.packet[::2].tolist() == [0, 0, 1, 1]
    assert data.hydrophone[::2].tolist() == [1, 2, 1, 2]
    assert read(path, files="separate").packet[::2].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["tx{}_hyd{}_blk{}", "pkt{0}/Block{1}{2}", "run{}_ch{}_sym{}"])
def test_blocks_in_files_of_their_own_share_their_packet(folder, name):
    path = folder(
        [name.format(tx, h, block) for tx in (1, 2) for h in (1, 2) for block in (1, 2, 3)]
    )
    assert read(path, patterns=[offered_pattern(path)]).packet.tolist() == [0] * 12 + [1] * 12


def test_a_folder_for_each_hydrophone(folder):
    path = folder(["phone1/tx1", "phone1/tx2", "phone2/tx1", "phone2/tx2"])
    assert read(path, patterns=[offered_pattern(path)]).packet[::2].tolist() == [0, 1, 0, 1]


def test_a_pattern_can_state_the_packet(folder):
    path = folder(["0900_p4_north", "0901_p4_south", "0930_p9_north", "0931_p9_south"])
    data = read(path, patterns=["*_p{packet}_{hydrophone}.npz"])
    assert data.packet[::2].tolist() == [4, 4, 9, 9]
    assert data.hydrophone[::2].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("tx*_hyd{hydrophone}", "does not match 'tx2'"),
        ("tx*", "needs fields"),
        ("*{hydrophone}", "needs fields"),
        ("{a}_{a}", "needs fields"),
    ],
)
def test_a_pattern_that_cannot_be_followed_is_refused(folder, pattern, message):
    with pytest.raises(UserError, match=message):
        read(folder(["tx1_hyd1", "tx1_hyd2", "tx2"]), patterns=[pattern])


@pytest.mark.parametrize("names", [["hyd1", "hyd2"], ["a1", "a2", "b1", "b2"]])
def test_single_cirs_that_may_share_a_transmission_are_asked_about(write, cirs, tmp_path, names):
    for name in names:
        write(f"{name}.npz", cir=cirs(10), ber=0.1)
    with pytest.raises(UserError, match="--files separate"):
        read(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        ["ch1", "ch2"],
        ["north", "south"],
        ["depth10m", "depth20m"],
        {"north": {"hydrophone": 1}, "south": {"hydrophone": 1}},
        {"north": {"hydrophone": 1}, "south": {"hydrophone": 2}},
        {"a": {"packet": [0, 1]}, "b": {"packet": [0, 1]}},
    ],
)
def test_files_that_may_or_may_not_share_transmissions_are_asked_about(folder, files):
    path = folder(files)
    with pytest.raises(UserError, match=r"(?=.*--files separate).*--files hydrophones"):
        read(path)
    assert read(path, files="hydrophones").packet.tolist() == [0, 1, 0, 1]
    apart = read(path, files="separate").packet
    assert not set(apart[:2]) & set(apart[2:])


def test_stated_packets_are_kept_where_they_cannot_clash(folder):
    files = {name: {"packet": [4, 9], "hydrophone": k} for k, name in enumerate("ab")}
    assert read(folder(files | {"c": {"packet": 12, "hydrophone": 0}})).packet.tolist() == [
        *(4, 9, 4, 9, 12, 12)
    ]


def test_hydrophones_in_one_file_do_not_straddle_a_split(write, cirs, bers):
    rows = {"cir": cirs(8, 10), "ber": bers(8), "hydrophone": [1] * 4 + [2] * 4}
    assert read(write("a.npz", **rows)).packet.tolist() == [0, 1, 2, 3] * 2
    assert read(write("b.npz", **rows, block=[0, 1] * 4)).packet.tolist() == [0, 0, 1, 1] * 2
    with pytest.raises(UserError, match="different numbers of rows"):
        read(write("c.npz", **rows | {"hydrophone": [1] * 5 + [2] * 3}))
    with pytest.raises(UserError, match="start again from one number"):
        read(write("d.npz", cir=cirs(6, 10), ber=bers(6), block=[0, 0, 0, 1, 1, 1]))


def test_one_table_spread_over_files(write, cirs, bers, tmp_path):
    cir, ber = cirs(6, 10), bers(6)
    for name, values in {"cir_re": cir.real, "cir_im": cir.imag, "ber": ber}.items():
        write(f"{name}.npy", values)
    write("packet.csv", "packet,day\nb,1\nb,1\na,1\na,1\nc,2\nc,2\n")
    data = read(tmp_path, in_order=True)
    assert_array_equal(data.cir, cir)
    assert_array_equal(data.ber, ber)
    assert data.packet.tolist() == [0, 0, 1, 1, 2, 2]


def test_an_odd_file_out_is_not_passed_over(folder, write, cirs):
    path = folder(["tx1", "tx2"])
    write("in/tx3.npz", cir=cirs(10))
    with pytest.raises(UserError, match="no 'ber' for 'tx3'"):
        read(path)
    write("in/tx3.npz", ber=[0.5, 0.5])
    with pytest.raises(UserError, match=r"tx3.npz: .* 2 row\(s\) for 4 CIR"):
        read(path)
    write("in/tx3.npz", samples=np.ones(9))
    with pytest.raises(UserError, match=r"tx3\.npz holds no CIRs"):
        read(path)


def test_one_file_in_two_formats_is_not_read_twice(folder, write, cirs, bers):
    path = folder(["tx1", "tx2"])
    write("in/tx2.mat", cir=cirs(2, 10), ber=bers(2))
    with pytest.raises(UserError, match=r"tx2\.mat, tx2\.npz each hold"):
        read(path)


def test_one_simulated_file_makes_the_mixture_simulated(folder):
    assert read(folder({"tx1": {}, "tx2": {"kind": "simulated"}})).provenance.kind == "simulated"


@pytest.mark.parametrize("suffix", [".h5", ".mat"])
def test_generated_files_keep_their_draws_and_receivers(cirs, bers, tmp_path, suffix):
    parts = [
        Dataset(
            cirs(2, 10),
            ber=bers(2),
            packet=[0, 1],
            sample_rate_hz=8000,
            provenance=Provenance("simulated", recipe='{"modem": {}, "draws": "a"}', seed=seed),
            **receiver,
        )
        for seed, receiver in enumerate([{}, {"code_rate": 0.5, "n_combined": 3}])
    ]
    for k, part in enumerate(parts):
        save(part, tmp_path / f"{k}{suffix}")
    data = import_files(tmp_path, ImportOptions(files="separate")).data
    assert len(data.provenance.draws) == 2
    assert data.provenance.draws == concatenate(parts).provenance.draws
    assert data.code_rate.tolist() == [1, 1, 0.5, 0.5]
    assert data.n_combined.tolist() == [1, 1, 3, 3]


@pytest.mark.parametrize(
    "name", ["decoded_ber", "decodedBER", "BER_decoded", "ber_post_fec", "BER_after_decoding"]
)
def test_the_ber_after_decoding_is_never_the_label(write, cirs, name):
    beside = {name: np.zeros(3), "codeRate": "1/2"}
    assert read(write("a.mat", h=cirs(3, 10), **beside), axes=["row", "tap"]).ber is None
    data = read(write("b.mat", h=cirs(3, 10), raw_ber=np.full(3, 0.25), **beside))
    assert data.ber.tolist() == [0.25] * 3
    assert (data.decoded_ber is None) == (name == "BER_after_decoding")
