import pytest

from ringkit.base.errors import RingkitError
from ringkit.model import durations
from ringkit.model.gates import Gates
from ringkit.model.rollout import RolloutSettings
from ringkit.model.settings import PruneSettings
from ringkit.rollouts import schedule


@pytest.mark.parametrize(
    ("text", "seconds", "for_engine"),
    [
        ("90s", 90, "90s"),
        ("1h30m", 5400, "1h30m"),
        ("1.5h", 5400, "1.5h"),
        ("1.1h", 3960, "1.1h"),
        ("2000ms", 2, "2000ms"),
        ("1000000µs", 1, "1000000µs"),
        ("1d", 86400, "1440m"),
        ("0.5d1s", 43201, "43201s"),
        ("\N{ARABIC-INDIC DIGIT TWO}m", 120, "2m"),
    ],
)
def test_every_setting_takes_every_spelling(text, seconds, for_engine):
    assert durations.seconds(Gates(soak=text).soak) == seconds
    assert durations.seconds(PruneSettings(idle=text).idle) == seconds
    assert schedule.total(RolloutSettings(duration=text)) == seconds
    assert schedule.for_engine(text, "interval") == for_engine
    assert durations.go_accepts(text) is (text == for_engine)


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("0s", 0), ("1500ms", 1.5)])
def test_a_rollout_needs_whole_seconds(text, seconds):
    assert durations.seconds(text) == seconds
    with pytest.raises(RingkitError, match="in whole seconds"):
        schedule.total(RolloutSettings(duration=text))


@pytest.mark.parametrize("text", ["", "10", "h", "-1h", "1w", "1 h", "1H", "1h\n", "9" * 13 + "s"])
def test_what_is_no_duration(text):
    assert not durations.go_accepts(text)
    with pytest.raises(RingkitError, match="not a length of time"):
        Gates(soak=text)
