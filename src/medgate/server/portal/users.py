"""Managing local accounts."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from medgate.gate.accounts.users import User
from medgate.server.portal.shapes import Asked
from medgate.server.services import WithCaller, WithServices

router = APIRouter(prefix="/users")


class UserList(BaseModel):
    users: list[User]


class NewUser(Asked):
    name: str
    password: str
    role: str
    purposes: list[str] = Field([], description="The role's usual one, if none is given.")
    full_name: str = ""


class UserEdit(Asked):
    """What is left out stays as it is."""

    role: str | None = None
    purposes: list[str] | None = None
    full_name: str | None = None
    disabled: bool | None = None


class NewPassword(Asked):
    password: str


@router.get("")
def list_users(officer: WithCaller, services: WithServices) -> UserList:
    return UserList(users=services.accounts.users.all(officer))


@router.post("")
def add_user(new: NewUser, officer: WithCaller, services: WithServices) -> User:
    return services.accounts.users.add(officer, **new.model_dump())


@router.patch("/{name}")
def edit_user(name: str, edit: UserEdit, officer: WithCaller, services: WithServices) -> User:
    """Any change ends the user's sessions."""
    return services.accounts.users.edit(officer, name, **edit.model_dump())


@router.post("/{name}/password")
def set_password(name: str, new: NewPassword, officer: WithCaller, services: WithServices) -> User:
    return services.accounts.set_password(officer, name, new.password)
