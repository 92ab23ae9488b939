"""ringkit reads and writes YAML as Helm does."""

import json
import subprocess
import sys

from ruamel.yaml import YAML

from ringkit import yamlio
from tests.support.programs import program
from tests.support.shell import write

SCALARS = """y Y n N yes No ON off oN True tRUE ~ null Null nULL 0 -0 +12 0755 -0755 089 0o17 0O17
0x1F 0X1f -0x1f 0x 0b101 -0b101 0B11 0b2 1_000 1__0_ _1 +_1 0_7 1e3 1E+3 1234e56 1e999 1.10 1. .5
-.5 +.5e1 ._5 .5_0 .5_ 1_0.5 1.2.3 12:30 190:20:30.15 2024-01-02 2001-12-14t21:59:43Z 1234567 0x1p3
9223372036854775808 18446744073709551616 0xFFFFFFFFFFFFFFFFF 0777777777777777777777777 . + -x inf
.iNF NaN ١٢ = << "yes" '0755'""".split()  # noqa: SIM905
SCALARS += ["!!str 1", "!!int '0x10'", "!!float 1", "!!bool 'yes'", "!!null ''", "!own 12", "! 12"]
SCALARS += ["!!binary aGk=", "[nginx:1.25, 12:30]", '{u: http://h:1/p, "j":1}', "[a::b]"]
MERGES = """
base: &base {a: 1, b: 1}
other: &other {b: 2, c: 2}
above: {a: 0, <<: *base}
below: {<<: *base, a: 0}
several: {<<: [*base, *other]}
quoted: {"<<": 1}
twice: {a: {b: 1}, a: {c: 2}}
again: &base 5
latest: *base
"""


def helm_reads(tmp_path, values):
    chart = write(
        tmp_path,
        {
            "Chart.yaml": "apiVersion: v2\nname: echo\nversion: 1.0.0\n",
            "templates/echo.yaml": "kind: Echo\nvalues: {{ toJson .Values | quote }}\n",
            "values.yaml": values,
        },
    )
    done = subprocess.run([program("helm"), "template", chart], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return as_go(yamlio.parse(done.stdout, "output").data["values"])


def as_go(text):
    """Helm holds every number as a float; booleans must not pass for numbers."""
    return json.dumps(json.loads(text, parse_int=float), sort_keys=True, indent=0)


def test_scalars_and_merges_mean_what_they_mean_to_helm(tmp_path):
    text = "all:\n" + "".join(f"- - {json.dumps(s)}\n  - {s}\n" for s in SCALARS) + MERGES
    assert as_go(json.dumps(yamlio.parse(text, "f").data)) == helm_reads(tmp_path, text)


def test_dumped_text_stays_text_in_every_dialect(tmp_path):
    texts = [*SCALARS, "", " a", "a #b", "a: b", "a:", "- a", "---", "a\nb", "a\n\n", "\t", "\x85"]
    data = {"all": texts, "keys": dict.fromkeys(texts, "v"), "k" * 2000: [1e20, 1.5, True]}
    dumped = yamlio.dump(data)
    assert helm_reads(tmp_path, dumped) == as_go(json.dumps(data))
    assert YAML(typ="safe", pure=True).load(dumped) == data
    assert YAML(typ="safe", pure=True).load(f"%YAML 1.1\n---\n{dumped}") == data


def test_the_c_parser_does_the_work_and_loads_late():
    script = """
import sys
from ringkit import yamlio
assert "ruamel.yaml" not in sys.modules
import ruamel.yaml.scanner
ruamel.yaml.scanner.Scanner.fetch_more_tokens = None
print(yamlio.parse("a: [b:c]", "f").data, sys.modules["_ruamel_yaml"].__file__.endswith(".py"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "{'a': ['b:c']} False\n", done.stderr
