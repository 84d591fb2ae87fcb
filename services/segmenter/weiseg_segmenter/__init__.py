"""The segmenter service: batching, model swap and the servicer."""
