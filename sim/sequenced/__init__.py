"""Runs the instruction words of a sequenced array, with its exact cycles."""
