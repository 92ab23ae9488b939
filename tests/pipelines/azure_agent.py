"""As much of Azure Pipelines as ringkit's pipelines use: expressions, macros and `##vso` lines."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ringkit import yamlio

_TEMPLATE = re.compile(r"\$\{\{(.*?)\}\}")
_COMMAND = re.compile(r"##vso\[(\S+?)(?: ([^\]]*))?\](.*)")
_ESCAPES = {"%0D": "\r", "%0A": "\n", "%3B": ";", "%5D": "]", "%AZP25": "%"}
_FUNCTIONS = {
    "eq": lambda one, other: str(one).lower() == str(other).lower(),
    "ne": lambda one, other: str(one).lower() != str(other).lower(),
    "and_": lambda *parts: all(parts),
    "startsWith": lambda text, start: text.lower().startswith(start.lower()),
    "replace": str.replace,
    "format": str.format,
    "succeededOrFailed": lambda: True,
}


def _evaluate(expression, **contexts):
    python = re.sub(r"\bparameters\.(\w+)", r"parameters['\1']", expression.strip())
    return eval(python.replace("and(", "and_("), {"__builtins__": {}}, _FUNCTIONS | contexts)


def _expand(node, parameters):
    if isinstance(node, str):
        return _TEMPLATE.sub(lambda found: str(_evaluate(found[1], parameters=parameters)), node)
    if isinstance(node, dict):
        made = {key: _expand(value, parameters) for key, value in node.items()}
        if inserted := node.get("${{ insert }}"):
            made |= _evaluate(_TEMPLATE.fullmatch(inserted)[1], parameters=parameters)
        return made
    if isinstance(node, list):
        made = []
        for item in node:
            key = next(iter(item), "") if isinstance(item, dict) else ""
            if not key.startswith("${{ if "):
                made.append(_expand(item, parameters))
            elif _evaluate(key[len("${{ if ") : -2], parameters=parameters):
                made += _expand(item[key], parameters)
        return made
    return node


@dataclass
class Run:
    jobs: list = field(default_factory=list)
    commands: list = field(default_factory=list)  # each that the agent would have obeyed
    variables: dict = field(default_factory=dict)
    log: str = ""
    failed: bool = False


def run_pipeline(sh, file, checkout, *, env, variables, secrets, parameters=None):
    """Run the jobs whose conditions hold. A step template counts as one job."""
    pipeline = yamlio.load(file, str(file)).data
    defaults = {each["name"]: each["default"] for each in pipeline.get("parameters", [])}
    pipeline = _expand(pipeline, defaults | (parameters or {}))
    run = Run(variables=variables | pipeline.get("variables", {}))
    known = defaultdict(str, run.variables)  # a variable that is not set compares as empty
    for job in pipeline.get("jobs", [pipeline]):
        if "condition" not in job or _evaluate(job["condition"], variables=known):
            run.jobs.append(job.get("job"))
            job_env = dict(env, TF_BUILD="True")
            for step in (step for step in job["steps"] if "checkout" not in step):
                if _evaluate(step["condition"]) if "condition" in step else not run.failed:
                    _run_step(sh, run, step, checkout, job_env, secrets)
    return run


def _run_step(sh, run, step, checkout, env, secrets):
    known = {name.lower(): value for name, value in (run.variables | secrets).items()}

    def macros(text):
        return re.sub(r"\$\(([^()]*)\)", lambda found: known.get(found[1].lower(), found[0]), text)

    # Secrets reach a script only through its `env`.
    plain = {name.upper().replace(".", "_"): value for name, value in run.variables.items()}
    mapped = {name: macros(value) for name, value in step.get("env", {}).items()}
    script = sh.tmp / "step.sh"
    script.write_text(macros(step["bash"]))
    folder = checkout / macros(step.get("workingDirectory", "."))
    done = sh.run("bash", script, cwd=folder, env=env | plain | mapped, code=None)
    said = f"{done.stdout}\n{done.stderr}\n"
    run.log += said
    run.failed |= done.returncode != 0
    for name, properties, data in _COMMAND.findall(said):
        given = dict(pair.split("=", 1) for pair in properties.split(";") if pair)
        data = re.sub("|".join(_ESCAPES), lambda found: _ESCAPES[found[0]], data)
        run.commands.append(f"{name} {given.get('variable', '')}".strip())
        if name == "task.prependpath":
            env["PATH"] = f"{data}:{env['PATH']}"
        elif name == "task.setvariable":
            prefix = f"{step.get('name', 'Bash')}." if given.get("isoutput") else ""
            run.variables[prefix + given["variable"]] = data
