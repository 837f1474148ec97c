"""Figures and pages: tables in, files out."""
