"""The Gaussian discriminants."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from crosscurve.data.table import Floats
from crosscurve.estimators.base import Columns, Estimator
from crosscurve.learners.gaussian import GaussianFits


class _Discriminant(Estimator):
    """Means and covariances are in X's own units, for its numeric columns in their order."""

    @property
    def _gaussians(self) -> GaussianFits:
        check_is_fitted(self)
        assert isinstance(self._fits, GaussianFits)
        return self._fits

    @property
    def priors_(self) -> Floats:
        """The share of each class."""
        return self._gaussians.priors[0].copy()

    @property
    def means_(self) -> Floats:
        """(classes, numeric columns)."""
        fits, units = self._gaussians, self._units()
        return fits.encoding.centre[0] + fits.means[0, :, : len(units)] * units

    def _covariances(self) -> Floats:
        units = self._units()
        return (
            self._gaussians.covariances[0, :, : len(units), : len(units)] * units * units[:, None]
        )

    def _units(self) -> Floats:
        factor = self._gaussians.encoding.factor[0]
        return np.divide(1.0, factor, out=np.zeros_like(factor), where=factor != 0)


class LDA(_Discriminant):
    """Linear discriminant analysis. docs/learners.md explains the options."""

    _model = "lda"

    def __init__(
        self,
        *,
        shrinkage: str | float | None = "ledoit-wolf",
        missing: str = "impute",
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.shrinkage, self.missing = shrinkage, missing
        self.scale, self.categorical = scale, categorical


class QDA(_Discriminant):
    """Quadratic discriminant analysis. docs/learners.md explains the options."""

    _model = "qda"

    def __init__(
        self,
        *,
        shrinkage: str | float | None = "ledoit-wolf",
        missing: str = "impute",
        smoothing: float = 1.0,
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.shrinkage, self.missing, self.smoothing = shrinkage, missing, smoothing
        self.scale, self.categorical = scale, categorical

    @property
    def covariances_(self) -> Floats:
        """(classes, numeric columns, numeric columns), after shrinkage."""
        return self._covariances()
