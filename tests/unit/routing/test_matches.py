import contextlib
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ringkit.base.errors import RingkitError
from ringkit.model.routing import Match
from ringkit.routing import patterns
from ringkit.routing.matches import accepts, checked, compiled, finds, parse_match


@pytest.mark.parametrize(
    ("text", "match"),
    [
        ('header("foo", /^bar$/)', Match("header", "foo", "^bar$", regex=True)),
        (' query ( "foo","007" ) ', Match("query", "foo", "007")),
        ('cookie("foo", /^sticky-.+$/)', Match("cookie", "foo", "^sticky-.+$", regex=True)),
        (r'header("a", "say \"hi\") \\ \d")', Match("header", "a", r'say "hi") \ \d')),
        ('header("a", /(x/)|"/)', Match("header", "a", '(x/)|"', regex=True)),
    ],
)
def test_the_command_line_syntax(text, match):
    assert parse_match(text) == match


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("header(foo, bar)", "is not a match"),
        ('header("a", "b") query("c", "d")', "is not a match"),
        ('cooky("a", "b")', "Did you mean 'cookie'"),
        ('header("a b", "c")', "not a header name"),
        ('header("Host", "c")', "Set `hosts`"),
        ('header("a", "")', "is empty"),
        ('header("a", " b")', "with a space"),
        ('header("a", "b\nc")', "does not print"),
        ('cookie("a", "b;c")', "ends a cookie"),
        (f'query("a", "{"b" * 513}")', "over 512"),
        ('header("a", /(?=b)/)', "not an RE2 expression"),
        (r'header("a", /(b)\1/)', "not an RE2 expression"),
    ],
)
def test_a_bad_match_gets_one_quiet_error(text, said, capfd):
    with pytest.raises(RingkitError) as caught:
        parse_match(text)
    assert said in str(caught.value)
    assert capfd.readouterr().err == ""


def valid(match):
    try:
        return checked(match)
    except RingkitError:
        return assume(False)


@given(
    st.sampled_from(["header", "cookie", "query"]),
    st.text('ab"\\/(),` é', min_size=1),
    st.booleans(),
)
def test_a_match_reads_back_from_its_text(source, value, regex):
    match = valid(Match(source, "name", value, regex))
    assert parse_match(str(match)) == match


@given(
    st.text(), st.sampled_from(["{}", 'header("{}", "a")', 'query("a", "{}")', 'cookie("a", /{}/)'])
)
def test_any_text_is_a_match_or_an_error(text, frame):
    with contextlib.suppress(RingkitError):
        match = parse_match(frame.format(text))
        assert parse_match(str(match)) == match


ATOMS = st.sampled_from(
    [
        *"abB,;=@^$.",
        r"\S",
        r"\W",
        r"\b",
        r"\;",
        r"\x3b",
        r"\Qa.\E",
        "[^a]",
        "[ -b]",
        "[];]",
        "(?i)",
        "[[:punct:]]",
    ]
)
REGEXES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=4).map("".join),
        st.tuples(inner, inner).map("|".join),
        inner.map("({})".format),
        st.tuples(inner, st.sampled_from(["*", "+", "?", "{2}"])).map("".join),
    ),
    max_leaves=8,
)
VALUES = st.lists(st.text("abAB,=@.", max_size=4), min_size=6, max_size=6)


@settings(max_examples=400)
@given(REGEXES, VALUES)
def test_a_cookie_regex_sees_its_own_cookie_and_no_other(regex, values):
    match = valid(Match("cookie", "c", regex, regex=True))
    try:
        pattern = patterns.cookie_header(match)
    except patterns.InnerAnchor:
        assume(False)
    for value, other in zip(values, values[::-1], strict=True):
        for header in (f"c={value}", f"xc={other}; c={value}; cx={other}"):
            assert finds(pattern, header) == accepts(match, value), (pattern, header)
        assert not finds(pattern, f"xc={value}; d=c={value}")


@settings(max_examples=200)
@given(REGEXES, VALUES)
def test_respelling_a_regex_keeps_its_meaning(regex, values):
    match = valid(Match("header", "h", regex, regex=True))
    in_hex = patterns.without(regex, lambda char: not char.isalnum())
    whole = compiled(patterns.whole(patterns.searching(match)))
    for value in values:
        assert finds(in_hex, value) == bool(whole.fullmatch(value)) == accepts(match, value)


@given(st.text("a +%/@é&", min_size=1), st.text("a +%/@é&", min_size=1))
def test_an_exact_query_value_is_found_however_the_url_encodes_it(value, other):
    pattern = patterns.encoded(patterns.searching(Match("query", "q", value)))
    for encode in (quote, quote_plus, lambda text: quote(text).lower()):
        assert finds(pattern, encode(value))
        assert finds(pattern, encode(other)) == (other == value)
