"""One learner to use, for the rows that there are."""

import numpy as np

from crosscurve.analysis.intervals import ALPHA, difference, estimate
from crosscurve.analysis.results import Recommendation
from crosscurve.analysis.verdict import ALPHA_AT_LARGEST
from crosscurve.engine.blocks import Job
from crosscurve.engine.scores import Scores


def _at_largest(job: Job, scores: dict[str, Scores], metric: str) -> dict[str, float]:
    """The mean of each learner that has one, baselines aside."""
    if metric not in job.metrics:
        return {}
    means = {
        name: estimate(scores[name], job.metrics.index(metric), len(job.table)).mean[-1]
        for name, spec in job.learners.items()
        if spec.family != "baseline"
    }
    return {name: float(mean) for name, mean in means.items() if np.isfinite(mean)}


def finds_signal(job: Job, scores: dict[str, Scores]) -> bool | None:
    """Whether some learner ranks the classes better than chance at the largest size.

    With unbalanced labels that are pure noise, learners really do differ in error, by how far
    they stray from the majority class. That is no reason to name a winner.
    """
    if "auc" not in job.metrics:
        return None
    auc, rows = job.metrics.index("auc"), job.table.independent_rows
    names = [name for name, spec in job.learners.items() if spec.family != "baseline"]
    lows = (estimate(scores[name], auc, rows).interval(ALPHA / len(names))[0] for name in names)
    # A single test row has no AUC, so take the largest size that has one.
    last = [low[np.isfinite(low)][-1] for low in lows if np.isfinite(low).any()]
    return bool(max(last) > 0.5) if last else None


def recommend(
    job: Job, scores: dict[str, Scores], signal: bool | None, judged: bool
) -> Recommendation:
    errors = _at_largest(job, scores, "error")
    size = job.schedule.sizes[-1]
    baseline = next((n for n, spec in job.learners.items() if spec.model == "majority"), None)

    def excess(learner: str, rival: str) -> tuple[float, float]:
        """The interval of the learner's error less the rival's."""
        error, rows = job.metrics.index("error"), job.table.independent_rows
        gap = difference(scores[learner], scores[rival], error, rows)
        low, high = gap.interval(ALPHA_AT_LARGEST)
        return (low[-1], high[-1]) if np.isfinite(high[-1]) else (-1.0, 1.0)

    def choose(learner: str, reason: str, tie_break: bool) -> Recommendation:
        rivals = [rival for rival in errors if rival != learner and learner in scores]
        cost = float(np.clip(max(excess(learner, r)[1] for r in rivals), 0, 1)) if rivals else None
        if tie_break and cost is not None:
            reason += (
                f" If that is the wrong choice, it plausibly costs at most {100 * cost:.1f} more "
                "errors in 100 predictions."
            )
        return Recommendation(learner=learner, reason=reason, tie_break=tie_break, worst_cost=cost)

    if not errors:
        reason = f"No learner could be fitted on {size:,} rows, so predict the most common class."
        return choose(baseline or "majority", reason, True)
    if signal is False and judged:
        reason = "No learner does measurably better than chance, so predict the most common class."
        return choose(baseline or "majority", reason, True)

    best = min(errors, key=errors.__getitem__)
    tied = [name for name in errors if name == best or not judged or excess(name, best)[0] <= 0]
    log_losses = {n: v for n, v in _at_largest(job, scores, "log_loss").items() if n in tied}
    if len(errors) == 1:
        reason = f"It is the only learner with a result at {size:,} rows."
    elif len(tied) == 1:
        reason = (
            f"At {size:,} rows its error, {errors[best]:.1%}, is lower than every other "
            "learner's by more than chance explains."
        )
    else:
        names = f"{', '.join(tied[:-1])} and {tied[-1]}"
        reason = f"At {size:,} rows the errors of {names} cannot be told apart. The tie-break is "
        if len(log_losses) == len(tied):
            best = min(log_losses, key=log_losses.__getitem__)
            reason += f"log loss: {best} gives the best probabilities of them."
        else:
            reason += f"the measured error, which is lowest for {best}."
    recommendation = choose(best, reason, len(tied) > 1)
    if baseline and judged and excess(best, baseline)[1] >= 0:
        recommendation.reason += (
            " Its error is not measurably lower than that of always predicting the most common "
            "class, so judge it by AUC and balanced error."
        )
    return recommendation
