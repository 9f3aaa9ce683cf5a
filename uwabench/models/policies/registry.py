"""The built-in policies by name. Nothing heavy is imported."""

from functools import partial

from uwabench.models.registry import BUILT_IN, BuiltIn

_Policy = partial(BuiltIn, deterministic=True)

BUILT_IN_POLICIES = {
    "fixed": _Policy("policies.baselines:Fixed", "The best single mode of the training episodes"),
    "snr-thresholds": _Policy(
        "policies.baselines:SnrThresholds", "The mode by thresholds on the CIR's mean SNR"
    ),
    "eesm-olla": _Policy(
        "policies.baselines:EesmOlla", "Effective SNR, and an outer loop that aims at 10% failures"
    ),
    "eesm-olla-1db": _Policy(
        "policies.baselines:TextbookEesmOlla", "eesm-olla, with the usual step of 1 dB"
    ),
    "eesm-olla-tuned": _Policy(
        "policies.baselines:TunedEesmOlla", "eesm-olla, with its target and smoothing tuned too"
    ),
}
POLICIES = {name: policy.description for name, policy in BUILT_IN_POLICIES.items()}
ENTRIES = BUILT_IN | BUILT_IN_POLICIES
