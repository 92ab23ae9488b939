"""The `rollout` command, which edits a repository of manifests or a chart and uses no HLD."""
