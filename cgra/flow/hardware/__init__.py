"""The back ends, which turn a run that matched into files for hardware."""
