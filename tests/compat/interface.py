"""Prints the interface of the ringkit that this Python has installed, one fact a line.

Each fact is worded so that an addition leaves it true and a break makes it false.
The argument is the settings schema that `ringkit init` wrote.
"""

import json
import sys
from importlib.metadata import entry_points
from pathlib import Path

import click
from ruamel.yaml import YAML

from ringkit.base.files import shipped
from ringkit.model.codes import ERRORS, WARNINGS


def load(path):
    return YAML(typ="safe").load(path)


def command_facts(command, name):
    yield name
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for place, argument in enumerate(arguments, 1):
        yield from parameter_facts(argument, f"{name} argument {place}")
    for option in command.params:
        if isinstance(option, click.Option):
            for spelling in (*option.opts, *option.secondary_opts):
                yield from parameter_facts(option, f"{name} {spelling}")
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            yield from command_facts(command.get_command(context, word), f"{name} {word}")


def parameter_facts(parameter, name):
    yield f"{name}: {'is a flag' if getattr(parameter, 'is_flag', False) else 'takes a value'}"
    if not parameter.required:
        yield f"{name}: is optional"
    if parameter.multiple or parameter.nargs == -1:
        yield f"{name}: repeats"
    if parameter.envvar:
        yield f"{name}: reads {parameter.envvar}"
    for choice in getattr(parameter.type, "choices", ()):
        yield f"{name}: accepts {choice}"


def schema_facts(node, name, root):
    """The keys, types and allowed values of a JSON Schema."""
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        section, key = node["$ref"].split("/")[1:]
        yield from schema_facts(root[section][key], name, root)
    types = node.get("type", [])
    for each in [types] if isinstance(types, str) else types:
        yield f"{name}: takes {each}"
    for value in node.get("enum", ()):
        yield f"{name}: accepts {json.dumps(value)}"
    for other in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
        yield from schema_facts(other, name, root)
    for key, child in node.get("properties", {}).items():
        yield f"{name}.{key}"
        if key not in node.get("required", ()):
            yield f"{name}.{key}: is optional"
        yield from schema_facts(child, f"{name}.{key}", root)
    yield from schema_facts(node.get("items"), f"{name}[]", root)
    yield from schema_facts(node.get("additionalProperties"), f"{name}.*", root)


def pipeline_facts():
    action = load(shipped("pipelines") / "github/action.yml")
    for name, each in action["inputs"].items():
        yield f"action input {name}: defaults to {json.dumps(each.get('default'))}"
    for name in action["outputs"]:
        yield f"action output {name}"
    for each in load(shipped("pipelines") / "azure/steps.yml")["parameters"]:
        yield f"azure parameter {each['name']}: takes {each['type']}"
        yield f"azure parameter {each['name']}: defaults to {json.dumps(each.get('default'))}"


def crd_facts():
    crd = load(shipped("hld-template") / "ring-crd/crd.yaml")
    spec = crd["spec"]
    yield f"crd {crd['metadata']['name']}: is a {spec['scope']} {spec['names']['kind']}"
    for version in spec["versions"]:
        if version["served"]:
            schema = version["schema"]["openAPIV3Schema"]
            yield from schema_facts(schema, f"crd {version['name']} ", schema)


def facts(settings_schema):
    (entry,) = entry_points(group="console_scripts", name="ringkit")
    yield from command_facts(entry.load(), "command ringkit")
    yield from (f"finding {code}" for code in (*ERRORS, *WARNINGS))
    yield from pipeline_facts()
    yield from crd_facts()
    values_schema = shipped("charts") / "ring/values.schema.json"
    for name, path in (("chart ", values_schema), ("settings ", settings_schema)):
        schema = json.loads(path.read_text())
        yield from schema_facts(schema, name, schema)


if __name__ == "__main__":
    print("\n".join(sorted(set(facts(Path(sys.argv[1]))))))
