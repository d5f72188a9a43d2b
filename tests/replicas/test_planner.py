from app.service.service import Service
from app.settings import Settings
from app.store import planner, records
from app.store.edit import editing

USERS = 1000
READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname = 'users' OR relname LIKE 'users\\_%%'
"""


def fill(connection, name):
    with editing(connection, name, create=True) as edit:
        records.set_attributes(edit, "users", {f"u{k}": {"age": k} for k in range(USERS)})
    return edit.dataset


def test_users_who_are_stored_beside_another_import_are_found_quickly(postgres, tmp_path):
    with Service(Settings(home=tmp_path, database_url=postgres.url(tmp_path))) as service:
        database = service.installation.database
        service.submit(fill, "old").result()
        with database.writing("first") as first:
            fill(first, "first")
            with database.writing("second") as second:
                dataset = fill(second, "second")
                assert USERS <= second.exec_driver_sql(READ).scalar_one() < 20 * USERS
        planner.catch_up(database, dataset)
        with database.reading() as connection:
            own = f"FROM users WHERE dataset = {dataset.id}"
            assert "users_by_key" in connection.exec_driver_sql(f"EXPLAIN SELECT * {own} AND key = 'u7'").scalar()
            ages = dict(connection.exec_driver_sql(f"SELECT key, attributes->'age' {own}").all())
        assert ages == {f"u{k}": k for k in range(USERS)}
