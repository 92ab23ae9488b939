import codecs
import itertools
import json

import pytest

from ringkit import yamlio
from ringkit.base.errors import RingkitError


@pytest.fixture
def editor(tmp_path):
    def open_with(content, name="file.yaml", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return yamlio.Editor(path, name, **options)

    return open_with


def text_of(edited):
    return edited.content().decode()


def path(dotted):
    return [int(key) if key.isdigit() else key for key in dotted.split(".")]


@pytest.mark.parametrize(
    ("before", "keys", "value", "after"),
    [
        ("a: 1  # why\nb: 2\n", "a", "x", "a: x  # why\nb: 2\n"),
        ("a: 'old'\n", "a", "it's", "a: 'it''s'\n"),
        ('a: "old"\n', "a", "new", 'a: "new"\n'),
        ("a: 1.10\n", "a", "1.10", 'a: "1.10"\n'),
        ("a: 1\n", "a", True, "a: true\n"),
        ("a: !!str 1\n", "a", "b", "a: !!str b\n"),
        ("a: !!str 1\n", "a", 2, "a: 2\n"),
        ("a:\n  on its own line\n", "a", "b", "a:\n  b\n"),
        ("a:   # why\nb: 2\n", "a", "x", "a: x   # why\nb: 2\n"),
        ("a: # why\nb: 2\n", "a.c.d", 1, "a: # why\n  c:\n    d: 1\nb: 2\n"),
        ("a: ~\n", "a.b", 1, "a:\n  b: 1\n"),
        ("a: {} # why\n", "a.b", 1, "a: # why\n  b: 1\n"),
        ("a: []\n", "a.b", 1, "a:\n  b: 1\n"),
        (
            "a:\n    b: 1\n# c\nc: 2\n",
            "a.d.e",
            1,
            "a:\n    b: 1\n    d:\n        e: 1\n# c\nc: 2\n",
        ),
        ("a:\n- 1\n", "b", [1, {"c": 2, "d": 3}], "a:\n- 1\nb:\n- 1\n- c: 2\n  d: 3\n"),
        ("a: {b: 1}\n", "a.c", "x,y", 'a: {b: 1, c: "x,y"}\n'),
        ("a: { b: http://x:1 }\n", "a.c", [1], "a: { b: http://x:1, c: [1] }\n"),
        ("a: [b: 1]\n", "a.0.c", 2, "a: [{b: 1, c: 2}]\n"),
        ("a: {b: }\n", "a.c", 1, "a: {b: , c: 1 }\n"),
        ("a: {b, c: }\n", "a.b", 1, "a: {b: 1, c: }\n"),
        ("a: {\n  b: 1 # why\n}\n", "a.c", 2, "a: {\n  b: 1, # why\n  c: 2\n}\n"),
        ("a: [ # none\n  ]\n", "a.0", 2, "a: [2 # none\n  ]\n"),
        ("a: | # why\n  x\n\nb: 1\n", "a", "p\nq\n", "a: | # why\n  p\n  q\n\nb: 1\n"),
        ("a: >\n  x\nb: 1\n", "a", "p", "a: p\nb: 1\n"),
        ("a: |\n  x\n\n# b\n", "b", 1, "a: |\n  x\nb: 1\n\n# b\n"),
        ("a: |+\n  x\n\n", "b", 1, "a: |+\n  x\n\nb: 1\n"),
        ("a: |\n  x", "b", 1, "a: |-\n  x\nb: 1"),
        ("b: 0\na: |\n  x", "b", 1, "b: 1\na: |\n  x"),
        ("a: # why\n  b: 1\nc: 2\n", "a", 3, "a: 3 # why\nc: 2\n"),
        ("a:\n  b: 1 # b\n  c: 2\n", "a", {"b": 2, "d": 4}, "a:\n  b: 2 # b\n  d: 4\n"),
        ("- a # a\n- c # c\n", "1", {"k": 1, "l": 2}, "- a # a\n- k: 1 # c\n  l: 2\n"),
        ("a:\n- p # p\n- r # r\n", "a", ["p", "q", "r"], "a:\n- p # p\n- q\n- r # r\n"),
        ("a: 1\na: 2\n", "a", 3, "a: 1\na: 3\n"),
        ("", "a.b", "no", 'a:\n  b: "no"\n'),
        ("# only\n", "on", 1, '# only\n"on": 1\n'),
        ("{}\n", "a", 1, "a: 1\n"),
        ("# top\n---\n# in\n...\n", "a", 1, "# top\n---\n# in\na: 1\n...\n"),
        ("---\na: 1\n...\n", "b", 2, "---\na: 1\nb: 2\n...\n"),
        ("é: 😀\r\nb: 1", "c.d", "環", "é: 😀\r\nb: 1\r\nc:\r\n  d: 環"),
        ("a: 1\rb: 2\r", "c", 3, "a: 1\rb: 2\rc: 3\r"),
    ],
)
def test_set(editor, before, keys, value, after):
    edited = editor(before)
    edited.set(path(keys), value)
    assert text_of(edited) == after


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("a: 1\n# b\nb: 2\n", "a", "# b\nb: 2\n"),
        ("a:\n  - x\n  - y # y\n# b\nb: 2\n", "a.1", "a:\n  - x\n# b\nb: 2\n"),
        ("a: # why\n  - x\n# b\nb: 2\n", "a.0", "a: [] # why\n# b\nb: 2\n"),
        ("a: &x\n  b: 1\n", "a.b", "a: &x {}\n"),
        ("# top\na: 1\n", "a", "# top\n{}\n"),
        ("- a: 1\n  b: 2\n", "0.a", "- b: 2\n"),
        ("- a: 1\n  # b\n  b: 2\n", "0.a", "-\n  # b\n  b: 2\n"),
        ("- a: 1\n", "0.a", "- {}\n"),
        ("a: 1\nb: 2\na: 3\n", "a", "b: 2\n"),
        ("a: &x 1\nb: 2\na: *x\n", "a", "b: 2\n"),
        ("a: 1\nb: 2", "b", "a: 1"),
        ("a: |\n  x\nb: 2", "b", "a: |\n  x\n"),
        ("a: |\n  x\nb:\n  c: 1\n  # c\n", "b", "a: |\n  x\n"),
        ("a: [1, 2, 3]\n", "a.0", "a: [2, 3]\n"),
        ("a: [ 1, 2 ]\n", "a.1", "a: [ 1 ]\n"),
        ("a: { b: 1 }\n", "a.b", "a: {}\n"),
        ("a: [\n  1, # one\n  2 # two\n]\n", "a.1", "a: [\n  1 # one\n]\n"),
        ("a: 1\n", "b.c", "a: 1\n"),
    ],
)
def test_remove(editor, before, keys, after):
    edited = editor(before)
    edited.remove(path(keys))
    assert text_of(edited) == after


@pytest.mark.parametrize(
    ("before", "index", "after"),
    [
        ("s:\n  # x\n  - x\n", 0, "s:\n  - k: 1\n    l: 2\n  # x\n  - x\n"),
        ("s:\n-   x\n# t\nt: 1\n", 1, "s:\n-   x\n-   k: 1\n    l: 2\n# t\nt: 1\n"),
        ("s:\n- a: 1\n  # b: 2\n", 1, "s:\n- a: 1\n  # b: 2\n- k: 1\n  l: 2\n"),
        ("s: [x]\n", 0, "s: [{k: 1, l: 2}, x]\n"),
        ("t: 1\n", 0, "t: 1\ns:\n  - k: 1\n    l: 2\n"),
    ],
)
def test_insert(editor, before, index, after):
    edited = editor(before)
    edited.insert(["s"], index, {"k": 1, "l": 2})
    assert text_of(edited) == after


STARTS = [
    "",
    "name: x",
    "# nothing yet",
    "name: x\r\nsubcomponents: []",
    "subcomponents: {}\nz: 1\n",
    "subcomponents:\n",
    "subcomponents: # none\n      # deep\n  # - name: old\n\nz: 1\n",
]


@pytest.mark.parametrize(
    ("start", "name"),
    [
        *((start, "f.yaml") for start in STARTS),
        ("subcomponents:\n  # b\n  b: 1\n    # more\n\n  # d\n  d: 2", "f.yaml"),
        ("subcomponents: {b: 1}", "f.yaml"),
        ("", "f.json"),
        ('{\n\t"subcomponents": {}\n}', "f.json"),
    ],
)
def test_sorted_keys_give_the_same_bytes_in_any_order(editor, start, name):
    results = set()
    for order in itertools.permutations(["a", "aa", "e"]):
        edited = editor(start, name)
        for key in order:
            edited.set(["subcomponents", key, "config"], {"tag": key}, sort=True)
        assert list(edited.document.data["subcomponents"]) == sorted(
            edited.document.data["subcomponents"]
        )
        results.add(edited.content())
    assert len(results) == 1


@pytest.mark.parametrize(
    ("start", "name"),
    [
        *((start, "f.yaml") for start in STARTS),
        ("subcomponents:\n# b\n- name: b\n  # more", "f.yaml"),
        ('{\n    "subcomponents": []\n}\n', "f.json"),
    ],
)
def test_sorted_items_give_the_same_bytes_in_any_order(editor, start, name):
    results = set()
    for order in itertools.permutations(["a", "aa", "e"]):
        edited = editor(start, name)
        for key in order:
            items = (edited.document.data or {}).get("subcomponents") or []
            index = sum(item["name"] < key for item in items)
            edited.insert(["subcomponents"], index, {"name": key, "path": "ring"})
        results.add(edited.content())
    assert len(results) == 1


SHARED = "a: &img\n  repo: r\n  tag: 1.10\n"


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        (SHARED + "b: *img # why\n", "b.tag", SHARED + "b: {<<: *img, tag: x} # why\n"),
        (SHARED + "b:\n  <<: *img\n", "b.tag", SHARED + "b:\n  <<: *img\n  tag: x\n"),
        (SHARED + "b: *img\n", "b", SHARED + "b: x\n"),
        (
            SHARED + "b: *img\nc:\n  <<: *img\nd: {<<: *img, tag: own}\n",
            "a.tag",
            "a: &img\n  repo: r\n  tag: x\nb: {<<: *img, tag: 1.10}\n"
            "c:\n  <<: *img\n  tag: 1.10\nd: {<<: *img, tag: own}\n",
        ),
        (SHARED + "b: *img\n", "a.new", SHARED + "  new: x\nb: {repo: r, tag: 1.10}\n"),
        ("a: &t 0123\nb: *t\n", "a", "a: &t x\nb: 0123\n"),
        ("a: &l [1, 2]\nb: *l\n", "b.0", "a: &l [1, 2]\nb: [x, 2]\n"),
        (
            "a: &c {i: {r: 1, t: 2}, n: 3}\nb: *c\n",
            "b.i.t",
            "a: &c {i: {r: 1, t: 2}, n: 3}\nb: {<<: *c, i: {r: 1, t: x}}\n",
        ),
        (SHARED + "b: {tag: 0, <<: *img}\n", "b.tag", SHARED + "b: {tag: x, <<: {repo: r}}\n"),
    ],
)
def test_setting_a_shared_value_moves_no_other(editor, before, keys, after):
    edited = editor(before)
    edited.set(path(keys), "x")
    assert text_of(edited) == after


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        (SHARED + "b: *img\n", "a", "b: {repo: r, tag: 1.10}\n"),
        (SHARED + "b:\n  <<: *img\n", "a", "b:\n  <<: {repo: r, tag: 1.10}\n"),
        (SHARED + "b: *img\n", "a.tag", "a: &img\n  repo: r\nb: {<<: *img, tag: 1.10}\n"),
        (SHARED + "b: *img\n", "b.tag", SHARED + "b: {repo: r}\n"),
        (SHARED + "b: {<<: *img, tag: 2}\n", "b.tag", SHARED + "b: {<<: {repo: r}}\n"),
    ],
)
def test_removing_a_shared_value_moves_no_other(editor, before, keys, after):
    edited = editor(before)
    edited.remove(path(keys))
    assert text_of(edited) == after


@pytest.mark.parametrize(
    ("mark", "codec"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_the_encoding_survives(editor, mark, codec):
    edited = editor(mark + "é: 1\r\nb: 2\r\n".encode(codec))
    edited.set(["b"], "環")
    assert edited.save()
    assert edited.path.read_bytes() == mark + "é: 1\r\nb: 環\r\n".encode(codec)


@pytest.mark.parametrize(
    "layout", [{"indent": "\t"}, {"indent": 4}, {}, {"separators": (",", ":")}]
)
def test_json_keeps_its_layout(editor, layout):
    data = {"name": "x", "gone": 1, "list": [{"a": 1}], "empty": {}, "last": None}
    edited = editor(json.dumps(data, **layout), "f.json")
    edited.set(["name"], "no")
    edited.set(["empty", "a", "b"], [1])
    edited.insert(["list"], 0, {"b": 2})
    edited.insert(["list"], 2, {"c": 3})
    edited.remove(["gone"])
    edited.remove(["last"])
    expected = {"name": "no", "list": [{"b": 2}, {"a": 1}, {"c": 3}], "empty": {"a": {"b": [1]}}}
    assert text_of(edited) == json.dumps(expected, **layout)


def test_one_document_of_several(editor):
    before = "a: 1\n---\n# empty\n---\na: 2\n---\na: 3\n"
    edited = editor(before, document=1)
    edited.set(["b"], 4)
    assert text_of(edited) == before.replace("a: 2\n", "a: 2\nb: 4\n")
    assert edited.document.line("b") == 6
    with pytest.raises(RingkitError, match="second document"):
        editor(before)
    with pytest.raises(RingkitError, match="no document number 4"):
        editor(before, document=3)


def test_saves_only_a_change(tmp_path):
    file = tmp_path / "config" / "common.yaml"
    edited = yamlio.Editor(file, "common.yaml")
    edited.remove(["a"])
    assert (edited.changed, edited.save(), file.exists()) == (False, False, False)
    edited.set(["a"], "1")
    assert (edited.changed, edited.save(), file.read_text()) == (True, True, 'a: "1"\n')
    edited.set(["a"], "1")
    assert (edited.changed, edited.save()) == (False, False)


@pytest.mark.parametrize(
    ("before", "keys", "value", "message"),
    [
        ("z: 0\na: 1\n", "a.b", 1, "file.yaml:2: 'a' is a single value"),
        ("z: 0\na: [1]\n", "a.b", 1, "file.yaml:2: 'a' is a list"),
        ("z: 0\na: [1]\n", "a.5", 1, "file.yaml:2: 'a' has no position 5"),
        ("a:\n  b: 1\n  ? c\n", "a", {"b": 2, "c": 3}, "file.yaml:1: 'a' cannot be changed"),
    ],
)
def test_a_refused_edit_leaves_no_trace(editor, before, keys, value, message):
    edited = editor(before)
    with pytest.raises(RingkitError, match=message):
        edited.set(path(keys), value)
    assert text_of(edited) == before
