"""From texts to tokens: a batch, a single text, user words and the output."""
