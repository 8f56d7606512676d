"""Simulated data, and studies that fit them many times."""
