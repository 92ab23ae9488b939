"""The ring chart, rendered by Helm from the fewest values and from all of them."""

import json

from ringkit import yamlio
from tests.support.programs import program
from tests.support.shell import PROJECT

HELMS = ("helm3", "helm")
LEAST = {"serviceName": "cart", "ringName": "main", "image": {"repository": "r/cart", "tag": "1"}}
AWKWARD = 'feat/"日本語": #{{x}}\\'
EVERYTHING = LEAST | {
    "ringName": "123",
    "group": "*",
    "branchName": AWKWARD,
    "commitId": "1234e56",
    "match": [{"cookie": "no", "exact": "1234e56"}, {"header": "a", "regex": '^"\\d`'}],
    "matchPercent": 0,
    "weight": 20,
    "hosts": ["a.test"],
    "path": "/shop",
    "stripPath": False,
    "deploy": False,
    "port": 3000,
    "env": [{"name": "ON", "value": "yes"}],
    "imagePullSecrets": [{"name": "login"}],
    "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
    "livenessProbe": {"enabled": False},
    "autoscaling": {"enabled": True},
    "disruptionBudget": {"enabled": True, "maxUnavailable": "25%"},
    "global": {},
}


def rendered(sh, helm, values, code=0):
    """The objects by kind, or the error where one is expected."""
    command = program(helm), "template", "x", PROJECT / "charts/ring", "-f", "-"
    done = sh.run(*command, stdin=json.dumps(values, ensure_ascii=False), code=code)
    objects = {doc.data["kind"]: doc.data for doc in yamlio.parse_all(done.stdout, "helm")}
    return done.stderr if code else objects
