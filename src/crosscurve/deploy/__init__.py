"""The recommended learner as a model: refitted, saved as plain data, and used on new rows."""
