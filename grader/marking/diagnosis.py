"""Names the likely mistake behind wrong values. A cause is claimed only when every case supports it."""

from grader.marking.trial import Trial


def diagnose(trial: Trial) -> str | None:
    if not trial.has_values:
        return None
    if mistake := trial.known_mistake():
        return mistake.hint
    if trial.tuple_order():
        return "The values are right, but the tuple holds them in another order than the statement gives."
    if not trial.check.probe and all(outcome.value is None for outcome in trial.outcomes):
        if any(outcome.printed for outcome in trial.outcomes):
            return "It prints its result but returns nothing. Use `return`."
        return "It returns nothing. Is the `return` missing?"
    return None
