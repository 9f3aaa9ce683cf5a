"""Write the inputs of time_commands.py to the current folder: python command_inputs.py SIZE"""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.signal
import soundfile

import uwabench

TASK = "future/pairs"
MODEL = """
import numpy as np

class Mine:
    is_deterministic = True

    def fit(self, X, y):
        self.median = np.median(y)

    def predict(self, X):
        return np.full(len(X), self.median)
"""


def write_pairs(size):
    data = uwabench.simulate("space08-sim", packets=20 * size, seed=7)
    for name in ("pairs.h5", "pairs.mat"):
        uwabench.save(data, name)
    uwabench.export(TASK, "task", data="pairs.h5")
    pd.read_csv("task/predictions.csv").assign(ber_predicted=0.04).to_csv(
        "answers.csv", index=False
    )
    uwabench.run(TASK, data="pairs.h5", models="dummy", out="one-run")


def write_entry(size):
    """A run of a whole suite, and the entry that it makes."""
    Path("mine.py").write_text(MODEL, "utf-8")
    uwabench.run("paper" if size == 1 else "core", models="mine.py:Mine", out="whole-run")
    uwabench.submit("whole-run", "Mine", "entry", author="Me")


def write_channel(size):
    """A file shaped like the public ones: 5 s for each unit of size, on one hydrophone."""
    rng = np.random.default_rng(0)
    cycles = np.arange(325 * size)[:, None, None] * rng.normal(0, 0.01, 300)
    taps = np.exp(2j * np.pi * cycles - np.arange(300) / 20) * rng.normal(size=300)
    with h5py.File("channel.mat", "w") as file:
        file["h_hat"] = taps.view([("real", "f8"), ("imag", "f8")])
        file["version"] = [[1.0]]
        for name, value in {"fs_delay": 13e3, "fs_time": 65.0, "fc": 12.5e3}.items():
            file[f"params/{name}"] = [[value]]


def write_recording(size):
    """30 s for each unit of size, with a chirp every two seconds."""
    rng = np.random.default_rng(0)
    chirp = scipy.signal.chirp(np.arange(4800) / 48e3, 10e3, 0.1, 14e3)
    with soundfile.SoundFile("sea.wav", "w", 48_000, channels=1) as file:
        for _ in range(15 * size):
            file.write(0.1 * np.pad(chirp, 45_600) + rng.normal(0, 0.02, 96_000))


def write_trial(size):
    """Eight packets in 29 s at 96 kHz for each unit of size, with two echoes and noise."""
    rng = np.random.default_rng(0)
    uwabench.waveform("space08-sim", "played.wav", rate_hz=96_000, packets=8)
    played = soundfile.read("played.wav")[0]
    heard = 0.5 * played + 0.25 * np.roll(played, 77) + 0.1 * np.roll(played, 500)
    with soundfile.SoundFile("trial.wav", "w", 96_000, channels=1) as file:
        for _ in range(size):
            file.write(heard + rng.normal(0, 0.03, len(heard)))


if __name__ == "__main__":
    for write in (write_pairs, write_entry, write_channel, write_recording, write_trial):
        write(int(sys.argv[1]))
