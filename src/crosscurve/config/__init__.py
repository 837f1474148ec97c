"""Parameters as validated, frozen objects."""
