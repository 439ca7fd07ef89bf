"""Integers of any width, computed with ops on single words."""
