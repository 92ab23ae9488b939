import pytest

from ringkit.base.errors import RingkitError
from ringkit.hld.ring_notes import FOLDER, RingNotes, read_notes
from ringkit.model.ids import RingId
from tests.support.shell import write


def read(tmp_path, text):
    return read_notes(write(tmp_path, {f"{FOLDER}/cart/main.json": text}), RingId("cart", "main"))


def test_a_quoted_version_is_that_version(tmp_path):
    assert read(tmp_path, '{"version": "2"}') == RingNotes(2)


def test_a_later_version_is_refused(tmp_path):
    with pytest.raises(RingkitError, match=r"version cannot be '7'.*Choose from: 1, 2"):
        read(tmp_path, '{"version": 7}')
