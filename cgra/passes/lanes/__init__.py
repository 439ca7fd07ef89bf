"""Packing: narrow values side by side in the lanes of a word."""
