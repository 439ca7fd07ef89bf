"""The search of -O2 and -O3 over a whole kernel: rounds of one schedule each, and their runs."""
