"""Real processes for the tests and benchmarks."""
