"""Judges an edited HLD: refuses what is wrong, and writes the pull request's text."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from ringkit.base.files import write_whole
from ringkit.base.redact import redact, secrets_in
from ringkit.changes.set_build import manifests_of, services_of
from ringkit.checks.verdict import Verdict, examine, report
from ringkit.git.history import History
from ringkit.hld.layout import origin_of
from ringkit.model.objects import Finding, dig
from ringkit.model.routing import Ring
from ringkit.proposals.change import Description
from ringkit.render.rendering import ROUTES, Rendering, within
from ringkit.render.rings import rings_by_entry
from ringkit.review import format as text
from ringkit.review.summary import Review, review
from ringkit.routing.backends import backends_of
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)


def assess(
    site: Site,
    title: str,
    rings: Collection[str],
    notes: Sequence[str] = (),
    *,
    may_merge: bool = False,
    forward: bool = False,
) -> Description:
    """`rings` are those that the change is about, as service/ring. `notes` open the text.

    With `forward`, a ring that would lose commits needs a person.
    """
    services = services_of(rings)
    after, base = site.render(services), site.before(services)
    store = site.store
    published = [store.replaced_by(each) for each in after] if store else None
    before = base or published or [Rendering(each.folder) for each in after]
    _refuse_new_errors(site, before, after, services)
    hld = site.hld()

    def history_of(service: str, ring: str) -> History:
        found = hld.service(service)
        return site.history(found.folder, found.ring(ring).entry.source)

    made = review(
        site.rt,
        rings=list(zip(before, after, strict=True)),
        objects=list(zip(published or before, after, strict=True)),
        against="what is published"
        if published
        else "the base branch, as what is published is not known",
        router=site.settings.router,
        history_of=history_of,
        services=services,
    )
    by_policy = may_merge and all(
        site.settings.merges_by_itself(ring.partition("/")[2]) for ring in rings
    )
    obstacle = None
    if by_policy:
        pairs = zip(base or (), after, strict=False)
        reasons = (_reaches_beyond(old, new, rings, services) for old, new in pairs)
        obstacle = next(filter(None, reasons), None) if base else "the base branch does not render"
        if forward and any(
            not each.gained for build in made.builds for each in build.commits or ()
        ):
            obstacle = obstacle or "a ring would lose commits that it has"
    if obstacle:
        log.info("This does not merge by itself: %s.", obstacle)
        notes = [*notes, f"**A person must merge this:** {obstacle}."]
    body, cut = text.markdown(made, notes, site.forge.body_limit)
    if cut:
        _keep_whole(site, made, rings)
    return Description(title, redact(body, secrets_in(site.rt.environ)), by_policy and not obstacle)


def _refuse_new_errors(
    site: Site, before: Sequence[Rendering], after: Sequence[Rendering], services: Collection[str]
) -> None:
    """Errors that the base has too are only logged: they must not block a rollback."""

    def findings(renderings: Sequence[Rendering]) -> list[Finding]:
        found = []
        for each in renderings:
            foreign = site.store.foreign(each.folder, each.outputs) if site.store else []
            theirs = {path for path, file in each.outputs.items() if file.service not in services}
            found += [
                finding
                for finding in examine(each, site.settings, foreign)
                if finding.file not in theirs
                or finding.code in ("duplicate-object", "route-conflict")
            ]
        return found

    verdict = Verdict.of(findings(after), site.settings.checks)
    verdict.warn()
    if verdict.errors:
        known = {(finding.code, finding.message) for finding in findings(before)}
        old = [finding for finding in verdict.errors if (finding.code, finding.message) in known]
        report(logging.WARNING, old)
        new = tuple(finding for finding in verdict.errors if finding not in old)
        Verdict(new, (), ()).insist("Nothing was proposed.")


def _reaches_beyond(
    before: Rendering, after: Rendering, rings: Collection[str], services: Collection[str]
) -> str | None:
    """Why the change may touch other rings' objects or traffic; None if it cannot."""
    old, new = rings_by_entry(before, services), rings_by_entry(after, services)
    for name in old.keys() | new.keys():
        was, now = _claim(old.get(name)), _claim(new.get(name))
        # A ring may come and go with a group that is its own, or as its service's first.
        lone = next(iter(new.values())) if not old and len(new) == 1 else None
        comes_or_goes = (old.get(name) or new[name]) if not (was and now) else None
        harmless = (
            name in rings
            and comes_or_goes
            and (comes_or_goes is lone or _only_a_group(comes_or_goes))
        )
        if was != now and not harmless:
            return "it changes which ring gets some requests"
    others = [ring for name, ring in rings_by_entry(after).items() if name not in rings]
    for path in before.outputs.keys() | after.outputs.keys():
        was_there, output = before.outputs.get(path), after.outputs.get(path)
        if was_there and output and was_there.text == output.text:
            continue
        origin = (output or before.outputs[path]).origin
        if origin != ROUTES and not any(within(origin, origin_of(each)) for each in rings):
            return "it changes objects that are not the ring's own"
        if origin == ROUTES or output is None:
            continue
        for manifest in output.manifests:
            labels = dig(manifest.pod_template, "metadata", "labels")
            if isinstance(labels, dict) and any(
                ring.labels.items() <= labels.items() for ring in others
            ):
                return "its pods carry another ring's labels"
    for ring in (each for each in rings if each in after.builds):
        if _wiring(before, ring) != _wiring(after, ring):
            return "its chart changes a route or Service of its own making"
    return None


def _wiring(rendering: Rendering, ring: str) -> list[object]:
    manifests = manifests_of(rendering, origin_of(ring))
    return [each.data for each in manifests if each.id.kind == "Service" or backends_of(each.data)]


def _claim(ring: Ring | None) -> object:
    if ring is None:
        return None
    audience = (ring.group, ring.matches, ring.match_percent, ring.weight, ring.deploy)
    return ring.table_key, audience, ring.hosts, ring.path, ring.strip_path


def _only_a_group(ring: Ring) -> bool:
    return not (ring.is_default or ring.matches or ring.weight)


def _keep_whole(site: Site, made: Review, rings: Collection[str]) -> None:
    environ = site.rt.environ
    folder = (
        environ.get("RUNNER_TEMP") or environ.get("AGENT_TEMPDIRECTORY") or site.rt.cache / "diffs"
    )
    default = Path(folder, f"ringkit-{min(rings).replace('/', '-')}.diff")
    file = Path(environ.get("RINGKIT_DIFF_FILE") or default)
    write_whole(
        file, redact(text.plain(made), secrets_in(environ)).encode(errors="replace") + b"\n"
    )
    log.info("The pull request's text is cut to fit. The whole diff is in %s", file)
