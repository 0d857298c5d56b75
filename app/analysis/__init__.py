"""The analyses as tasks on files, and the processes that run them."""
