"""Writes a transformed nest back as IR, behind the checks that it rests on."""
