"""Posts, gold text, word lists and labels, as people save them."""
