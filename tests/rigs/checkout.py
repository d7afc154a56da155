"""A git clone with the outline of omni's, and its upstream, both in a test's own folder."""

import subprocess

FILES = {
    # It notes which version it was asked to install.
    "scripts/environment.py": "open('installed', 'a').write(open('version').read())",
    "omni_core/__init__.py": "",
    "omni_core/__main__.py": "",
    "version": "1",
}


def git(folder, *arguments):
    settings = ("user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false")
    command = ["git", "-C", folder, *(word for each in settings for word in ("-c", each))]
    return subprocess.check_output([*command, *arguments], text=True).strip()


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", *files)
    git(folder, "commit", "--quiet", "--message=A change")


class Checkout:
    def __init__(self, parent):
        self.upstream, self.folder = parent / "upstream", parent / "clone"
        git(parent, "init", "--quiet", "--initial-branch=main", "upstream")
        self.publish(FILES)
        git(parent, "clone", "--quiet", "upstream", "clone")

    def publish(self, files):
        commit(self.upstream, files)

    def read(self, name):
        return (self.folder / name).read_text()
