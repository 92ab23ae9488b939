"""Small models of the four ingresses that the tests cannot run, written from their sources.

Each takes the objects and a request, and gives {Service: percent} and the path that is forwarded.
On the way it asserts the rules that only that ingress's controller checks.
"""

import re
from collections import defaultdict

import re2


def _sent(request, path):
    headers = {name.lower(): value for name, value in request.sent_headers.items()}
    path, _, query = request.target(path).partition("?")
    return path, headers, query


def _pairs(text, separator):
    return [pair.strip().partition("=")[::2] for pair in text.split(separator) if pair]


def _nginx_value(source, name, headers, query):
    """NGINX's $http_, $cookie_ and $arg_: empty if absent, and deaf to the case of the name."""
    if source == "header":
        return headers.get(name.lower(), "")
    pairs = _pairs(headers.get("cookie", ""), ";") if source == "cookie" else _pairs(query, "&")
    return next((value for key, value in pairs if key.lower() == name.lower()), "")


def f5_nginx(objects, host, path, request):
    path, headers, query = _sent(request, path)
    [server] = [o for o in objects if o["kind"] == "VirtualServer" and o["spec"]["host"] == host]
    routes = server["spec"]["routes"]
    assert len({route["path"] for route in routes}) == len(routes)
    regexes = [r for r in routes if r["path"][0] == "~" and re.search(r["path"][2:], path)]
    prefixes = [r for r in routes if path.startswith(r["path"])]
    if not regexes + prefixes:
        return {}, None
    route = (regexes + prefixes)[0]
    [spec] = [o["spec"] for o in objects if o["metadata"]["name"] == route["route"]]
    [subroute] = spec["subroutes"]
    assert (spec["host"], subroute["path"]) == (host, route["path"])
    services = {upstream["name"]: upstream["service"] for upstream in spec["upstreams"]}
    assert all(re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", name) for name in services)

    def holds(condition):
        [source] = set(condition) - {"value"}
        name, value = condition[source], condition["value"]
        legal = {"header": r"[-A-Za-z0-9]+", "variable": r"\$args"}.get(source, r"\w+")
        assert re.fullmatch(legal, name, re.ASCII)
        assert re.fullmatch(r'([^"\\]|\\.)*', value)
        value = re.sub(r"""\\(["'\\])""", r"\1", value)
        found = query if source == "variable" else _nginx_value(source, name, headers, query)
        return re2.search(value[1:], found) if value[0] == "~" else value.lower() == found.lower()

    met = [match for match in subroute.get("matches", []) if all(map(holds, match["conditions"]))]
    outcome = [*met, subroute][0]
    assert ("action" in outcome) != ("splits" in outcome)
    splits = outcome.get("splits") or [{"weight": 100, "action": outcome["action"]}]
    assert sum(split["weight"] for split in splits) == 100
    assert "action" in outcome or len(splits) >= 2
    percents, paths = {}, set()
    for split in splits:
        proxy = split["action"].get("proxy") or {"upstream": split["action"]["pass"]}
        percents[services[proxy["upstream"]]] = split["weight"]
        rewrite = proxy.get("rewritePath", "").replace("$", "\\")
        paths.add(re.search(route["path"][2:], path).expand(rewrite) if rewrite else path)
    [forwarded] = paths
    return percents, forwarded


def ack(objects, host, path, request):
    path, headers, query = _sent(request, path)
    candidates = []
    for ingress in (o for o in objects if o["kind"] == "Ingress"):
        for rule in (rule for rule in ingress["spec"]["rules"] if rule["host"] == host):
            [pattern] = {entry["path"] for entry in rule["http"]["paths"]}
            if found := re2.match(f"(?i){pattern}", path):
                candidates.append((len(pattern), found, ingress, rule["http"]["paths"]))
    if not candidates:
        return {}, None
    _, found, ingress, entries = max(candidates, key=lambda candidate: candidate[0])
    notes = ingress["metadata"].get("annotations", {})
    notes = {key.removeprefix("nginx.ingress.kubernetes.io/"): note for key, note in notes.items()}
    if "rewrite-target" in notes:
        path = re.sub(r"\$(\d)", lambda group: found[int(group[1])], notes["rewrite-target"])
    names = [entry["backend"]["service"]["name"] for entry in entries]
    assert len(names) <= 2
    given = dict(re.findall(r"([-a-z0-9]+): (\d+)", notes.get("service-weight", "")))
    assert set(given) <= set(names)
    weights = {name: int(given.get(name, 100)) for name in names}
    if "service-match" in notes:
        parsed = re.match(r'(.+?): *(header|cookie|query)\("(.+?)",(.+?)\)', notes["service-match"])
        new, source, name, test = map(str.strip, parsed.groups())
        assert new in names
        assert test[0] + test[-1] in ("//", '""')
        value = _nginx_value(source, name, headers, query)
        if source != "header":  # the real one ignores the name's case here, as the docs say
            value = (
                value if name in (request.cookies if source == "cookie" else request.query) else ""
            )
        if not (re2.search(test[1:-1], value) if test[0] == "/" else value == test[1:-1]):
            del weights[new]
        elif not given:
            weights = {new: 100}
    return {name: 100 * weight // sum(weights.values()) for name, weight in weights.items()}, path


def _envoy(how, wanted, value):
    if value is None:
        return False
    tests = {"regex": re2.fullmatch, "exact": str.__eq__, "prefix": lambda a, b: b.startswith(a)}
    return bool(tests[how](wanted, value))


def emissary(objects, host, path, request):
    path, headers, query = _sent(request, path)
    sources = {"headers": headers, "query_parameters": dict(_pairs(query, "&"))}
    groups = defaultdict(list)
    for spec in (o["spec"] for o in objects if o["kind"] == "Mapping"):
        how = "regex" if spec.get("prefix_regex") else "prefix"
        tests = [
            (kind, wanted, values.get(name))
            for field, values in sources.items()
            for kind, key in [("exact", field), ("regex", f"regex_{field}")]
            for name, wanted in spec.get(key, {}).items()
        ]
        if spec["hostname"] in (host, "*") and all(
            _envoy(*test) for test in [(how, spec["prefix"], path), *tests]
        ):
            same = {key: value for key, value in spec.items() if key not in ("service", "weight")}
            groups[spec["precedence"], repr(same)].append(spec)
    if not groups:
        return {}, None
    members = groups[max(groups)]
    left = 100 - sum(spec.get("weight", 0) for spec in members)
    assert left >= 0
    unweighted = sum("weight" not in spec for spec in members)
    percents = {
        spec["service"].partition(":")[0]: spec.get("weight") or left // unweighted
        for spec in members
    }
    spec = members[0]
    if rewrite := spec.get("regex_rewrite"):
        path = re2.sub(rewrite["pattern"], rewrite["substitution"], path)
    elif spec.get("rewrite", "/"):
        path = spec.get("rewrite", "/") + path.removeprefix(spec["prefix"])
    return (percents if len(members) > 1 else dict.fromkeys(percents, 100)), path


def istio(objects, host, path, request):
    path, headers, query = _sent(request, path)
    sources = {"headers": headers, "queryParams": dict(_pairs(query, "&"))}
    answers = []
    for spec in (o["spec"] for o in objects if o["kind"] == "VirtualService"):
        assert all(spec["gateways"])
        assert len({route["name"] for route in spec["http"]}) == len(spec["http"])
        for route, match in ((r, m) for r in spec["http"] for m in r["match"]):
            assert all(name.islower() for name in match.get("headers", {}))
            tests = [(match["uri"], path)]
            for field, values in sources.items():
                tests += [(test, values.get(name)) for name, test in match.get(field, {}).items()]
            if host in spec["hosts"] and all(
                _envoy(*next(iter(t.items())), value) for t, value in tests
            ):
                [matched] = match["uri"].values()
                start = route.get("rewrite", {}).get("uri", matched)
                percents = {item["destination"]["host"]: item["weight"] for item in route["route"]}
                answers.append((percents, start + path.removeprefix(matched)))
                break
    assert len(answers) <= 1, "Istio gives VirtualServices no order"
    return answers[0] if answers else ({}, None)


STAND_INS = {"f5-nginx": f5_nginx, "ack": ack, "emissary": emissary, "istio": istio}
