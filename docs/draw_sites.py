"""Draw docs/sites.png and print the table of docs/sites.md: python docs/draw_sites.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from uwabench.models.features import cir_features
from uwabench.tasks.data import load_data
from uwasim.scenario.sites import site_names

FLOOR_DB, ZERO_AT = -35, 2e-4

figure, axes = plt.subplots(3, 6, figsize=(18, 9), width_ratios=[3, 2] * 3, layout="constrained")
for name, (waterfall, histogram) in zip(site_names(), axes.reshape(-1, 2), strict=True):
    data = load_data(name)
    level_db = 20 * np.log10(np.abs(data.cir[data.hydrophone == 0][:400]))
    level_db -= level_db.max(axis=1, keepdims=True)
    extent = (0, 1e3 * data.cir.shape[1] / data.sample_rate_hz[0], 20, 0)
    image = waterfall.imshow(level_db, vmin=FLOOR_DB, extent=extent, aspect="auto")
    waterfall.set(title=name, xlabel="Delay (ms)", ylabel="Packet", yticks=range(0, 21, 5))
    histogram.hist(np.maximum(data.ber, ZERO_AT), np.geomspace(1.5e-4, 0.6, 13), rwidth=0.9)
    histogram.set(xscale="log", xlabel="BER", ylabel="Rows")
    histogram.set_xticks([ZERO_AT, 1e-3, 1e-2, 1e-1], ["0", "0.001", "0.01", "0.1"])

    low, median, high = np.percentile(data.ber, [10, 50, 90])
    failed = np.bincount(data.packet, data.ber) / np.bincount(data.packet) > 0.35
    spread_ms = cir_features(data)[:, 1]
    print(
        f"| `{name}` | {len(data):,} | {low:.4f} / {median:.3f} / {high:.3f} "
        f"| {data.ber.mean():.3f} "
        f"| {np.mean(data.ber == 0):.0%} | {failed.mean():.1%} "
        f"| {spread_ms.mean():.1f} ({spread_ms.std():.1f}) |"
    )
figure.colorbar(image, ax=axes, label="dB below the block's peak", shrink=0.3)
figure.suptitle("Simulated sites: estimated CIRs of the first 20 packets, and the BER of all rows")
figure.savefig(Path(__file__).with_name("sites.png"), dpi=70)
