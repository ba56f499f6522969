"""Choosing actions: what each pays, how a log came about, and what a policy would have earned."""
