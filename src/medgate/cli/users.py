"""`medgate user`."""

import sys
from typing import Annotated, Any

import typer

from medgate.cli.terminal import listed, show_json_lines, tell
from medgate.errors import InvalidInputError

app = typer.Typer(help="Manage who can sign in with a password.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="What they sign in as.")]
Purposes = Annotated[list[str] | None, typer.Option(help="By default, the role's usual one.")]


@app.command()
def add(
    name: Name,
    role: Annotated[str, typer.Option(help="Such as physician, or compliance for the portal.")],
    purpose: Purposes = None,
    full_name: Annotated[str, typer.Option(help="What the web app calls them.")] = "",
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from medgate.cli.wiring import Site

    site = Site()
    user = site.accounts.users.add(
        site.administrator(), name, _new_password(), role, listed(purpose), full_name
    )
    tell(f"{user.name} can sign in, as {user.role} for {', '.join(user.purposes)}.")


@app.command("list")
def list_users() -> None:
    """Print each account as a line of JSON."""
    from medgate.cli.wiring import Site

    site = Site()
    show_json_lines(site.accounts.users.all(site.administrator()))


@app.command()
def edit(
    name: Name,
    role: Annotated[str | None, typer.Option()] = None,
    purpose: Purposes = None,
    full_name: Annotated[str | None, typer.Option()] = None,
) -> None:
    """Change a role, purposes or a full name, and end the user's sessions."""
    _edit(name, role=role, purposes=listed(purpose) or None, full_name=full_name)


@app.command()
def password(name: Name) -> None:
    """Set a new password, and end the user's sessions."""
    from medgate.cli.wiring import Site

    site = Site()
    site.accounts.users.named(site.administrator(), name)
    site.accounts.set_password(site.administrator(), name, _new_password())


@app.command()
def disable(name: Name) -> None:
    """Stop a user from signing in, and end their sessions."""
    _edit(name, disabled=True)


@app.command()
def enable(name: Name) -> None:
    """Let a disabled user sign in again."""
    _edit(name, disabled=False)


def _edit(name: str, **changes: Any) -> None:
    from medgate.cli.wiring import Site

    site = Site()
    site.accounts.users.edit(site.administrator(), name, **changes)


def _new_password() -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    try:
        return sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidInputError("The password must be in UTF-8.") from None
