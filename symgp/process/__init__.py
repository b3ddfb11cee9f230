"""This package shares the process with other threads, and leaves it as it was found.

`turns.py` has the one lock, and `settings.py` every change to a process-wide setting.
"""
