"""Gives the ops of one loop level their PEs and instructions, and routes their values."""
