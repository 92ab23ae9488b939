"""The `status` command: what each ring has, as data, a table, Markdown and a page."""
