import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from uwadata.errors import UserError
from uwadata.files import load
from uwadata.importing import ImportOptions, import_files

FORMATS = [("x.mat", False), ("x.mat", True), ("x.npz", False), ("x.h5", False)]
RATE = {"sample_rate_hz": 8000}


def read(path, **options):
    return import_files(path, ImportOptions(**options)).data


@pytest.mark.parametrize(("name", "v73"), FORMATS)
def test_the_datasets_own_names_need_no_options_and_no_decisions(write, cirs, bers, name, v73):
    cir, ber, packet = cirs(6, 10), bers(6), [7, 7, 3, 3, 9, 9]
    path = write(name, v73=v73, cir=cir, ber=ber, packet=np.array(packet), **RATE)
    imported = import_files(path)
    assert_array_equal(imported.data.cir, cir)
    assert_array_equal(imported.data.ber, ber)
    assert imported.data.packet.tolist() == packet
    assert imported.data.provenance.kind == "measured"
    assert imported.decisions == ()


@pytest.mark.parametrize(("name", "v73"), FORMATS)
@pytest.mark.parametrize(
    "arrange",
    [
        lambda h: {"H_est": h},
        lambda h: {"CIR": h.T},
        lambda h: {"hRe": h.real, "hIm": h.imag},
        lambda h: {"cir": {"real": h.real.T, "imag": h.imag.T}},
        lambda h: {"I": h.real, "Q": h.imag},
        lambda h: {"X": np.stack([h.real, h.imag], axis=-1)},
        lambda h: {"cirs": np.stack([h.real, h.imag], axis=1)},
        lambda h: {"rx": {"deep": {"chan": h}}, "pilots": h[0]},
    ],
)
def test_other_names_and_arrangements_give_the_same_rows(write, cirs, bers, name, v73, arrange):
    cir, ber = cirs(6, 10), bers(6)
    path = write(name, v73=v73, **arrange(cir), out={"uncodedBER": ber}, Fs=8000, note=3)
    imported = import_files(path)
    assert_array_equal(imported.data.cir, cir)
    assert_array_equal(imported.data.ber, ber)
    assert "sample_rate_hz is 'Fs', 8000 Hz." in imported.decisions
    assert "note" in imported.unused


def test_a_struct_array_is_stacked(write, cirs, bers):
    cir, ber = cirs(5, 5), bers(5)  # square, but each element holds one CIR
    results = np.array([*zip(cir, ber, strict=True)], [("h", object), ("ber", object)])
    data = read(write("x.mat", results=results, fs=8000))
    assert_array_equal(data.cir, cir)
    assert_array_equal(data.ber, ber)


def test_each_element_of_a_ragged_struct_array_is_a_packet(write, cirs, bers):
    cir, ber = [cirs(3, 10), np.empty(0), cirs(2, 12)], [bers(3), np.empty(0), bers(2)]
    fields = [("h", object), ("ber", object), ("wind", object)]
    path = write("x.mat", tx=np.array([*zip(cir, ber, [4, 5, 6], strict=True)], fields), fs=8000)
    data = read(path, conditions=["wind"])
    assert data.packet.tolist() == [0, 0, 0, 1, 1]
    assert data.conditions["wind"].tolist() == [4, 4, 4, 6, 6]
    assert_array_equal(data.cir[3:], cir[2])
    assert_array_equal(data.ber, np.concatenate(ber))


def test_cells_of_unequal_cirs_are_padded(write, cirs, bers):
    cells, ber = [cirs(8), cirs(10), cirs(9)], bers(3)
    data = read(write("x.mat", v73=True, h=cells, ber=ber, packet=np.array([7, 7, 8]), fs=8000))
    assert data.n_taps.tolist() == [8, 10, 9]
    assert data.packet.tolist() == [7, 7, 8]
    assert_array_equal(data.ber, ber)


def test_cells_of_a_v73_file_are_stacked(write, cirs, bers):
    cir, ber = cirs(3, 4, 10), bers(3, 4)
    path = write("x.mat", v73=True, h=list(cir), ber=list(ber), fs=8000, kind="simulated")
    data = read(path, axes=("packet", "block", "tap"))
    assert_array_equal(data.cir, cir.reshape(12, 10))
    assert data.provenance.kind == "simulated"


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 3, 0, 1)])
def test_extra_axes_become_positions(write, cirs, bers, order):
    cir, ber = cirs(3, 4, 2, 10), bers(3, 4, 2)
    path = write("x.mat", cir=cir.transpose(order), ber=ber, wind=[5, 6, 7], **RATE)
    with pytest.raises(UserError, match=r"extra axes.*--axes"):
        read(path)
    axes = [("packet", "block", "hydrophone", "tap")[k] for k in order]
    data = read(path, axes=axes, conditions=["wind"])
    assert len(data) == 24
    assert_array_equal(data.cir, cir[data.packet, data.block, data.hydrophone])
    assert_array_equal(data.ber, ber[data.packet, data.block, data.hydrophone])
    assert_array_equal(data.conditions["wind"], 5 + data.packet)


def test_a_vector_of_packets_names_its_axis(write, cirs, bers):
    data = read(write("x.npz", cir=cirs(4, 3, 10), ber=bers(4, 3), packet=[5, 6, 9], **RATE))
    assert data.packet.tolist() == [5, 6, 9] * 4


def test_error_counts_give_the_ber(write, cirs):
    path = write("x.mat", h=cirs(3, 10), numErrors=[0, 5, 20], bits=np.ones(50), fs=8000)
    with pytest.raises(UserError, match="--bits"):
        read(path)
    assert read(path, columns={"n_bits": "100"}).ber.tolist() == [0, 0.05, 0.2]
    with pytest.raises(UserError, match="more errors than bits"):
        read(path, columns={"n_bits": 10})


def test_a_square_matrix_is_never_guessed(write, cirs, bers):
    cir = cirs(8, 8)
    path = write("x.mat", cir=cir, ber=bers(8), **RATE)
    with pytest.raises(UserError, match=r"square.*--axes row,tap"):
        load(path)
    assert_array_equal(read(path, axes=("tap", "row")).cir, cir.T)


def test_percent_is_never_guessed(write, cirs):
    path = write("x.npz", cir=cirs(3, 10), ber=[0.5, 2, 12], **RATE)
    with pytest.raises(UserError, match="--ber-unit percent"):
        read(path)
    assert_allclose(read(path, ber_unit="percent").ber, [0.005, 0.02, 0.12])
    named = write("y.npz", cir=cirs(3, 10), ber_pct=[0.1, 0.2, 0.3], **RATE)
    assert_allclose(read(named).ber, [0.001, 0.002, 0.003])


def test_nan_rows_are_dropped_only_on_request(write, cirs, bers):
    cir, ber = cirs(6, 10), bers(6)
    cir[4, 2] = ber[1] = np.nan
    path = write("x.npz", cir=cir, ber=ber, **RATE)
    with pytest.raises(UserError, match=r"2 of 6 rows have NaN.*first in CIR 2 of 'x'.*--drop-nan"):
        read(path)
    assert_array_equal(read(path, drop_nan=True).cir, cir[[0, 2, 3, 5]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ber": np.full(5, 0.1)}, r"lengths do not match.*'ber' \(5 real\).*6 x 10"),
        ({"ber": 0.1}, "lengths do not match"),
        ({"packet": np.arange(4)}, "lengths do not match"),
        ({"fs": None, "rate": 4000}, r"sample rate is missing.*--sample-rate.*'rate' = 4000"),
        ({"fs": 9.6}, "may be in kHz.*--sample-rate 9600"),
        ({"fs": 48_000}, "rate of the recording.*--sample-rate 48000"),
        ({"fc": 3000}, "rate of the recording.*--sample-rate 8000"),
        ({"ber": [0.1, 0, 0, 0, 0, 0.7]}, "looks like percent"),
        ({"g": np.ones((6, 10), complex)}, "'h'.*'g'.*--cir NAME"),
        ({"ber": None, "ber_a": np.zeros(6), "ber_b": np.zeros(6)}, "'ber_a'.*'ber_b'.*--ber"),
        ({"ber": np.full(6, 0.8)}, "looks like percent.*--ber-unit fraction"),
        ({"ber": np.full(6, -2.0)}, "below 0"),
        ({"ber": np.array([None] * 6)}, "pickled"),
        ({"ber": None}, "no labels beside it.*--axes"),
        ({"n_errors": np.full(6, 90), "n_bits": 100}, "not the error count.*--errors none"),
        ({"h": np.ones((6, 10))}, "not complex.*--parts"),
        ({"h": None}, "no complex array.*'ber'.*--cir"),
        ({"ber": None, "fs_t": 7.8}, "sounded channel.*uwabench replay"),
        ({"kind": "synthetic"}, "synthetic.*--kind"),
    ],
)
def test_each_problem_has_its_own_message(write, cirs, bers, changes, message):
    variables = {"h": cirs(6, 10), "ber": bers(6), "fs": 8000} | changes
    with pytest.raises(UserError, match=message):
        read(write("x.npz", **{k: v for k, v in variables.items() if v is not None}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"n_bits": 0}}, "--bits 0 is out of range"),
        ({"columns": {"packet": "pakcet"}}, "no variable for --packet pakcet"),
        ({"columns": {"packet": "objects"}}, "pickled.*cannot be read"),
        ({"ber_unit": "per cent"}, "Did you mean 'percent'"),
        ({"imag": "a"}, "--imag needs --cir"),
        ({"cir": "a", "imag": "b"}, "no variable 'b'"),
        ({"cir": "a", "imag": "ber"}, "must be real and of one shape"),
        ({"cir": "a", "axes": ("row", "part", "tap")}, "'part', but it is not 2 long"),
        ({"cir": "a", "parts": "halves", "axes": ("row", "block", "tap")}, "lengths do not match"),
        ({"parts": "halves", "cir": "h"}, "even number of real values"),
        ({"axes": ("tap",)}, "--axes tap does not fit"),
        ({"axes": ("row", "row")}, "name each axis once"),
    ],
)
def test_a_wrong_answer_has_its_own_message(write, cirs, bers, options, message):
    others = {"a": np.ones((6, 3, 4)), "objects": np.array([None])}
    with pytest.raises(UserError, match=message):
        read(write("x.npz", h=cirs(6, 10), ber=bers(6), fs=8000, **others), **options)


def test_axes_may_leave_out_those_of_length_one(write, cirs):
    cir = cirs(6, 10)
    path = write("x.npz", cir=np.stack([cir.real, cir.imag])[:, :, None], **RATE)
    assert_array_equal(read(path, axes=("part", "row", "tap")).cir, cir)


def test_labels_in_the_order_of_the_axes_tell_two_of_one_length_apart(write, cirs, bers):
    cir = cirs(4, 3, 4)
    data = read(write("x.npz", cir=cir, ber=bers(4, 3), packet=[5, 6, 9], **RATE))
    assert_array_equal(data.cir, cir.reshape(12, 4))
    with pytest.raises(UserError, match="extra axes"):
        read(write("y.npz", cir=cir, **RATE))


def test_a_vector_that_fits_two_axes_is_not_placed_by_chance(write, cirs, bers):
    path = write("x.npz", cir=cirs(3, 3, 10), ber=bers(3, 3), wind=[5, 6, 7], **RATE)
    with pytest.raises(UserError, match="more than one axis"):
        read(path, axes=("packet", "block", "tap"), conditions=["wind"])


def test_packets_in_text_keep_their_numbers(write, cirs, bers):
    path = write("x.npz", cir=cirs(3, 10), ber=bers(3), packet=["12", "07", "7"], **RATE)
    assert read(path).packet.tolist() == [12, 7, 7]


def test_a_matrix_of_labels_is_no_candidate_for_real_cirs(write, cirs, bers):
    cir = cirs(3, 4, 10)
    path = write("x.npz", x=cir.view(np.float32), ber=bers(3, 4), **RATE)
    data = read(path, parts="interleaved", axes=("packet", "block", "tap"))
    assert_array_equal(data.cir, cir.reshape(12, 10))


def test_the_oracles_ber_is_not_a_rival_and_a_count_is_not_a_position(write, cirs, bers):
    ber = bers(6)
    path = write("x.npz", cir=cirs(6, 10), rawBER=ber, ber_oracle=ber / 2, packets=3, **RATE)
    data = read(path, kind="simulated")
    assert_array_equal([data.ber, data.ber_oracle], [ber, ber / 2])
    assert data.packet is None


def test_an_array_of_fractions_is_not_taken_for_the_ber(write, cirs, bers):
    ber = bers(6)
    path = write("x.mat", a=cirs(6, 10), b=ber, fs=8000)
    with pytest.raises(UserError, match="--ber NAME"):
        read(path)
    assert_array_equal(read(path, columns={"ber": "b"}).ber, ber)
    assert read(path, axes=("row", "tap")).ber is None


@pytest.mark.parametrize("axes", [("row", "tap"), ("tap", "row")])
def test_the_delay_axis_is_not_guessed_from_the_values(write, cirs, axes):
    cir = cirs(30, 40)
    path = write("x.npz", cir=cir if axes[0] == "row" else cir.T, **RATE)
    with pytest.raises(UserError, match=r"--axes row,tap.*--axes tap,row"):
        load(path)
    assert_array_equal(read(path, axes=axes).cir, cir)


def test_a_rate_whose_name_says_that_it_is_the_taps_is_not_asked_about(write, cirs, bers):
    path = write("x.npz", cir=cirs(6, 10), ber=bers(6), fs_delay=48_000)
    assert read(path).sample_rate_hz[0] == 48_000


def test_a_frequency_response_becomes_a_cir(write, cirs, bers):
    cir = cirs(6, 10)
    path = write("x.mat", H_freq=np.fft.fft(cir).T, ber=bers(6), **RATE)
    with pytest.raises(UserError, match="--domain frequency"):
        read(path)
    assert_allclose(read(path, domain="frequency").cir, cir, atol=1e-6)


def test_simulated_data_cannot_be_declared_measured(write, cirs, bers):
    path = write("x.npz", cir=cirs(6, 10), ber=bers(6), kind=b"Simulated", **RATE)
    with pytest.raises(UserError, match="cannot be measured"):
        read(path, kind="measured")


@pytest.mark.parametrize(
    "sign",
    [
        {"ber_oracle": np.full(6, 0.1)},
        {"simulator_version": 1},
        {"isSimulated": True},
        {"kind": np.array("simulated", object)},
    ],
)
def test_a_simulation_that_lost_its_kind_does_not_pass_for_measured(write, cirs, bers, sign):
    path = write("x.npz", cir=cirs(6, 10), ber=bers(6), **sign, **RATE)
    with pytest.raises(UserError, match="Say which it is with --kind"):
        read(path)
    assert read(path, kind="simulated").provenance.kind == "simulated"


def as_csv(header, values):
    lines = [",".join(str(cell).strip("()").removesuffix("+0j") for cell in row) for row in values]
    return "\n".join([",".join(header), *lines])


def test_numbered_columns_of_a_table_are_taps(write, cirs, bers):
    cir, ber = cirs(12, 12), bers(12)
    header = ["BER (%)", *(f"{part}_{k}" for k in range(12) for part in ("Re", "Im"))]
    path = write("x.csv", as_csv(header, np.column_stack([100 * ber, cir.view(np.float32)])))
    data = read(path, columns=RATE)
    assert_array_equal(data.cir, cir)
    assert_allclose(data.ber, ber)


def test_a_missing_tap_column_is_not_closed_up(write, cirs, bers):
    path = write("x.csv", as_csv(["ber", "h0", "h1", "h3"], np.c_[bers(5), cirs(5, 3)]))
    with pytest.raises(UserError, match="column number 2 is missing"):
        read(path, columns=RATE)


def test_a_column_keeps_its_meaning_whatever_its_punctuation(write, cirs, bers):
    header = ["BER", "Pkt No.", "wind (m/s)", "h0", "h1", "h2"]
    path = write("x.csv", as_csv(header, np.c_[bers(4), [1, 1, 2, 2], [5, 6, 7, 8], cirs(4, 3)]))
    data = read(path, columns=RATE, conditions=["wind (m/s)"])
    assert data.packet.tolist() == [1, 1, 2, 2]
    assert data.conditions["wind_m_s"].tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize(("name", "value"), [("rate", 6), ("fs_kHz", 250)])
def test_a_named_rate_in_kilohertz_is_not_taken_for_hertz(write, cirs, bers, name, value):
    path = write("x.npz", cir=cirs(6, 10), ber=bers(6), **{name: value})
    with pytest.raises(UserError, match=f"--sample-rate {value}000"):
        read(path, columns={"sample_rate_hz": name})


def test_a_real_column_beside_complex_ones_may_be_a_label_or_a_tap(write, cirs, bers):
    cir, ber = cirs(6, 10), bers(6)
    path = write("x.csv", as_csv([], np.column_stack([cir, ber])))
    with pytest.raises(UserError, match=r"'x'.*'complex_columns'.*--cir"):
        read(path, columns=RATE)
    data = read(path, cir="complex_columns", columns=RATE | {"ber": "column_11"})
    assert_array_equal(data.cir, cir)
    assert_allclose(data.ber, ber)
    assert read(path, cir="x", axes=("row", "tap"), columns=RATE | {"ber": "none"}).n_taps[0] == 11


@pytest.mark.parametrize("parts", ["interleaved", "halves"])
def test_a_bare_table_of_real_numbers_needs_its_parts_named(write, cirs, bers, parts):
    cir = cirs(6, 10)
    values = cir.view(np.float32) if parts == "interleaved" else np.hstack([cir.real, cir.imag])
    path, labels = write("cir.csv", as_csv([], values)), write("ber.csv", as_csv([], bers(6, 1)))
    with pytest.raises(UserError, match="--parts interleaved"):
        read(path, labels=[labels], columns=RATE)
    assert_array_equal(read(path, labels=[labels], columns=RATE, parts=parts).cir, cir)


def test_a_matlab_file_of_counted_errors_loads_with_no_options(write, cirs):
    counts = {"n_errors": np.arange(6.0), "n_bits": 2640.0, "packet": np.repeat([1.0, 2, 3], 2)}
    data = load(write("x.mat", compress=True, cir=cirs(6, 10), **counts, **RATE))
    assert_allclose(data.ber, np.arange(6) / 2640)
    assert data.packet.tolist() == [1, 1, 2, 2, 3, 3]


def test_real_receptions_load_with_no_options(shared):
    data = load(shared / "measured" / "pairs.mat")
    # The figures are those of the README beside the file.
    assert data.cir.shape == (105, 476)
    assert len(np.unique(data.packet)) == 3
    assert set(data.n_bits) == {2640}


def test_a_sounded_channel_is_sent_to_replay_before_it_is_read(write):
    path = write("channel.h5", params={"fs_time": 40.0})
    with h5py.File(path, "a") as file:
        file.create_dataset("h_hat", (10**6, 24, 300), np.complex64, chunks=(1, 1, 300))
    with pytest.raises(UserError, match="uwabench replay"):
        read(path)


@pytest.mark.parametrize("name", ["conditions", "labels", "axes", "patterns"])
def test_one_string_is_not_taken_for_a_list_of_letters(name):
    with pytest.raises(UserError, match=rf"{name}=\['row', 'tap'\]"):
        ImportOptions(**{name: "row,tap"})
