"""MLflow runs and their viewer. No other package imports MLflow, and this one only when used."""

from crosscurve.tracking.location import TrackingError
from crosscurve.tracking.ui import serve_ui
from crosscurve.tracking.writer import log_results

__all__ = ["TrackingError", "log_results", "serve_ui"]
