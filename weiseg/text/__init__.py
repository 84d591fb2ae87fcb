"""From code points to units: character classes, rules and the scanner."""
