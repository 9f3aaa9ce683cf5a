"""Fit `modes.SOFT_GAIN_DB`, and measure how well `failure_chance` is calibrated at each site.

    python benchmarks/fit_modes.py

The constants are fitted on one seed and checked on another. Each packet is sent four times
through its channel, and a block's expected BER is its mean in the other three.
"""

from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from uwasim.link.coding import PUNCTURING
from uwasim.link.constellations import BITS_PER_SYMBOL
from uwasim.link.modes import (
    SOFT_GAIN_DB,
    Mode,
    failed_blocks,
    failure_chance,
    send_modes,
    union_estimate,
)
from uwasim.scenario.realisation import ambient_noise, sea_channel
from uwasim.scenario.recipe import load_recipe
from uwasim.scenario.sites import site_names

EVERY_MODE = [Mode(*pair) for pair in product(BITS_PER_SYMBOL, PUNCTURING)]
N_PACKETS, N_DRAWS = 30, 4
SNR_DB = (2, 25)  # for every other packet, so that each mode meets its threshold


def blocks_at(site, seed):
    recipe, trials = load_recipe(site, {"modem.blocks": 6}), []
    for number in range(N_PACKETS):
        rng = np.random.default_rng([seed, number])
        scenario = recipe.scenario(recipe.weather(seed, 6 * number))
        noise, noise_upa = ambient_noise(scenario)
        channel = sea_channel(scenario, 6 * number * scenario.interval_s, rng, unit_upa=noise_upa)
        snr_db = rng.uniform(*SNR_DB) if number % 2 else None
        trials += [
            send_modes(channel, scenario.modem, noise, rng, snr_db=snr_db, modes=EVERY_MODE)
            for _ in range(N_DRAWS)
        ]
    for index, failed in enumerate(failed_blocks(trials).swapaxes(0, 1)):
        ber = np.reshape([each[index].columns["ber"] for each in trials], (N_PACKETS, N_DRAWS, -1))
        yield pd.DataFrame(
            {
                "site": site,
                "mode": index,
                "n_bits": EVERY_MODE[index].n_bits(scenario.modem),
                "expected": np.ravel(ber.sum(axis=1, keepdims=True) - ber) / (N_DRAWS - 1),
                "failed": failed.ravel(),
            }
        )


def blocks(seed):
    return pd.concat([part for site in site_names() for part in blocks_at(site, seed)])


def fitted(rows, mode):
    rows = rows[rows.expected.between(0.001, 0.25)]  # the rest say nothing of the constants

    def surprise(constants):
        chance = union_estimate(rows.expected.to_numpy(), mode, rows.n_bits.to_numpy(), *constants)
        return -np.log(np.where(rows.failed, chance, 1 - chance) + 1e-4).mean()

    best = minimize(surprise, [0.5, 0.5], method="Nelder-Mead", options={"xatol": 0.005})
    return round(float(best.x[0]), 2), round(abs(float(best.x[1])), 2)


def calibration(rows):
    """Over the blocks whose fate is in doubt."""
    doubtful = rows[rows.chance.between(0.02, 0.98)]
    tenths = doubtful.groupby(np.floor(10 * doubtful.chance))
    gaps = abs(tenths.failed.mean() - tenths.chance.mean())
    return pd.Series(
        {
            "blocks": len(doubtful),
            "predicted": doubtful.chance.mean(),
            "failed": doubtful.failed.mean(),
            "mean gap": np.average(gaps, weights=tenths.size()),
        }
    )


if __name__ == "__main__":
    for index, rows in blocks(seed=101).groupby("mode"):
        mode = EVERY_MODE[index]
        SOFT_GAIN_DB[mode.constellation, mode.code_rate] = constants = fitted(rows, mode)
        print(f'    ("{mode.constellation}", "{mode.code_rate}"): {constants},')
    test = pd.concat(
        rows.assign(
            name=EVERY_MODE[index].name,
            chance=failure_chance(rows.expected.to_numpy(), EVERY_MODE[index], rows.n_bits),
        )
        for index, rows in blocks(seed=102).groupby("mode")
    ).reset_index()
    for key in ("name", "site"):
        print(test.groupby(key).apply(calibration).round(3).to_string())
    print(calibration(test).round(3).to_string())
