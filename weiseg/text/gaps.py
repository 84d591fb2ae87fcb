"""The marks on the gap between two units: left to the model, always cut, or always joined."""

FREE, CUT, JOIN = range(3)
