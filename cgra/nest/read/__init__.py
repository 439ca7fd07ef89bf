"""Reads nests from IR: their control flow, invariants, counters and addresses."""
