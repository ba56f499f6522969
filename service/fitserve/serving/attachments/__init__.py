"""Forms of a model that are made when it is stored. Each module has `attach(trained)`, which adds to its `files`."""
