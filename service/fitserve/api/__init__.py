"""The HTTP interface. A route takes a request, calls one use case and returns the result."""
