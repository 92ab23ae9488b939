"""Random edits of random files, judged against the same edits of plain data."""

import copy
import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ringkit import yamlio

NAMES = ["a", "b", "c", "d"]
WORDS = ["x", "no", "1.10", "0123", "'q # r'", '"é\\n"', "http://h:1/p", "~", "{}", "[]"]
VALUES = ["x", "", "no", "1e3", "a: b", "p\nq\n", "é,]", 1, 1.0, True, None, {}, []]
VALUES += [{"a": "1", "z": [1, {"b": None}]}, ["x", ["y"]]]


class Author:
    """Writes a file in a mixture of the styles that people use."""

    def __init__(self, random):
        self.random = random
        self.anchors = {}
        self.comments = 0

    def chance(self, share):
        return self.random.random() < share

    def comment(self):
        self.comments += 1
        return f" # c{self.comments}." if self.chance(0.3) else ""

    def names(self):
        return self.random.sample(NAMES, self.random.randint(1, 3))

    def merge(self):
        mappings = [name for name, is_mapping in self.anchors.items() if is_mapping]
        return [f"<<: *{self.random.choice(mappings)}"] if mappings and self.chance(0.3) else []

    def anchored(self, text, is_mapping):
        if not self.chance(0.3):
            return text
        name = f"n{len(self.anchors)}"
        self.anchors[name] = is_mapping
        return f"&{name} {text}"

    def inline(self, depth):
        if self.anchors and self.chance(0.3):
            return "*" + self.random.choice(list(self.anchors))
        if depth <= 0 or self.chance(0.6):
            return self.anchored(self.random.choice(WORDS), False)
        if self.chance(0.5):
            items = [self.inline(depth - 1) for _ in self.names()]
            return self.anchored(f"[{', '.join(items)}]", False)
        entries = self.merge() + [f"{name}: {self.inline(depth - 1)}" for name in self.names()]
        return self.anchored(f"{{ {', '.join(entries)} }}", True)

    def block(self, depth, is_mapping):
        lines = self.merge() if is_mapping else []
        for name in self.names():
            head = f"{name}:" if is_mapping else "-"
            if self.chance(0.2):
                lines += [self.comment().strip()]
            if depth > 0 and self.chance(0.5):
                inner_mapping = self.chance(0.6)
                inner = self.block(depth - 1, inner_mapping)
                if not is_mapping and self.chance(0.7):
                    lines += [f"- {inner[0]}", *(f"  {line}" for line in inner[1:])]
                    continue
                flush = is_mapping and not inner_mapping and self.chance(0.5)
                margin = "" if flush else " " * self.random.choice([1, 2, 4])
                lines += [f"{head} {self.anchored('', inner_mapping)}".rstrip() + self.comment()]
                lines += [margin + line for line in inner]
            elif self.chance(0.1):
                lines += [f"{head} {self.random.choice(['|', '>-', '|+'])}", "  one", "  two"]
            elif self.chance(0.1):
                lines += [head + self.comment()]
            else:
                lines += [f"{head} {self.inline(depth)}{self.comment()}"]
        return lines

    def file(self):
        newline = self.random.choice(["\n", "\r\n"])
        lines = ["---"] * self.chance(0.2) + self.block(3, True)
        return newline.join(lines) + newline * self.chance(0.7)


def edit_both(random, editor, data):
    """Make one edit in the editor and in `data`, and say whether it only added."""
    keys, parent = [], data
    while True:
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key]) or random.random() < 0.3:
            break
        keys, parent = [*keys, key], parent[key]
    value, action = copy.deepcopy(random.choice(VALUES)), random.choice(["set", "add", "remove"])
    if action == "remove":
        editor.remove([*keys, key])
        del parent[key]
    elif action == "set":
        editor.set([*keys, key], value)
        parent[key] = value
    elif isinstance(parent, list):
        index = random.randint(0, len(parent))
        editor.insert(keys, index, value)
        parent.insert(index, value)
    else:
        key = random.choice(["0", "bb", "on"]) + "_" * len(parent)
        is_new = key not in parent
        editor.set([*keys, key], value, sort=random.random() < 0.5)
        parent[key] = value
        return is_new
    return action == "add"


def exactly(data):
    return json.dumps(data, sort_keys=True)


def check_edits(random, text, path):
    path.write_bytes(text.encode())
    editor = yamlio.Editor(path, path.name)
    data = json.loads(exactly(editor.document.data))
    for _ in range(4):
        if not data:
            break
        before = editor.content().decode()
        added = edit_both(random, editor, data)
        after = editor.content().decode()
        assert exactly(yamlio.parse(after, "after").data) == exactly(data), (before, after)
        if "\r\n" in before:
            assert "\n" not in after.replace("\r\n", "")
        if added:
            assert re.findall(r"# c\d+\.", after) == re.findall(r"# c\d+\.", before)


@settings(max_examples=300)
@given(random=st.randoms(use_true_random=True))
def test_edits_of_yaml_change_only_their_own_value(tmp_path_factory, random):
    check_edits(random, Author(random).file(), tmp_path_factory.getbasetemp() / "edited.yaml")


@settings(max_examples=100)
@given(random=st.randoms(use_true_random=True), indent=st.sampled_from([None, 0, 4, "\t"]))
def test_edits_of_json_stay_json(tmp_path_factory, random, indent):
    data = yamlio.parse(Author(random).file(), "f").data
    path = tmp_path_factory.getbasetemp() / "edited.json"
    check_edits(random, json.dumps(data, indent=indent), path)


@settings(max_examples=100)
@given(random=st.randoms(use_true_random=True))
def test_adding_a_key_and_removing_it_restores_every_byte(tmp_path_factory, random):
    text = Author(random).file() + "\nlast: 1"
    path = tmp_path_factory.getbasetemp() / "restored.yaml"
    path.write_bytes(text.replace("\r", "").encode())
    editor = yamlio.Editor(path, path.name)
    editor.set(["bb", "c"], random.choice(VALUES), sort=random.random() < 0.5)
    assert editor.changed
    editor.remove(["bb"])
    assert not editor.changed


texts = st.text() | st.text("01.e_x-+:#, \n'\"yn~")
anything = st.recursive(
    texts | st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=100)
@given(anything)
def test_dump_round_trips(data):
    assert json.dumps(yamlio.parse(yamlio.dump(data), "f").data) == json.dumps(data)
