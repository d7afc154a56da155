"""`omni profiles`."""

from typing import Annotated

import tomli_w
import typer

from omni_core import profile
from omni_core.cli.runtimes import runtime_for
from omni_core.cli.terminal import show, show_table
from omni_core.errors import ProfileError
from omni_core.home import Home

app = typer.Typer()


@app.command("list")
def list_profiles() -> None:
    """List the built-in profiles and your own."""
    home = Home.find()
    show_table((name, _description(name, home)) for name in sorted(profile.available(home)))
    show(f"\nThe default is {profile.default(home)}. Your own go in {home.config / 'profiles'}.")


@app.command("show")
def show_profile(
    name: Annotated[str | None, typer.Argument(metavar="NAME|FILE")] = None,
) -> None:
    """Check a profile, and print it with all that it extends. Secrets are hidden."""
    loaded = runtime_for(name).profile
    tables = {**profile.masked(loaded.tables), "description": loaded.description}
    show(f"# {loaded.path}\n{tomli_w.dumps(tables)}", end="")


def _description(name: str, home: Home) -> str:
    try:
        return profile.load(name, home).description
    except ProfileError as error:
        return f"Broken: {error}"
