"""The built-in policies by name. Nothing heavy is imported."""

from uwabench.models.registry import BUILT_IN, BuiltIn

BUILT_IN_POLICIES = {
    "fixed": BuiltIn("policies.baselines:Fixed", "The best single mode of the training episodes"),
    "snr-thresholds": BuiltIn(
        "policies.baselines:SnrThresholds", "The mode by thresholds on the CIR's mean SNR"
    ),
    "eesm-olla": BuiltIn(
        "policies.baselines:EesmOlla", "Effective SNR, and an outer loop that aims at 10% failures"
    ),
    "eesm-olla-1db": BuiltIn(
        "policies.baselines:TextbookEesmOlla", "eesm-olla, with the usual step of 1 dB"
    ),
    "eesm-olla-tuned": BuiltIn(
        "policies.baselines:TunedEesmOlla", "eesm-olla, with its target and smoothing tuned too"
    ),
}
POLICIES = {name: policy.description for name, policy in BUILT_IN_POLICIES.items()}
ENTRIES = BUILT_IN | BUILT_IN_POLICIES
