import re

from hypothesis import given
from hypothesis import strategies as st

from ringkit.model.names import hashed_ring_name, image_tag, ring_name

services = st.from_regex(r"[a-z]([a-z0-9-]{0,39}[a-z0-9])?", fullmatch=True)
branches = st.text(min_size=1, max_size=120) | st.text("ab-/_A1", min_size=1, max_size=80)


@given(services, branches)
def test_every_branch_gives_valid_names(service, branch):
    for ring in (ring_name(service, "v1", branch), hashed_ring_name(service, "v1", branch)):
        assert re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", ring)
        assert len(f"{service}-v1-{ring}") <= 63
        assert image_tag(service, ring, "12345678901") == f"{service}-{ring}-12345678901"


@given(services, branches, branches)
def test_only_a_slash_and_a_hyphen_can_be_confused(service, one, other):
    if one.replace("/", "-") != other.replace("/", "-"):
        assert ring_name(service, "v1", one) != ring_name(service, "v1", other)
    if one != other:
        assert hashed_ring_name(service, "v1", one) != hashed_ring_name(service, "v1", other)


def test_names_do_not_change_between_releases():
    assert ring_name("cart", "v1", "bugfix/main") == "bugfix-main"
    assert ring_name("cart", "v1", "Feat/ABC_12+x") == "feat-abc-12-x-01f75b"
    assert ring_name("cart", "v1", "日本語") == "77710a"
