"""Plays the labelling loop with gold labels in place of a person, to measure what selection saves."""
