"""Reads a dbt project at synthesis, and runs its nodes as steps, with the user's own dbt."""
