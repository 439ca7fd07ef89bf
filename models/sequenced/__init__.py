"""Sequenced arrays, which follow a program counter: their instructions and their programs."""
