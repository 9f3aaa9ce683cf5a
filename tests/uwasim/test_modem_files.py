"""A modem's map, pilots and preamble come from files, and leave none in a recipe."""

import json

import numpy as np
import pytest
import soundfile
from scipy.signal import chirp

from uwadata.errors import UserError
from uwasim.link.modem import Modem
from uwasim.link.preamble import preamble
from uwasim.scenario.reading import load_modem
from uwasim.scenario.recipe import load_recipe

ROLES = np.array([2, 1, 2, 2] * 7 + [2, 1, 2, 0])
SENT = np.exp(0.5j * np.pi * np.random.default_rng(0).integers(4, size=(3, 32))) * (ROLES > 0)
SENT[:, ROLES == 1] = PILOTS = SENT[0, ROLES == 1]
BAND = {"carrier_hz": 12_000, "bandwidth_hz": 4000}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("map.txt", ROLES, "%d")


def modem_of(**keys):
    return load_modem(Modem(**BAND), {f"modem.{k.replace('__', '.')}": v for k, v in keys.items()})


def test_files_are_found_beside_their_toml_and_leave_numbers_in_the_recipe(tmp_path):
    (folder := tmp_path / "rig").mkdir()
    in_fft_order = {"carrier_map": np.fft.ifftshift(ROLES), "sent": np.fft.ifftshift(SENT, 1)}
    np.savez(folder / "own.npz", **in_fft_order)
    table = """[modem]
    carrier_map = { file = "own.npz", order = "fft" }
    pilot_symbols = { file = "own.npz", variable = "sent", order = "fft" }
    """
    (folder / "modem.toml").write_text(table)
    modem = load_modem("rig/modem.toml", {})
    assert modem.carrier_map == tuple(ROLES)
    np.testing.assert_allclose(modem.carriers.pilot_symbols, PILOTS, atol=1e-6)

    narrow = load_modem("rig/modem.toml", {"modem.carrier_map.leave_out": [8, 4]})
    assert narrow.carrier_map == (*[3] * 8, *ROLES[8:-4], *[3] * 4)
    np.testing.assert_allclose(narrow.carriers.pilot_symbols, PILOTS[2:-1], atol=1e-6)
    with pytest.raises(UserError, match="order"):  # another file need not share that one's
        load_modem("rig/modem.toml", {"modem.carrier_map": "map.txt"})

    settings = {"modem.carrier_map.order": "rising", "modem.carrier_map": "map.txt"}
    recipe = load_recipe("space08-sim", {**settings, "modem.subcarriers": 32})
    assert json.loads(recipe.to_json())["modem"]["carrier_map"] == ROLES.tolist()
    assert recipe.files[-1].name == "map.txt"


@pytest.mark.parametrize(
    ("values", "order"),
    [
        (PILOTS, "rising"),
        (PILOTS[1:], "rising"),
        (np.roll(PILOTS[1:], -3), "fft"),
        (np.c_[PILOTS.real, PILOTS.imag], "rising"),
        (SENT[0] * (ROLES == 1), "rising"),
        (3 * SENT.T, "rising"),
    ],
)
def test_pilots_are_one_a_pilot_or_one_a_subcarrier(values, order):
    np.save("pilots.npy", values)
    modem = modem_of(
        carrier_map={"file": "map.txt", "order": "rising", "leave_out": [4, 0]},
        pilot_symbols="pilots.npy",
        pilot_symbols__order=order,
    )
    np.testing.assert_allclose(modem.carriers.pilot_symbols, PILOTS[1:], atol=1e-6)


def test_a_training_block_is_the_first_of_a_packets_symbols():
    np.save("sent.npy", SENT)
    modem = modem_of(
        carrier_map={"file": "map.txt", "order": "rising"},
        pilot_symbols={"file": "sent.npy", "order": "rising"},
        training_interval=2,
    )
    np.testing.assert_allclose(modem.carriers.pilot_symbols, SENT[0, :-1], atol=1e-6)


@pytest.mark.parametrize(("name", "rate_hz"), [("a.wav", 44_100), ("a.txt", 96_000)])
def test_a_recorded_chirp_is_the_modems_own_at_baseband(name, rate_hz):
    samples = chirp(np.arange(rate_hz // 10) / rate_hz, 10_500, 0.1, 13_500)
    soundfile.write("a.wav", np.c_[0 * samples, samples / 2], rate_hz)
    np.savetxt("a.txt", samples)
    given = preamble(modem_of(preamble=name, preamble__sample_rate_hz=rate_hz))
    time_s = np.arange(400) / 4000
    expected = np.exp(2j * np.pi * (-1500 * time_s + 15_000 * time_s**2))
    assert np.vdot(expected, given).real > 0.999 * np.linalg.norm(given) * 20


@pytest.mark.parametrize(
    ("keys", "values", "message"),
    [
        ({"carrier_map": "a.npy"}, ROLES, r"modem\.carrier_map\.order to 'rising'"),
        ({"carrier_map": "a.npy", "carrier_map__order": "fft"}, ROLES + 2, "0 for a null"),
        ({"carrier_map": "a.npy", "carrier_map__ordre": "fft"}, ROLES, "carrier_map.order'"),
        ({"carrier_map": "b.npy"}, ROLES, r"no file b\.npy"),
        ({"pilot_symbols": "a.npy", "pilot_symbols__order": "fft"}, PILOTS, "256 pilots"),
        (
            {"pilot_symbols": "a.npy", "pilot_symbols__order": "fft"},
            np.outer([1, 1j], np.ones(1024)),
            "not the same in every block",
        ),
        ({"preamble": "a.npy"}, np.cos(np.arange(4800)), r"modem\.preamble\.sample_rate_hz"),
        ({"preamble": "a.npy", "preamble__sample_rate_hz": 48}, np.ones(4800), "limit"),
        ({"preamble": "a.npy", "preamble__sample_rate_hz": 24e3}, np.ones(4800), "cannot hold"),
        ({"preamble": "a.npy", "preamble__sample_rate_hz": 48e3}, np.ones(4800), "silent"),
    ],
)
def test_what_a_file_leaves_open_is_asked(keys, values, message):
    np.save("a.npy", values)
    with pytest.raises(UserError, match=message):
        modem_of(**keys)


def test_a_real_modems_file_serves_as_it_is(shared):
    source = {"file": shared / "measured" / "subcarriers.npz", "order": "fft"}
    modem = modem_of(
        carrier_map={**source, "leave_out": [144, 0]}, pilot_symbols={**source, "variable": "sent"}
    )
    assert (modem.subcarriers, modem.n_pilots, modem.n_bits) == (2048, 476, 2640)


def test_a_map_whose_heading_is_a_number_gets_a_question():
    np.savetxt("map.txt", ROLES, "%d", header="0", comments="")  # as pandas writes a column
    keys = {"carrier_map": "map.txt", "carrier_map__order": "rising"}
    with pytest.raises(UserError, match="33 values, an odd number"):
        modem_of(**keys)
    assert modem_of(**keys, subcarriers=33).carrier_map == (0, *ROLES)
