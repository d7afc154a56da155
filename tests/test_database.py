import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from omni_core.database import Database, StorageError

FIRST = ["CREATE TABLE pets (name TEXT)"]
SECOND = ["ALTER TABLE pets ADD legs INTEGER DEFAULT 4"]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pets" / "pets.sqlite"


def run(file, statement, migrations=(FIRST,)):
    with Database(file, migrations, holds="pets").transaction(write=True) as connection:
        return connection.execute(statement).fetchall()


def test_an_older_file_is_migrated_and_a_newer_one_is_left_alone(file):
    run(file, "INSERT INTO pets VALUES ('Rex')")
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
    assert run(file, "SELECT * FROM pets", [FIRST, SECOND]) == [("Rex", 4)]
    before = file.read_bytes()
    with pytest.raises(StorageError, match="a newer omni"):
        run(file, "DELETE FROM pets")
    assert file.read_bytes() == before


def test_a_migration_that_fails_changes_nothing(file):
    run(file, "INSERT INTO pets VALUES ('Rex')")
    with pytest.raises(sqlite3.OperationalError):
        run(file, "SELECT 1", [FIRST, [*SECOND, "NONSENSE"]])
    assert run(file, "SELECT * FROM pets") == [("Rex",)]


def test_many_may_create_it_at_once(file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: run(file, f"INSERT INTO pets VALUES ({n})"), range(8)))
    assert run(file, "SELECT count(*) FROM pets") == [(8,)]


def test_what_is_deleted_leaves_the_folder(file):
    run(file, "INSERT INTO pets VALUES ('Zanzibar')")
    run(file, "DELETE FROM pets WHERE name LIKE 'Z%'")
    assert all(b"Zanzibar" not in each.read_bytes() for each in file.parent.iterdir())


def test_a_full_disk_is_named_and_loses_nothing(file):
    run(file, "INSERT INTO pets VALUES ('Rex')")
    database = Database(file, [FIRST], holds="pets")
    with (
        pytest.raises(StorageError, match=r"disk is full.*Free some"),
        database.transaction(write=True) as connection,
    ):
        connection.execute("PRAGMA max_page_count = 3")
        connection.execute("INSERT INTO pets VALUES (zeroblob(100000))")
    assert run(file, "SELECT * FROM pets") == [("Rex",)]


def test_a_broken_file_is_named_and_kept(file):
    file.parent.mkdir()
    file.write_text("Not a database. " * 100)
    with pytest.raises(StorageError, match=r"pets/pets.sqlite.*not a database.*backup"):
        run(file, "SELECT 1")
    assert file.read_text().startswith("Not a database.")
