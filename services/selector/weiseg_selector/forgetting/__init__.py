"""Forgetting posts, and keeping them forgotten."""
