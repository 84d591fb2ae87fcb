"""A pool's state in Redis: its keys, its records, its locks and its atomic commits."""
