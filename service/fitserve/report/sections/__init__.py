"""The parts of a report. Each module has `SECTIONS`."""
