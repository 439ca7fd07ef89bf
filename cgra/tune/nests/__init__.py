"""Proposes schedules for a nest, from an estimate that needs no compiler and no mapper."""
