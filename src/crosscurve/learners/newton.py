"""Logistic and softmax regression on a sparse matrix, by truncated Newton steps.

The objective, the test of convergence and the outcomes are those of `solver`. With a weight for
every word the Hessian cannot be held, so conjugate gradients find each step from its products with
vectors (Nocedal and Wright, Numerical Optimization, ch. 7.1).
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from crosscurve.data.table import Floats, Ints
from crosscurve.learners.base import FAILED, PARTLY_SEPARATED, SEPARATED, UNCONVERGED
from crosscurve.learners.loss import separates
from crosscurve.learners.solver import DECREMENT, RIDGE

_MOST_PRODUCTS = 250
# The preconditioner adds this share of the loss's diagonal to the penalty. On word counts that
# takes about half as many products as all of it, or none.
_DIAGONAL_SHARE = 0.1


class Problem:
    """Σ row weight · −log p(label) + penalty/2 · ‖weights‖², with weights (columns, outputs)."""

    def __init__(
        self, matrix: csr_array, labels: Ints, row_weights: Floats, penalty: float, intercept: int
    ) -> None:
        self.matrix, self.transposed = matrix, matrix.T
        self.labels, self.row_weights = labels, row_weights[:, None]
        self.unpenalised = penalty == 0
        self.ridges = np.full((matrix.shape[1], 1), float(penalty) or RIDGE)
        self.ridges[intercept] *= self.unpenalised
        self.least_curvature = float(penalty) or RIDGE

    @np.errstate(over="ignore", invalid="ignore")
    def minimise(self, weights: Floats, tolerance: float, max_iterations: int) -> int:
        """Improve `weights` in place, and say how the fit ended."""
        matrix, rows = self.matrix, len(self.labels)
        squares = csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape).T
        classes = [1] if weights.shape[1] == 1 else np.arange(weights.shape[1])
        truth, scores = self.labels[:, None] == classes, matrix @ weights
        loss, chances = self._loss(scores, truth)
        for iteration in range(max_iterations + 1):
            pull = self.ridges * weights
            gradient = self.transposed @ (self.row_weights * (chances - truth)) + pull
            if not np.isfinite(loss + np.vdot(gradient, gradient)):
                return FAILED
            flat = np.abs(gradient).max() <= tolerance * rows
            if flat and not self.unpenalised:
                return 0
            # The same for every output, so that no step adds one vector to all classes.
            curvature = self.row_weights * (chances * (1 - chances)).mean(axis=1, keepdims=True)
            diagonal = _DIAGONAL_SHARE * (squares @ curvature) + self.least_curvature
            step = self._solve(chances, diagonal, -gradient, 0.1)
            slope = np.vdot(gradient, step)
            if flat and -slope <= DECREMENT:
                return self._separation(weights, scores, chances, diagonal)
            if iteration == max_iterations:
                break
            # Along the step the penalty is a quadratic, and the scores a straight line.
            linear, quadratic = np.vdot(pull, step), 0.5 * np.vdot(self.ridges * step, step)
            moves, length = matrix @ step, 1.0
            while True:
                trial, chances = self._loss(scores + length * moves, truth)
                change = trial - loss + length * (linear + length * quadratic)
                if change <= 1e-4 * length * slope + 1e-14 * (loss + rows):
                    break
                length *= 0.4
                if length < 1e-20:
                    return UNCONVERGED if np.isfinite(change) else FAILED
            loss = trial
            scores += length * moves
            weights += length * step
        return UNCONVERGED

    def _loss(self, scores: Floats, truth: np.ndarray) -> tuple[float, Floats]:
        """The weighted log loss, and the probability of each output."""
        if scores.shape[1] == 1:
            losses = np.logaddexp(0, np.where(truth, -scores, scores))
            return float(np.vdot(self.row_weights, losses)), expit(scores)
        shifted = scores - scores.max(axis=1, keepdims=True)
        chances = np.exp(shifted)
        totals = chances.sum(axis=1, keepdims=True)
        losses = np.log(totals[:, 0]) - shifted[truth]
        return float(np.vdot(self.row_weights, losses)), chances / totals

    def _solve(self, chances: Floats, diagonal: Floats, target: Floats, accuracy: float) -> Floats:
        """H⁻¹ · target, until the residual has shrunk to the share `accuracy`."""
        single = chances.shape[1] == 1
        factors = self.row_weights * (chances * (1 - chances) if single else chances)
        solution, residual, direction = np.zeros_like(target), target.copy(), target / diagonal
        size = np.vdot(residual, direction)
        goal = accuracy**2 * size
        for _ in range(_MOST_PRODUCTS):
            moves = self.matrix @ direction
            if not single:
                moves -= (chances * moves).sum(axis=1, keepdims=True)
            product = self.transposed @ (factors * moves) + self.ridges * direction
            if not (bend := np.vdot(direction, product)) > 0:
                return solution if solution.any() else direction
            solution += size / bend * direction
            residual -= size / bend * product
            scaled = residual / diagonal
            size, previous = np.vdot(residual, scaled), size
            if size <= goal:
                break
            direction = scaled + size / previous * direction
        return solution

    def _separation(
        self, weights: Floats, scores: Floats, chances: Floats, diagonal: Floats
    ) -> int:
        if separates(scores, self.labels):
            return SEPARATED
        # As in `solver`: whether some score would keep growing as the ridge shrank.
        drift = self.matrix @ self._solve(chances, diagonal, weights, 1e-3)
        return PARTLY_SEPARATED if RIDGE * np.abs(drift).max() > 0.05 else 0
