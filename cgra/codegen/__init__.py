"""Whole programs for sequenced arrays: set-up, prologue, kernel, epilogue and exit."""
