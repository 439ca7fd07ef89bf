"""What the flow adds for a neural network: results by layer, and the check of its translation."""
