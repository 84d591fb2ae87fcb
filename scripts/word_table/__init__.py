"""The steps of `scripts/build_analysis.py`."""
