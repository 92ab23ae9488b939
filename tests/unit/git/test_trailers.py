import pytest

from ringkit.git.trailers import Message


@pytest.mark.parametrize(
    "message",
    [
        Message("Title", "", {"Key": "a: b"}),
        Message("Title", "It quotes\n\nKey: another commit's", {"Other": "1", "Last": "2"}),
    ],
)
def test_only_the_last_paragraph_holds_trailers(message):
    assert Message.parse(message.text) == message
