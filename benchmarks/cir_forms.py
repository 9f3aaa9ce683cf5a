"""What each form of CIR costs: python benchmarks/cir_forms.py

For each site it prints the MAE of `pretrained` on each form, over its MAE on the raw CIRs of the
same blocks, as a mean over two seeds. A dash is a refusal at both.
"""

from unittest import mock

import numpy as np
from scipy import ndimage, signal

from uwabench import UserError, predict, simulate
from uwasim.link.packet import send_packet
from uwasim.link.receiver import Receiver
from uwasim.link.synchronisation import synchronise
from uwasim.scenario.sites import site_names

SEEDS = (21, 22)
PACKETS = 20


def simulated(site, seed):
    """A site's data, and each block's true CIR: the estimate from pilots alone, with no noise."""
    true = []

    def send(channel, modem, *others, **options):
        pilots = np.zeros(modem.subcarriers, complex)
        pilots[modem.carriers.pilots] = modem.carriers.pilot_symbols
        block = np.pad(np.fft.ifft(pilots), (0, modem.period_samples - modem.subcarriers))
        sent, starts = np.zeros(modem.packet_samples, np.complex64), modem.layout.blocks
        sent[starts[0] : starts[-1] + modem.period_samples] = np.tile(block, modem.blocks)
        clocks = []

        def watched(*arguments, **named):
            clocks.append(synchronise(*arguments, **named))
            return clocks[0]

        with mock.patch("uwasim.link.packet.synchronise", watched):
            reception = send_packet(channel, modem, *others, **options)
        windows = channel.receive(sent)(clocks[0], starts, modem.window_samples)
        true.extend(Receiver().decode(windows, modem).cir)
        return reception

    with mock.patch("uwasim.campaigns.simulation.send_packet", send):
        data = simulate(site, packets=PACKETS, seed=seed, jobs=1, settings={"weather_packets": 0})
    return data, np.vstack(true)


def forms(data, true):
    """Each form's name, its rows, and the facts that they need."""
    cir, rate_hz = data.cir, data.sample_rate_hz[0]
    band, ambient_db = {"bandwidth_hz": rate_hz}, data.conditions["snr_db"]

    def stored(cir, ratio=1):
        return data.replace(cir=cir, n_taps=None, sample_rate_hz=ratio * rate_hz)

    wide = signal.resample(cir, 3 * cir.shape[1], axis=1)
    hiss = np.random.default_rng(0).normal(size=(*wide.shape, 2)) @ [1, 1j]
    hiss *= np.abs(np.fft.fftfreq(wide.shape[1])) > 1 / 6
    hiss = np.fft.ifft(hiss, norm="ortho") * np.median(np.abs(cir), axis=1, keepdims=True)
    size = np.abs(cir).astype(float)
    floor = ndimage.uniform_filter1d(size**2, 64, mode="wrap").min(axis=1)
    noise = {"noise_power": floor, "snr_db": ambient_db}
    yield "Oversampled 1.6 times", stored(signal.resample_poly(cir, 8, 5, axis=1), 1.6), band
    yield "3 times, with noise out of band", stored(wide + hiss, 3), band
    yield "Frequency response", stored(np.fft.fft(cir)), {"spectrum": "fft"}
    for n_taps in (192, 128, 64):
        yield f"First {n_taps} of 256 taps", stored(cir[:, :n_taps]), {}
    for times in (4, 2.4):
        kept = size > times * np.median(size, axis=1, keepdims=True)
        yield f"Denoised at {times} times the median", stored(cir * kept), noise
    yield "The same, with no SNR", stored(cir * kept), {"noise_power": floor}
    kept = size > size.max(axis=1, keepdims=True) / 10
    yield "Denoised at 20 dB below the peak", stored(cir * kept), noise
    for n_blocks in (2, 20):
        means = data[::n_blocks].replace(
            cir=cir.reshape(-1, n_blocks, cir.shape[1]).mean(axis=1),
            ber=data.ber.reshape(-1, n_blocks).mean(axis=1),
        )
        facts = {"averaged": n_blocks, "snr_db": ambient_db.reshape(-1, n_blocks).mean(axis=1)}
        yield f"Means of {n_blocks} blocks", means, facts
    interference = np.maximum(10 ** (-data.pilot_snr_db / 10) - 10 ** (-ambient_db / 10), 1e-9)
    modelled = {"modelled": True, "snr_db": ambient_db, "sir_db": -10 * np.log10(interference)}
    yield "Noise-free", stored(true), modelled
    yield "Noise-free, taken for still", stored(true), modelled | {"sir_db": np.inf}


def mae(data, **facts):
    try:
        return np.abs(
            predict(data, earlier_blocks=False, **facts)["ber_predicted"] - data.ber
        ).mean()
    except UserError:
        return np.nan


if __name__ == "__main__":
    ratios = {}
    for site in site_names():
        for seed in SEEDS:
            data, true = simulated(site, seed)
            usual = mae(data)
            for name, rows, facts in forms(data, true):
                ratios.setdefault(name, []).append(mae(rows, **facts) / usual)
    print("| Form |", " | ".join(site.removesuffix("-sim") for site in site_names()), "|")
    print("|---" * (1 + len(site_names())) + "|")
    for name, values in ratios.items():
        means = np.ma.masked_invalid(np.reshape(values, (-1, len(SEEDS)))).mean(axis=1)
        print(
            f"| {name} |", " | ".join("-" if m is None else f"{m:.1f}" for m in means.tolist()), "|"
        )
