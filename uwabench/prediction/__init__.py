"""Training one model, keeping it in a file, and predicting for CIRs in any stated form."""
