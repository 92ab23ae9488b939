"""Steps from a duration and an increment."""

from ringkit.base.errors import RingkitError
from ringkit.model import durations
from ringkit.model.rollout import DURATION, INCREMENT, RolloutSettings


def whole_seconds(text: str, setting: str) -> int:
    length = durations.parse(text)
    if length is None or not 1 <= length < 2**31 or length != int(length):
        raise RingkitError(
            f"The {setting} '{text}' is not a length of time in whole seconds.",
            "Give units of s, m, h or d, as in 90s, 10m or 1h30m.",
        )
    return int(length)


def for_engine(text: str, setting: str) -> str:
    """The duration as it was written, or respelled if the engines cannot read that spelling."""
    length = whole_seconds(text, setting)
    return text if durations.go_accepts(text) else durations.spell(length)


def total(settings: RolloutSettings) -> int:
    return whole_seconds(DURATION if settings.duration is None else settings.duration, "duration")


def steps(settings: RolloutSettings, shortest: int = 1) -> list[tuple[int, int]]:
    """Each weight at which traffic pauses, with the pause's seconds. They add up to the duration.

    There is no pause at 100, unless that is the only step.
    """
    increment = settings.increment or INCREMENT
    weights = list(range(increment, 100, increment)) or [100]
    each, over = divmod(total(settings), len(weights))
    if each < shortest:
        raise RingkitError(
            f"{total(settings)} seconds are too few for {len(weights)} step(s) of at least "
            f"{shortest} second(s) each.",
            "Give a longer duration or a larger increment.",
        )
    return [(weight, each + (position < over)) for position, weight in enumerate(weights)]
