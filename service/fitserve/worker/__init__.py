"""Claims jobs and runs each in a process that can be killed."""
