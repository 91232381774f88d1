"""Binned columns, the trees that grow on them, and the rules that their leaves give."""
