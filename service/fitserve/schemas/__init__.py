"""Requests, replies and training specs. They load without scikit-learn."""
