"""The graphs that a task's learners found."""

import pandas as pd

from crosscurve.analysis.results import Tables
from crosscurve.data.description import Description
from crosscurve.engine.blocks import Job
from crosscurve.engine.scores import Scores


def edge_tables(job: Job, description: Description, scores: dict[str, Scores]) -> Tables:
    """Each arc at the largest size: the share of repeats that have it, and if the first does."""
    kinds = ("numeric", "categorical")
    names = [c.name for kind in kinds for c in description.columns if c.kind == kind]
    names.append(description.target)
    rows = [
        (learner, names[parent], names[child], len(own) / job.schedule.repeats[-1], 0 in set(own))
        for learner, found in scores.items()
        for (parent, child), own in pd.DataFrame(found.edges).groupby([1, 2])[0]
    ]
    columns = ["learner", "parent", "child", "share", "in_first_repeat"]
    return {"edges": pd.DataFrame(rows, columns=columns)} if rows else {}
