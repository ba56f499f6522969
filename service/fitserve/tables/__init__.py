"""Reading and profiling tables."""

from fitserve.tables.names import take_names_literally

take_names_literally()
