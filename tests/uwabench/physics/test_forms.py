"""CIRs in the forms that people keep them in: `predict` is right, asks, or refuses."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import ndimage, signal

from uwabench import (
    Dataset,
    Inputs,
    Provenance,
    UserError,
    concatenate,
    load,
    predict,
    run,
    save,
    simulate,
    train,
)
from uwabench.cirs.forms import why_unreadable
from uwabench.models.physics.baselines import QFunction

RATE_HZ = 8000
PATHS = {32: 1, 37.4: 0.7j, 44.2: -0.5}
NOISE = 0.25
LINK = {"bandwidth_hz": RATE_HZ, "pilots": 256, "equaliser_taps": 128, "constellation": "qpsk"}
TRUE_RESPONSE = sum(g * np.exp(-2j * np.pi * np.fft.fftfreq(256) * t) for t, g in PATHS.items())
SNR_DB = 10 * np.log10(np.mean(np.abs(TRUE_RESPONSE) ** 2) / NOISE)
RAW, ERASED = {"raw": True}, {"noise_power": NOISE / 256}
AVERAGED = {"averaged": 20, "snr_db": SNR_DB}
STILL = {"modelled": True, "sir_db": np.inf}
MODELLED = {**STILL, "snr_db": SNR_DB}


def denoised(h):
    return h * (np.abs(h) > 2.4 * np.median(np.abs(h), axis=1, keepdims=True))


def averaged(h):
    return np.repeat(h.reshape(-1, 20, h.shape[1]).mean(axis=1), 20, axis=0)


def noise_free(h):
    return np.fft.ifft(TRUE_RESPONSE) * np.exp(1j * np.arange(len(h)))[:, None]


def oversampled(h):
    return signal.resample(h, 2 * h.shape[1], axis=1)


def with_hiss(h):
    wide = oversampled(h)
    hiss = np.random.default_rng(0).normal(0, 0.1, (*wide.shape, 2)) @ [1, 1j]
    return wide + np.fft.ifft(hiss * (np.abs(np.fft.fftfreq(512)) > 0.25), norm="ortho")


def at_passband(h):
    return (signal.resample(h, 6 * 256, axis=1) * 1j ** np.arange(6 * 256)).real


def opened_early(h):
    early = np.random.default_rng(0).normal(0, np.sqrt(NOISE / 512), (len(h), 150, 2)) @ [1, 1j]
    return np.hstack([early, h])


def bare(cir, ratio=1):
    return Dataset(cir, sample_rate_hz=ratio * RATE_HZ, provenance=Provenance("measured"))


@pytest.fixture(scope="module")
def link(toy_ofdm):
    X, ber = toy_ofdm(PATHS, NOISE, rows=100)
    return Dataset(X.cir, ber=ber, provenance=Provenance("simulated"), **X.columns)


@pytest.mark.parametrize("model", ["pretrained", "q-function"])
@pytest.mark.parametrize(
    ("form", "ratio", "facts"),
    [
        (oversampled, 2, RAW),
        (with_hiss, 2, RAW),
        (lambda h: signal.resample_poly(h, 7, 5, axis=1), 1.4, RAW),
        (lambda h: oversampled(h)[:, :320], 2, RAW),
        (at_passband, 6, {"raw": True, "carrier_hz": 12_000}),
        (opened_early, 1, RAW),
        (lambda h: h[:, :128], 1, RAW),
        (lambda h: h[:, 31:191], 1, RAW),
        (lambda h: h * (np.arange(256) < 128), 1, RAW),
        (lambda h: h[:, 24:64], 1, ERASED),
        (np.fft.fft, 1, {"raw": True, "spectrum": "fft"}),
        (lambda h: np.fft.fftshift(np.fft.fft(h), 1), 1, {"raw": True, "spectrum": "rising"}),
        (denoised, 1, ERASED),
        (denoised, 1, ERASED | {"snr_db": SNR_DB}),
        (lambda h: oversampled(denoised(h)), 2, ERASED),
        (averaged, 1, AVERAGED),
        (lambda h: oversampled(averaged(h)), 2, AVERAGED),
        (lambda h: (h + np.roll(h, 1, axis=0)) / 2, 1, AVERAGED | {"averaged": 2}),
        (noise_free, 1, MODELLED),
        (lambda h: noise_free(h)[:, 28:52], 1, MODELLED),
    ],
)
def test_given_the_facts_each_form_is_answered(link, model, form, ratio, facts):
    usual = np.abs(predict(link, model)["ber_predicted"] - link.ber).mean()
    found = predict(bare(form(link.cir), ratio), model, **LINK, **facts)["ber_predicted"]
    assert np.abs(found - link.ber).mean() < 1.5 * usual


@pytest.mark.parametrize(
    ("form", "ratio", "option"),
    [
        (lambda h: h, 1, "--raw"),
        (lambda h: h[:, :64], 1, "--pilots"),
        (oversampled, 2, "% of their band is empty"),
        (denoised, 1, "--noise-power"),
        (averaged, 1, "--averaged"),
        (noise_free, 1, "--modelled"),
        (np.fft.fft, 1, "--spectrum"),
    ],
)
def test_a_bare_file_gets_one_question(cli, link, tmp_path, form, ratio, option):
    file, out = tmp_path / "my cirs.mat", tmp_path / "ber.csv"
    scipy.io.savemat(
        file, {"cir": form(link.cir), "ber": link.ber, "sample_rate_hz": ratio * RATE_HZ}
    )
    asked = cli("predict", file, "--model", "q-function", "-o", out)
    assert option in " ".join(asked.err.split())
    assert not re.search(r"--[a-z-]+ \d", asked.err), "a sample value could be taken for the answer"
    assert not out.exists()


@pytest.mark.parametrize(
    ("form", "facts", "cause"),
    [
        (denoised, {"snr_db": SNR_DB}, "An SNR cannot stand in for it"),
        (denoised, {"noise_power": NOISE / 256 / 100}, "over 17 dB above the stated noise"),
        (denoised, {"raw": True}, "do not look like the raw"),
        (denoised, AVERAGED, "give each block's CIR"),
        (averaged, ERASED, "Hardly a tap"),
        (averaged, {"averaged": 20}, "--averaged BLOCKS --snr-db"),
        (averaged, AVERAGED | {"snr_db": SNR_DB + 6}, "the SNR is not these rows' own"),
        (lambda h: averaged(h * np.exp(0.25j * np.c_[:100])), AVERAGED, "the channel moves"),
        (noise_free, {"modelled": True, "snr_db": SNR_DB}, "--modelled --snr-db DB --sir-db"),
    ],
)
def test_a_fact_that_cannot_carry_the_answer_gets_none(link, form, facts, cause):
    with pytest.raises(UserError, match=cause.replace(" ", r"\s+")):
        predict(bare(form(link.cir)), "q-function", **LINK, **facts)


@pytest.fixture(scope="module")
def sea():
    data = simulate("space08-sim", packets=2, seed=11, jobs=1)
    return data.replace(provenance=Provenance("measured"))


@pytest.mark.parametrize("pilots", [64, 80, 256])
@pytest.mark.parametrize("facts", [RAW, {"averaged": 2, "snr_db": 9}, {"noise_power": 1e-9}])
def test_no_stated_fact_excuses_arrivals_that_were_cut_off(sea, pilots, facts):
    cut = sea.replace(cir=sea.cir[:, :64], n_taps=None, bandwidth_hz=sea.sample_rate_hz)
    with pytest.raises(UserError, match="arrivals were cut off"):
        predict(cut, "q-function", pilots=pilots, equaliser_taps=32, **facts)


@pytest.mark.parametrize("site", ["kwaug14-sim", "ice-sim", "vehicle-sim"])
def test_denoised_rows_get_back_their_faint_echoes_and_their_noises_colour(site):
    data = simulate(site, packets=4, seed=11, jobs=1, settings={"weather_packets": 0})
    floor = ndimage.uniform_filter1d(np.abs(data.cir).astype(float) ** 2, 64, mode="wrap").min(1)
    found = predict(data.replace(cir=denoised(data.cir)), noise_power=floor, snr_db="snr_db")
    assert found["ber_predicted"].mean() == pytest.approx(data.ber.mean(), rel=0.15)


def test_interference_fades_with_the_signal_and_so_costs_less_than_noise():
    data = bare(1j * (np.eye(1, 40) + 0.9 * np.eye(1, 40, 1)))
    noise, interference = (
        predict(data, "q-function", **LINK, modelled=True, snr_db=snr_db, sir_db=sir_db).iloc[0, 1]
        for snr_db, sir_db in ((10, np.inf), (np.inf, 10))
    )
    assert 0.003 < interference < noise / 2


def test_the_links_facts_do_not_vouch_for_the_noise(link):
    means = bare(averaged(link.cir)[::20])
    for data, facts in ((means, LINK), (means.replace(n_pilots=256), {})):
        with pytest.raises(UserError, match="--raw"):
            predict(data, **facts)
    with pytest.raises(UserError, match="--raw"):
        predict(link, pilots=512)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (np.abs, "phase is lost"),
        (lambda h: np.abs(h) ** 2, "phase is lost"),
        (lambda h: 20 * np.log10(np.abs(h)), "phase is lost"),
        (denoised, "zeros where noise should be"),
        (lambda h: denoised(oversampled(h)), "zeros where noise should be"),
        (averaged, "rows are identical"),
        (noise_free, "no noise floor"),
        (np.fft.fft, "look like frequency responses"),
        (lambda h: oversampled(h)[:, :256], "band is empty"),
        (with_hiss, "more taps than the link has pilots"),
        (lambda h: h[:, :50], "arrivals were cut off"),
        (lambda h: h[:, 28:72], "too few of those hold noise alone"),
    ],
)
def test_rows_that_contradict_their_file_get_no_answer(link, form, cause):
    with pytest.raises(UserError, match=cause.replace(" ", r"\s")):
        predict(link.replace(cir=form(link.cir), n_taps=None), "q-function")


def test_arrivals_that_outlast_the_pilots_are_refused():
    cir = 1j * (np.eye(1, 900, 10) + 0.7 * np.eye(1, 900, 400))
    with pytest.raises(UserError, match="last longer than the 256 taps"):
        predict(bare(cir), snr_db=20, **STILL, **LINK)


@pytest.mark.parametrize("snr_db", [4, 8])
def test_one_tap_and_an_snr_are_enough(toy_ofdm, snr_db):
    _, ber = toy_ofdm({32: 1}, 10 ** (-snr_db / 10))
    found = predict(bare([[1j]]), snr_db=snr_db, **STILL, **LINK)["ber_predicted"]
    assert found[0] == pytest.approx(ber.mean(), rel=0.12)


@pytest.mark.parametrize("site", ["space08-sim", "ice-sim", "vehicle-sim"])
def test_the_command_takes_a_sites_modem(cli, tmp_path, site):
    data, out = simulate(site, packets=1, seed=3, jobs=1), tmp_path / "ber.csv"
    wide = bare(oversampled(data.cir)).replace(sample_rate_hz=2 * data.sample_rate_hz)
    save(wide, file := tmp_path / "wide.npz")
    assert cli("predict", file, "--modem", site, "--raw", "-o", out).code == 0
    expected = predict(data, earlier_blocks=False)["ber_predicted"].to_numpy()
    assert pd.read_csv(out)["ber_predicted"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_an_snr_may_differ_by_row_and_each_row_is_answered_alone(link):
    levels = np.linspace(0, 15, 20)
    data = link[:20].replace(cir=noise_free(link.cir[:20]), conditions={"level": levels})
    together = predict(data, "q-function", snr_db="level", **STILL)["ber_predicted"]
    assert (np.diff(together) < 0).all()
    alone = predict(data[7].replace(link_snr_db=levels[7]), "q-function")["ber_predicted"]
    assert alone[0] == pytest.approx(together[7], rel=1e-4)


def test_stated_forms_survive_pooling_and_reach_a_model_in_the_benchmark(link):
    wide = link.replace(
        cir=oversampled(link.cir), n_taps=None, sample_rate_hz=2 * RATE_HZ, bandwidth_hz=RATE_HZ
    )
    modelled = link.replace(cir=noise_free(link.cir), link_snr_db=SNR_DB)
    erased = link.replace(cir=denoised(link.cir), erased_noise_power=NOISE / 256)
    parts = [link, wide, modelled, erased]
    pooled = QFunction().predict(Inputs.of(concatenate(parts)))
    assert pooled.reshape(4, -1).mean(axis=1) == pytest.approx(link.ber.mean(), rel=0.12)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (np.fft.fft, "frequency responses"),
        (oversampled, "band is empty"),
        (np.abs, "phase is lost"),
        (denoised, "zeros where noise should be"),
    ],
)
def test_a_run_does_not_rank_physics_on_rows_that_it_misreads(link, form, cause):
    data = bare(form(link.cir)).replace(ber=link.ber)
    models = ["dummy", "linear-cir", "q-function", "eesm"]
    board = run(models=models, data={"odd": data}, jobs=1)
    assert set(board.table.dropna(subset="rank")["model"]) == {"dummy", "linear-cir"}
    assert re.search(
        f"q-function cannot run on in-domain/odd.*{cause}", " ".join(repr(board).split())
    )


@pytest.mark.parametrize("name", ["pairs.mat", "aquaapp-pairs.npz"])
def test_measured_rows_are_readable(shared, name):
    assert why_unreadable(load(shared / "measured" / name)) is None


def test_raw_rows_are_readable_wherever_they_lie(sea):
    for shift in range(0, 256, 8):
        assert why_unreadable(sea.replace(cir=np.roll(sea.cir, shift, axis=1))) is None


def test_a_trained_model_asks_for_the_facts_that_it_was_trained_with(link):
    knowing, unknowing = train(link, "eesm"), train(bare(link.cir).replace(ber=link.ber), "eesm")
    with pytest.raises(UserError, match="--pilots"):
        predict(bare(link.cir), knowing)
    assert predict(bare(link.cir), unknowing)["ber_predicted"].mean() == pytest.approx(
        link.ber.mean(), rel=0.05
    )
    with pytest.raises(UserError, match="trained on raw CIRs, and these are CIRs with real values"):
        predict(bare(np.abs(link.cir)), unknowing)
    with pytest.raises(UserError, match="reads a receiver's raw CIRs"):
        train(link.replace(cir=denoised(link.cir)), "pretrained")


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"bandwidth_hz": 9000}, "exceeds 'sample_rate_hz'"),
        ({"constellation": "qspk"}, "Did you mean 'qpsk'"),
        ({"snr_db": "level"}, "Unknown column or condition"),
        ({"snr_db": float("nan")}, "NaN"),
        ({"noise_power": -30}, "not in decibels"),
        ({"pilots": 64, "equaliser_taps": 128}, "more taps than there are pilots"),
        ({"raw": True, "noise_power": 1}, "only one"),
        ({"averaged": 1}, "2 blocks or more"),
        ({"settings": {"modem.nulls": 8}}, "--modem"),
    ],
)
def test_bad_facts_are_named(link, facts, cause):
    with pytest.raises(UserError, match=cause):
        predict(link, **facts)


def test_a_short_window_is_not_spent_on_the_lead(toy_ofdm):
    X, ber = toy_ofdm({6: 1, 11.4: 0.7j, 17.2: -0.5}, NOISE, equaliser_taps=30)
    table = predict(Dataset(X.cir, provenance=Provenance("simulated"), **X.columns))
    assert table["ber_predicted"].mean() == pytest.approx(ber.mean(), rel=0.15)


def test_the_constellation_is_asked_for_unless_the_bits_are_those_of_the_papers_link(sea):
    unstated = sea.replace(bits_per_symbol=None)
    assert predict(unstated).equals(predict(sea))
    with pytest.raises(UserError, match="--constellation"):
        predict(unstated.replace(n_bits=2 * sea.n_bits))
