"""From files and frames to typed tables."""
