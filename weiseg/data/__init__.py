"""Tokens, entries and sentences: plain types that need no numba."""
