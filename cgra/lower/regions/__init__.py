"""Finding the regions that a launch touches, and packing them for the scratchpad."""
