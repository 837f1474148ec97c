"""Options that a study gives to all its learners."""

from typing import Any

from crosscurve.config.learners import BUILT_IN, OutsideSpec

_GIVEN, _ADDED = ("features", "balance"), ("unlabelled", "recalibrate")


def with_variants(learners: Any, study: dict[str, Any]) -> Any:
    """`learners` as written, with the study's options filled in and its variants added."""
    if not isinstance(learners, dict):
        return learners
    given = {key: study[key] for key in _GIVEN if study.get(key)}
    filled = {
        name: given | options if _takes(options, "features") else options
        for name, options in learners.items()
    }
    for key in _ADDED:
        # Anything but a word is left for the study's own field to refuse.
        if not isinstance(value := study.get(key), str):
            continue
        takers = {n: o for n, o in filled.items() if _takes(o, key)}
        if not takers:
            raise ValueError(f"none of the learners takes '{key}'")
        varied = {name: f"{name}_{value}" for name, own in takers.items() if not own.get(key)}
        for name, variant in varied.items():
            options = filled[name] | {key: value}
            # It meets its original's opponent, or that opponent's own variant.
            naming = [n for n, o in learners.items() if _opponent(o) == name and n not in varied]
            if opponent := _opponent(options) or next(iter(naming), None):
                options["opponent"] = varied.get(opponent, opponent)
            filled.setdefault(variant, options)
    return filled


def _opponent(options: Any) -> str | None:
    given = options.get("opponent") if isinstance(options, dict) else None
    return None if given is None else str(given)


def _takes(options: Any, key: str) -> bool:
    if not isinstance(options, dict) or (model := str(options["model"])) == "majority":
        return False
    return key in BUILT_IN.get(model, OutsideSpec).model_fields
