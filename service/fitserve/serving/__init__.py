"""Stored models: how they are written, loaded and asked."""
