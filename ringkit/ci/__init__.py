"""CI runners: what they say about the build, and how to give them outputs and errors."""

from collections.abc import Mapping

from ringkit.ci.azure import AzurePipelines
from ringkit.ci.github import GitHubActions
from ringkit.ci.gitlab import GitLabCI
from ringkit.ci.runner import BuildInfo, Runner

__all__ = ["BuildInfo", "Runner", "detect"]


def detect(environ: Mapping[str, str]) -> Runner:
    def says(variable: str) -> bool:
        return environ.get(variable, "").lower() == "true"

    if says("TF_BUILD"):
        return AzurePipelines(environ)
    if says("GITHUB_ACTIONS"):
        return GitHubActions(environ)
    if says("GITLAB_CI"):
        return GitLabCI(environ)
    return Runner(environ)
