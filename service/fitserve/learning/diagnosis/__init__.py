"""The statistics behind checks, findings, comparisons and analyses."""
