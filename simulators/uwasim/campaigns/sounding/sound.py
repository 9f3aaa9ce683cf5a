"""From a recording and its probe to an unlabelled dataset."""

from itertools import compress
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from uwadata.arrays import Bools, Floats
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.formats.audio import Audio
from uwadata.formats.recordings import open_recording
from uwadata.formats.storage import check_size
from uwadata.output import PathLike
from uwadata.progress import track
from uwadata.provenance import Kind, Provenance
from uwasim.campaigns.sounding.clipping import without_clipping
from uwasim.campaigns.sounding.detection import find_arrivals, transmissions, within_period
from uwasim.campaigns.sounding.estimation import Estimator
from uwasim.campaigns.sounding.probe import Probe, Search


def sound(
    recording: PathLike,
    probe: Probe | PathLike,
    *,
    taps: int | None = None,
    max_speed_m_s: float = 5.0,
    min_interval_s: float | None = None,
    keep_clipped: bool = False,
    kind: Kind = "measured",
    sample_rate_hz: float | None = None,
    variable: str | None = None,
) -> Dataset:
    """Find each transmission of a probe in a recording, and estimate its CIR on every channel.

    The taps are the least-squares fit in the probe's band B, at a rate of B. Each keeps noise of
    variance N / (S B T), where N is the recording's noise power in that band, S is the probe's
    power and T is its duration.

    Parameters
    ----------
    recording
        A sound file, or an array of real samples in a MAT, HDF5, NumPy or text file.
    probe
        A `Probe`, or a sound file that holds one transmission.
    taps
        The length of each CIR, from 64 to 4,096. By default it spans three quarters of the probe,
        up to 100 ms, with at least 256 taps, and ends before a repeating probe's next transmission.
    max_speed_m_s
        The greatest speed between source and receiver to search for, each way, up to 30 m/s.
    min_interval_s
        The least time from one transmission to the next, if it is known. It keeps late or strong
        echoes from being taken for transmissions.
    keep_clipped
        If true, clipped transmissions are kept. Otherwise they are left out, or the recording is
        refused if over a tenth are clipped.
    kind
        State "simulated" for a recording that was not made in water.
    sample_rate_hz, variable
        The sample rate and the name of the recording's array, where its file does not settle them.

    Returns
    -------
    Dataset
        One row for each transmission and channel, with no labels. `cir` has the shape (rows, taps),
        and is the gain from the probe's samples to the recording's. The condition
        `closing_speed_m_s` is the Doppler that was removed, or NaN if the probe cannot measure it.

    Examples
    --------
    >>> probe = uwabench.Probe.chirp(10_000, 14_000, 0.1)
    >>> sent = np.tile(np.pad(probe.samples, 20_000), 2)
    >>> noise = np.random.default_rng(0).normal(0, 0.01, len(sent))
    >>> np.savez("tank.npz", samples=0.3 * sent + noise, fs=probe.rate_hz)
    >>> data = uwabench.sound("tank.npz", probe, kind="simulated")
    >>> data.shape, round(float(abs(data.cir).max()), 2)
    ((2, 256), 0.3)
    """
    probe = probe if isinstance(probe, Probe) else Probe.read(probe)
    search = Search(probe, taps, max_speed_m_s, min_interval_s)
    with (
        open_recording(recording, rate_hz=sample_rate_hz, variable=variable) as audio,
        threadpool_limits(1, "blas"),  # the products are small
    ):
        if probe.high_hz > audio.rate_hz / 2:
            raise UserError(
                f"The probe reaches {probe.high_hz:g} Hz, but {recording} is sampled at "
                f"{audio.rate_hz:g} Hz and holds nothing above {audio.rate_hz / 2:g} Hz."
            )
        arrivals = find_arrivals(audio, search)
        search = within_period(search, arrivals)
        found = transmissions(arrivals, search)
        times_s = np.reshape([[a.time_s for a in each] for each in found], (-1, audio.n_channels))
        crowded = bool((np.diff(times_s, axis=0) < search.overlap_s).any())
        found = list(compress(found, _are_whole(times_s, audio, search)))
        if not found:
            raise UserError(
                f"No whole transmission of {probe} was found in {recording}. Check the probe and "
                f"the direction of its sweep, or raise --max-speed from {max_speed_m_s:g} m/s."
            )
        check_size(
            f"The {len(found):,} transmissions in {recording}",
            8 * len(found) * audio.n_channels * search.n_taps,
            "Split the recording, or lower --taps.",
        )
        estimate = Estimator(audio, search, crowded)
        packets = [estimate(transmission) for transmission in track(found, "Estimating")]
    clipped = np.array([[sounding.clipped for sounding in packet] for packet in packets])
    places = [f"{packet[0].time_s:.2f} s" for packet in packets]
    is_kept, remark = without_clipping(clipped, places, str(recording), keep_clipped)
    packets = list(compress(packets, is_kept))
    rows = [sounding for packet in packets for sounding in packet]
    description = f"{len(packets)} transmissions of {probe} in {Path(recording).name}{remark}"
    return Dataset(
        np.stack([row.cir for row in rows]),
        provenance=Provenance(kind, description),
        conditions={"closing_speed_m_s": [row.speed_m_s for row in rows]},
        packet=np.repeat(np.arange(len(packets)), audio.n_channels),
        hydrophone=np.tile(np.arange(audio.n_channels), len(packets)),
        time_s=[row.time_s for row in rows],
        sample_rate_hz=probe.bandwidth_hz,
        carrier_hz=probe.carrier_hz,
        probe_bandwidth_hz=probe.bandwidth_hz,
        probe_duration_s=probe.duration_s,
    )


def _are_whole(times_s: Floats, audio: Audio, search: Search) -> Bools:
    """Whether every channel holds all of each transmission, whose middles are at `times_s`."""
    half_s = 0.48 * search.probe.duration_s
    # In a train, the next probe reaches into the response, and must not stop half way through it.
    in_train = np.diff(times_s, axis=0, prepend=-np.inf) < search.overlap_s
    ends_s = times_s + half_s + in_train * search.response_s
    inside = (times_s >= half_s) & (ends_s <= audio.n_samples / audio.rate_hz)
    return np.asarray(inside.all(axis=1))
