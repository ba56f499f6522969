"""How each family of fitted objects is compiled. A module here may hold any of these.

`RULES = {(library class, method): rule}`. `rule(graph, fitted, x)` adds the steps that do `fitted.method(x)` and
returns their last `Value`. It raises `Unsupported` to leave the call to the library. Every value is a matrix with a
line for each row: a regressor's `predict` and a binary `decision_function` have one column, and a classifier's
`predict` is one column of places in its `classes_`.

`FUNCTIONS = {type(function) or repr(function): rule}` does the same for what a `FunctionTransformer` holds, as
`rule(graph, function, x)`.

`OPS = [operation]` are what `graph.add` takes. An operation is a function of matrices and keyword parameters, or a
class that is made from the parameters and called with the matrices. It never changes its inputs. Parameters are
arrays of numbers or JSON values. Stored models name operations, so a released one keeps its name and its meaning.
"""
