"""The steps of `scripts/build_zh.py`."""
