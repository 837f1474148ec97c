"""The options of each model, a family a file."""
