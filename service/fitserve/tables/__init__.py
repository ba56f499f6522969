"""Reading and profiling tables."""
