"""What is built on the segmenter's words, and loaded only when it is used."""
