"""Calls Python functions as steps. `lib/agent/python` starts it, and holds the other end of its messages."""
