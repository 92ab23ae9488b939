"""A release's stored repositories, and a ringkit program that works on them."""

import json
import tempfile
from pathlib import Path

from tests.support.shell import RINGKIT

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/interface.txt"))
GIT = "https://git.example.test/shop"


def read(release, name):
    return json.loads((HERE / release / name).read_text())


def fields(value, path=""):
    """Each nested path in a JSON value, with its type, as in `.rings[].build: object`."""
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    found = {f"{path or '.'}: {kinds.get(type(value), 'number')}"}
    if isinstance(value, dict):
        found.update(*(fields(each, f"{path}.{key}") for key, each in value.items()))
    elif isinstance(value, list):
        found.update(*(fields(each, f"{path}[]") for each in value))
    return found


class Shop:
    """Repositories under GIT, which git maps to local folders. It may use no other protocol."""

    def __init__(self, sh, program=RINGKIT):
        self.sh, self.program = sh, program
        self.server = sh.root / "git"
        with (sh.root / "home/.gitconfig").open("a") as file:
            file.write(f'[url "{self.server.as_uri()}/"]\ninsteadOf = {GIT}/\n')
        sh.env |= {"GIT_ALLOW_PROTOCOL": "file", "RINGKIT_HLD": f"{GIT}/hld"}

    def restore(self, folder):
        for stream in folder.glob("*.fast-export"):
            bare = self.server / stream.stem
            self.sh.git(self.sh.root, "init", "-q", "--bare", "--template=", bare)
            self.sh.run("git", "fast-import", "--quiet", cwd=bare, stdin=stream.read_text())
        return self

    def git(self, repository, *args):
        return self.sh.git(self.server / repository, *args)

    def refs(self):
        return {
            bare.name: self.git(bare.name, "show-ref").splitlines()
            for bare in sorted(self.server.iterdir())
        }

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.sh.root))

    def clone(self, repository, branch="main"):
        folder = self.folder()
        self.sh.git(folder, "clone", "-q", "-b", branch, f"{GIT}/{repository}", ".")
        return folder

    def json(self, *args, **options):
        return json.loads(self.sh.run(self.program, *args, "--json", **options).stdout)

    def call(self, args, checkout):
        """Run a command in a new clone of `checkout`, which is `REPOSITORY [BRANCH]` or empty.

        Returns its exit code, its JSON value and the names of its step outputs.
        """
        outputs = self.folder() / "outputs"
        outputs.touch()
        done = self.sh.run(
            self.program,
            *args,
            "--json",
            cwd=self.clone(*checkout.split()) if checkout else self.folder(),
            env={"RINGKIT_OUTPUT": str(outputs)},
            code=None,
        )
        assert done.stdout, done.stderr
        names = sorted(line.partition("=")[0] for line in outputs.read_text().splitlines())
        return done.returncode, json.loads(done.stdout), names

    def interface(self):
        hld = self.folder()
        self.json("init", hld, "--manifests", f"{GIT}/manifests", "--ci", "none")
        # Without -P, Python would put this folder on its path, ahead of the installed packages.
        python, schema = self.program.parent / "python", hld / ".ringkit/schema.json"
        return self.sh.run(python, "-P", HERE / "interface.py", schema).stdout.splitlines()
