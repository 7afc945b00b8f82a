from dataclasses import replace

import pytest
from sqlalchemy import func, select

from medgate.errors import InvalidInputError, NotFoundError, UnauthenticatedError
from medgate.policy.caller import Caller
from medgate.store.credentials import Credentials
from medgate.store.keyring import Keyring, create_key_file
from medgate.store.tables import conversations
from medgate.store.vault import Vault
from tests.stores import open_database

DOCTOR = Caller("default", "doctor", "physician", ("treatment",), "trusted", frozenset({"p1"}))


@pytest.fixture
def database(tmp_path):
    return open_database(tmp_path)


@pytest.fixture
def keyring(tmp_path):
    create_key_file(tmp_path / "key")
    return Keyring(tmp_path / "key")


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("store.db*"))


def test_a_key_file_is_private_and_never_replaced(tmp_path, keyring):
    sealed = keyring.seal(b"secret", "here")
    create_key_file(tmp_path / "key")
    assert Keyring(tmp_path / "key").unseal(sealed, "here") == b"secret"
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("change", [{"subject": "other"}, {"tenant": "other"}, {"role": "billing"}])
def test_a_conversation_opens_for_its_owner_only(tmp_path, database, keyring, change):
    vault = Vault(database, keyring, 60)
    vault.save(DOCTOR, "talk", b"Halloran", 0)
    assert vault.open(DOCTOR, "talk") == (b"Halloran", 1)
    assert b"Halloran" not in on_disk(tmp_path)
    with pytest.raises(NotFoundError):
        vault.open(replace(DOCTOR, **change), "talk")


def test_an_expired_conversation_is_absent_and_then_erased(database, keyring):
    Vault(database, keyring, 60).save(DOCTOR, "fresh", b"", 0)
    vault = Vault(database, keyring, -1)
    vault.save(DOCTOR, "stale", b"", 0)
    with pytest.raises(NotFoundError):
        vault.open(DOCTOR, "stale")
    vault.purge()
    with database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(conversations)) == 1


def test_of_two_questions_at_once_only_one_is_kept(database, keyring):
    vault = Vault(database, keyring, 60)
    version = vault.save(DOCTOR, "talk", b"start", 0)
    vault.save(DOCTOR, "talk", b"first", version)
    with pytest.raises(InvalidInputError):
        vault.save(DOCTOR, "talk", b"second", version)
    assert vault.open(DOCTOR, "talk")[0] == b"first"


def test_a_key_works_until_it_is_revoked_or_expires(tmp_path, database):
    credentials = Credentials(database)
    key = credentials.issue("key", DOCTOR)
    assert credentials.caller("key", key) == DOCTOR
    assert key.encode() not in on_disk(tmp_path)
    [listed] = credentials.keys("default")
    with pytest.raises(NotFoundError):
        credentials.revoke("other", listed.id)
    credentials.revoke("default", listed.id)
    for refused in (key, credentials.issue("key", DOCTOR, -1), credentials.issue("link", DOCTOR)):
        with pytest.raises(UnauthenticatedError):
            credentials.caller("key", refused)


def test_a_link_works_once(database):
    credentials = Credentials(database)
    link = credentials.issue("link", DOCTOR, 60)
    assert credentials.use_up("link", link) == DOCTOR
    with pytest.raises(UnauthenticatedError):
        credentials.use_up("link", link)
