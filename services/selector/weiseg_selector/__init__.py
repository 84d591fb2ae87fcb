"""The selector service: pools and labels in Redis, the servicer and the correction page."""
