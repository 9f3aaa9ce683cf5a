"""What users need of uwadata and uwasim, gathered so that `import uwabench` is enough."""

from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.files import load, save
from uwadata.importing import ImportOptions, import_files
from uwadata.provenance import Provenance
from uwadata.sources.trials import supply_trial
from uwasim.campaigns.decoding.decode import decode
from uwasim.campaigns.decoding.playback import waveform
from uwasim.campaigns.diagnosis.diagnose import diagnose
from uwasim.campaigns.replay.replay import replay
from uwasim.campaigns.simulation import simulate, simulate_to_file
from uwasim.campaigns.sounding.probe import Probe
from uwasim.campaigns.sounding.sound import sound

__all__ = [
    "Dataset",
    "ImportOptions",
    "Probe",
    "Provenance",
    "UserError",
    "concatenate",
    "decode",
    "diagnose",
    "import_files",
    "load",
    "replay",
    "save",
    "simulate",
    "simulate_to_file",
    "sound",
    "supply_trial",
    "waveform",
]
