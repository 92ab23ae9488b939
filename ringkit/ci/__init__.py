"""CI runners: what they say about the build, and how to give them outputs and errors."""

from collections.abc import Mapping

from ringkit.ci.runner import BuildInfo, Runner

__all__ = ["BuildInfo", "Runner", "detect"]


def detect(environ: Mapping[str, str]) -> Runner:
    def says(variable: str) -> bool:
        return environ.get(variable, "").lower() == "true"

    if says("TF_BUILD"):
        from ringkit.ci.azure import AzurePipelines

        return AzurePipelines(environ)
    if says("GITHUB_ACTIONS"):
        from ringkit.ci.github import GitHubActions

        return GitHubActions(environ)
    if says("GITLAB_CI"):
        from ringkit.ci.gitlab import GitLabCI

        return GitLabCI(environ)
    return Runner(environ)
