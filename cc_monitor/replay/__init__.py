"""Scoring recordings, and what is saved of that."""
