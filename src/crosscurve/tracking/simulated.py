"""The runs of studies on synthetic worlds."""

from collections.abc import Iterator
from typing import Any

from crosscurve.analysis.finals import simulation_finals
from crosscurve.analysis.results import Results
from crosscurve.config.simulation import Simulation
from crosscurve.tracking.records import Record, curves_and_finals, finite, flat, own_rows


def simulation_records(
    results: Results, simulations: dict[str, Simulation], settings: dict[str, Any]
) -> Iterator[Record]:
    if not simulations:
        return
    own = own_rows(results)
    worlds = results.tables["worlds"].set_index(["study", "task"]).to_dict("index")
    for study, spec in simulations.items():
        for (task, learner), figures in simulation_finals(results.tables, study).items():
            place = {"study": study, "task": task, "learner": learner}
            options = spec.learners[learner].model_dump(mode="json", exclude={"only", "opponent"})
            world = {key: worlds[study, task][key] for key in ("classes", "dimension")}
            curves, finals = curves_and_finals(own[study, task, learner])
            finals |= {name: value for name, value in figures.items() if name != "error"}
            yield Record(
                name="/".join(place.values()),
                params=flat(settings | options | place | world),
                tags=flat(place | {"kind": "curve", "simulation": spec.kind}),
                metrics=finite(curves | {key: {0: value} for key, value in finals.items()}),
                files=dict,
                files_hash="",
            )
