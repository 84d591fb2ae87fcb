"""Labels: writing, undoing, reading and searching them."""
