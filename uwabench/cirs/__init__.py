"""From CIRs in the forms that people keep them in to the one form that the built-in models read."""
