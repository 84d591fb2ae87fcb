"""The correction page in a real Chromium, on a real selector, trainer and Redis."""
