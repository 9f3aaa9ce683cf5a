"""What each form of CIR costs: python benchmarks/cir_forms.py

For each site it prints the MAE of `pretrained` on each form, over its MAE on the raw CIRs of the
same blocks, as a mean over two seeds. A dash is a refusal.
"""

import numpy as np
from scipy import signal

from uwabench import UserError, load_data, predict
from uwasim.scenario.sites import site_names

SEEDS = (1, 2)
PACKETS = 20


def forms(data):
    """Each form's name, its rows, and the facts that they need."""
    cir, rate_hz = data.cir, data.sample_rate_hz[0]
    band, noise = {"bandwidth_hz": rate_hz}, {"snr_db": "pilot_snr_db"}

    def stored(cir, ratio=1):
        return data.replace(cir=cir, n_taps=None, sample_rate_hz=ratio * rate_hz)

    wide = signal.resample(cir, 3 * cir.shape[1], axis=1)
    hiss = np.random.default_rng(0).normal(size=(*wide.shape, 2)) @ [1, 1j]
    hiss *= np.abs(np.fft.fftfreq(wide.shape[1])) > 1 / 6
    hiss = np.fft.ifft(hiss, norm="ortho") * np.median(np.abs(cir), axis=1, keepdims=True)
    kept = np.abs(cir) > 2.4 * np.median(np.abs(cir), axis=1, keepdims=True)
    packets = cir.reshape(-1, data.block.max() + 1, cir.shape[1])
    means = np.broadcast_to(packets.mean(axis=1, keepdims=True), packets.shape).reshape(cir.shape)
    yield "Oversampled 1.6 times", stored(signal.resample_poly(cir, 8, 5, axis=1), 1.6), band
    yield "3 times, with noise out of band", stored(wide + hiss, 3), band
    yield "Frequency response", stored(np.fft.fft(cir)), {"spectrum": "fft"}
    for n_taps in (192, 128, 64):
        yield f"First {n_taps} of 256 taps", stored(cir[:, :n_taps]), {}
    yield "Denoised", stored(cir * kept), noise
    yield "Averaged over a packet", stored(means), noise


def mae(data, **facts):
    try:
        return np.abs(predict(data, **facts)["ber_predicted"] - data.ber).mean()
    except UserError:
        return np.nan


if __name__ == "__main__":
    ratios = {}
    for site in site_names():
        for seed in SEEDS:
            data = load_data(
                site, packets=PACKETS, seed=seed, jobs=1, settings={"weather_packets": 0}
            )
            usual = mae(data)
            for name, rows, facts in forms(data):
                ratios.setdefault(name, []).append(mae(rows, **facts) / usual)
    print("| Form |", " | ".join(site.removesuffix("-sim") for site in site_names()), "|")
    print("|---" * (1 + len(site_names())) + "|")
    for name, values in ratios.items():
        means = np.ma.masked_invalid(np.reshape(values, (-1, len(SEEDS)))).mean(axis=1)
        print(
            f"| {name} |", " | ".join("-" if m is None else f"{m:.1f}" for m in means.tolist()), "|"
        )
