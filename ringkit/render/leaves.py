"""Renders one Helm or static component."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.hld.paths import Folder
from ringkit.model.objects import Finding, dig, nested
from ringkit.model.settings import Settings
from ringkit.render.builders.chart_files import Chart, Charts
from ringkit.render.fetch.fetcher import Sources
from ringkit.render.node import Node, blamed
from ringkit.render.rendering import Output, Reference, digest, fingerprint
from ringkit.render.reuse import FORMAT, Reuse
from ringkit.routing.ring_resource import is_ring, valid_form
from ringkit.runtime import Runtime


class Leaves:
    def __init__(
        self,
        rt: Runtime,
        sources: Sources,
        reuse: Reuse,
        settings: Settings,
        fetched: Callable[[Node], Folder],
    ) -> None:
        self._rt = rt
        self._sources = sources
        self._reuse = reuse
        self._settings = settings
        self._fetched = fetched
        self._charts = Charts(rt, sources)
        self.templated: list[str] = []  # the files for which Helm ran

    def render(self, node: Node, path: str) -> Output:
        blank = Output(path, "", node.service, node.origin)
        output = (
            self._helm(node, blank) if node.component.type == "helm" else self._static(node, blank)
        )
        return replace(output, inputs="") if node.hooks else output

    def fetch(self, node: Node) -> None:
        with blamed(node.component):
            if node.component.type == "helm":
                self._chart(node)
            elif node.component.method == "http" and not node.content:
                self._sources.download(node.component.source)

    def _chart(self, node: Node) -> Chart:
        if node.component.method == "helm" and not node.content:
            return self._charts.pulled(node)
        return self._charts.gathered(node, self._content(node))

    def _content(self, node: Node) -> Folder:
        entry = node.component
        if node.content:
            return node.content
        if entry.type == "helm" and entry.method == "git":
            return self._fetched(node)
        # Fabrikate reads `path` beside the component, whatever `source` says.
        beside = node.folder.below(entry.path)
        is_chart = entry.type == "helm" and "Chart.yaml" in beside.names()
        if not entry.source or entry.flaw or is_chart or (entry.path and beside.disk.exists()):
            return beside
        return self._fetched(node) if entry.method == "git" else entry.folder_from(node.folder)

    def _helm(self, node: Node, blank: Output) -> Output:
        entry, helm, options = node.component, self._rt.helm, self._settings.helm.options
        chart = self._chart(node)
        values = node.config.values
        namespace, inject = node.config.namespace
        version = self._sources.once("helm", helm.version)
        router = self._settings.router
        rolls = bool(nested(values, "rollout"))
        routed = msgspec.to_builtins(router) if rolls else router.type != "none"
        inputs = fingerprint(
            FORMAT, version, options, routed, chart.digest, entry.name, namespace, inject, values
        )
        if not node.hooks and (standing := self._reuse.output(blank.path, inputs)):
            return replace(standing, service=blank.service, origin=blank.origin)

        def template() -> Output:
            self.templated.append(blank.path)
            subject = node.origin or entry.name
            text = helm.template(
                entry.name,
                chart.path,
                values,
                namespace=namespace,
                options=options,
                subject=subject,
            )
            documents = yamlio.parse_all(text, f"{blank.path} (as Helm rendered it)")
            output = replace(blank, text=text, inputs=inputs, parsed=documents)
            if any(document.data == {} for document in documents):  # Fabrikate leaves these out
                text = _joined([document.text for document in documents if document.data != {}])
                output = replace(output, text=text, parsed=None)
            output = self._finished(output, namespace if inject else "")
            if not rolls:
                return output
            from ringkit.render.rollouts import rolling  # the engines take a while to import

            return rolling(output, node.config, router)

        # The renders before and after a change share what did not change, random values included.
        return self._sources.once(("leaf", blank.path, blank.origin, inputs), template)

    def _static(self, node: Node, blank: Output) -> Output:
        entry = node.component
        if entry.method == "http" and not node.content:
            content = self._sources.download(entry.source)
            node.depends_on(Reference("http", entry.source), digest(content))
            texts = {entry.source: yamlio.decode(content, entry.source)}
        else:
            texts = {
                file.shown: yamlio.read_text(file.disk, file.shown)
                for file in _files(self._content(node))
            }
        parts = []
        for name, text in texts.items():
            for document in yamlio.parse_all(text, name):
                # JSON may hold tabs and escapes that YAML readers refuse.
                as_json = document.text.lstrip().startswith("{") and not document.duplicates
                parts.append(yamlio.dump(document.data) if as_json else document.text)
        text = _joined(parts)
        return self._finished(replace(blank, text=text, inputs=digest(text.encode())), "")

    def _finished(self, output: Output, namespace: str) -> Output:
        """Helm's own text wherever it can stand; a document is written anew only to change it."""
        changed = [self._amended(document, namespace) for document in output.documents]
        if not any(changed):
            return replace(output, text=output.text if changed else "", parsed=output.documents)
        pairs = list(zip(output.documents, changed, strict=True))
        text = _joined([yamlio.dump(data) if data else document.text for document, data in pairs])
        lost = [
            Finding(
                "duplicate-key",
                f"{output.origin} renders '{twice.key}' twice in one mapping.",
                "Keep one.",
                output.path,
            )
            for document, data in pairs
            for twice in (document.duplicates if data else ())
        ]
        return replace(output, text=text, parsed=None, findings=tuple(lost))

    def _amended(self, document: yamlio.Document, namespace: str) -> Any:
        """The document's new data, or None if it stays."""
        data = None
        if self._settings.router.type != "none" and is_ring(document.data):
            data = valid_form(document.data, document.raw)
        metadata = dig(data or document.data, "metadata")
        if namespace and isinstance(metadata, dict) and metadata.get("namespace") is None:
            data = copy.copy(data or document.data)
            data["metadata"] = metadata | {"namespace": namespace}
        return data


def _files(folder: Folder) -> list[Folder]:
    if folder.disk.is_file():
        return [folder]
    if not folder.disk.is_dir():
        raise RingkitError(f"There is no folder {folder.shown}.", "Correct the component's path.")
    files = [folder / name for name in folder.names()]
    for file in files:
        if file.disk.is_dir():
            raise RingkitError(
                f"{file.shown} is a folder, and a static component holds only files.",
                "Move its files up, or make it a component of its own.",
            )
    return files


def _joined(documents: Sequence[str]) -> str:
    return "".join(f"---\n{text}" for text in documents)
