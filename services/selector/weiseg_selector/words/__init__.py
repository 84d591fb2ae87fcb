"""New words: finding them, keeping the answers, and sending those to a dictionary."""
