"""The correction page: static files, and a JSON door to a few calls of the selector and the trainer."""
