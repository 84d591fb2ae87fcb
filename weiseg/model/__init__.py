"""A model: its bundle on disk, its features, its scorers and the lattice over their scores."""
