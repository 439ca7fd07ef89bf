"""From a graph to nested loops of the ops that a sequenced array has, on whole words."""
