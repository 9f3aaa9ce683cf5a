import numpy as np
import pytest

from uwasim.link.modem import Modem
from uwasim.link.receiver import demodulate
from uwasim.link.waveform import hard_bits, sent_symbols


def leaked_share(change, depth):
    """A ramp's power is 1 / 12, of which 1 / (2 pi d)^2 goes d subcarriers up, and as much down."""
    return change**2 * (1 / 12 - sum(2 / (2 * np.pi * d) ** 2 for d in range(1, depth + 1)))


@pytest.mark.parametrize(
    "keys", [{}, {"guard": "cyclic"}, {"guard": "cyclic", "guard_s": 0.005}], ids=str
)
def test_it_removes_the_errors_that_leaks_within_its_band_cause(link, keys):
    modem = Modem(blocks=20, offset_search=0, nulls=0, **keys)
    fading = link(modem, snr=1000, change=0.6, delays=tuple(range(0, 100, 2)))
    floors = [link.rayleigh_ber(1 / (1e-3 + leaked_share(0.6, depth)), 0.5) for depth in (0, 1, 3)]
    ours = [fading.ber(), *(fading.ber(equaliser="banded", banded_depth=d) for d in (1, 3))]
    assert ours[0] == pytest.approx(floors[0], rel=0.1)
    assert ours[0] - np.array(ours[1:]) == pytest.approx(floors[0] - np.array(floors[1:]), rel=0.25)


def test_it_closes_most_of_the_gap_to_a_dense_mmse_solve_that_is_told_the_channel(link):
    modem = Modem(subcarriers=256, nulls=0, blocks=30, lead_taps=0, offset_search=0)
    fading = link(modem, snr=100, change=0.8)
    carriers, sent = modem.carriers, sent_symbols(fading.bits, modem)
    values = demodulate(fading.clean + fading.noise, modem).values[0]
    # A subcarrier's column is what the link makes of that tone alone, in every block.
    tones = np.fft.ifft(np.eye(256), norm="ortho")
    ramp = np.fft.fft(tones * ((np.arange(256) + 0.5) / 256 - 0.5), norm="ortho").T
    delayed = np.exp(-2j * np.pi * np.outer(fading.delays, np.fft.fftfreq(256)))
    n_errors = 0
    for block, heard in enumerate(values):
        gains, slope = (each[:, 0, block, 0] @ delayed for each in (fading.taps, fading.slopes))
        matrix = np.diag(gains) + slope[:, None] * ramp
        heard = heard - matrix[:, carriers.pilots] @ sent[block, carriers.pilots]
        data = matrix[:, carriers.data]
        solved = np.linalg.solve(data.conj().T @ data + np.eye(192) / 100, data.conj().T @ heard)
        n_errors += np.sum(hard_bits(solved, 2) != fading.bits[block])
    best, one_tap = n_errors / fading.bits.size, fading.ber()
    ours = fading.ber(equaliser="banded", banded_depth=4)
    assert best < ours < best + (one_tap - best) / 2


@pytest.mark.parametrize("snr", [2, 100])
def test_a_still_channel_costs_it_nothing(link, snr):
    still = link(Modem(blocks=20, offset_search=0), snr)
    assert still.ber(equaliser="banded", banded_depth=2) == pytest.approx(still.ber(), rel=0.01)
