"""A fitted pipeline as a short list of array operations, which does the same sums without the libraries' overhead.

`graph` traces the pipeline by the rules in `families`, `program` stores and runs the result, `inputs` turns rows into
its arrays, and `verification` holds it against the pipeline.
"""
