"""The search for the array that suits a workload best, within limits."""
