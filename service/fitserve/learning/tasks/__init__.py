"""One module a task, each with `TASKS`."""
