"""Replay from one file on one core, beside the uwa-channels package.

`released` has the released files' proportions: two taps a symbol, a snapshot every 100 symbols and
a tracked delay. The peer runs at the lowest passband rate at which it is accurate.

`lightest` is where the peer is fastest: few taps and snapshots, no tracking, long packets, one tap
a symbol and half that passband rate, at which it droops and aliases. We always take two taps a
symbol, so each of our blocks crosses twice as much of that file as one of the peer's.

Ours is timed from the file to CIRs and BER. The peer adds its noise, but is spared the transmitter
and the receiver, and is handed only one packet's stretch, already in memory.
"""

from dataclasses import dataclass
from importlib.util import find_spec

import h5py
import numpy as np
import pytest
from side_by_side import keep_freed_memory, median_rates, print_ratios
from threadpoolctl import threadpool_limits

from uwasim.campaigns.replay.replay import replay
from uwasim.link.modem import Modem

CARRIER_HZ, N_PACKETS = 13_000.0, 40
ROUNDS = 15


@dataclass(frozen=True)
class Case:
    tap_rate_hz: float
    n_taps: int
    step: int  # taps from one snapshot to the next
    is_tracked: bool
    blocks: int
    peer_taps_a_symbol: int


CASES = {
    "released": Case(13_000.0, 300, 200, True, blocks=5, peer_taps_a_symbol=2),
    "lightest": Case(9765.625, 128, 316, False, blocks=20, peer_taps_a_symbol=1),
}
PERIOD_SYMBOLS = Modem().period_samples


@pytest.fixture(scope="module", params=CASES)
def channel(request, tmp_path_factory):
    case, rng = CASES[request.param], np.random.default_rng(0)
    n_snapshots = (
        N_PACKETS * (2 * (case.blocks + 1) * PERIOD_SYMBOLS + case.n_taps) // case.step + 2
    )
    cycles = np.arange(n_snapshots)[:, None, None] * rng.normal(0, 0.01, case.n_taps)
    taps = np.exp(2j * np.pi * cycles - np.arange(case.n_taps) / 20) * rng.normal(size=case.n_taps)
    params = {"fs_delay": case.tap_rate_hz, "fs_time": case.tap_rate_hz / case.step}
    path = tmp_path_factory.mktemp("replay") / "channel.mat"
    with h5py.File(path, "w") as file:
        file["h_hat"] = taps.view([("real", "f8"), ("imag", "f8")])
        if case.is_tracked:
            file["phi_hat"] = 1e-4 * np.arange(n_snapshots * case.step)[:, None]
        file["version"] = [[1.0]]
        for name, value in (params | {"fc": CARRIER_HZ}).items():
            file[f"params/{name}"] = [[value]]
    return request.param, case, path


def test_replay(channel):
    name, case, path = channel
    guard_s = (PERIOD_SYMBOLS - Modem().subcarriers) / (case.tap_rate_hz / 2)
    settings = {"modem.blocks": case.blocks, "modem.guard_s": guard_s}
    ours = {
        f"Replay of the {name} file, passes={n}": lambda n=n: len(
            replay(path, settings=settings, passes=n, jobs=1)
        )
        for n in (1, 5)
    }
    peers = {"uwa-channels": uwa_channels(case, path)} if find_spec("uwa_channels") else {}
    keep_freed_memory()
    with threadpool_limits(1):
        rates = median_rates(ours | peers, ROUNDS)
    for title in ours:
        print_ratios(rates, title, peers)


def uwa_channels(case, path):
    import uwa_channels as peer

    n_samples = case.peer_taps_a_symbol * case.blocks * PERIOD_SYMBOLS
    n_snapshots = (n_samples + case.n_taps) // case.step + 3
    with h5py.File(path) as file:
        stretch = {
            "h_hat": file["h_hat"][:n_snapshots],
            "version": file["version"][:],
            "params": {name: value[:] for name, value in file["params"].items()},
        }
        if case.is_tracked:
            stretch["phi_hat"] = file["phi_hat"][: n_snapshots * case.step]
    sent, rate_hz = np.random.default_rng(0).normal(size=4 * n_samples), 4 * case.tap_rate_hz

    def count_blocks():
        received = peer.replay(sent, rate_hz, [0], stretch, start=0)
        received += peer.noisegen(received.shape, rate_hz)
        return case.blocks

    return count_blocks
