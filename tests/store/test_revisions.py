from alembic.script import ScriptDirectory

from app.store.migrate import configuration, revisions


def test_the_names_of_the_migrations_give_their_revisions_in_order():
    newest_first = ScriptDirectory.from_config(configuration()).walk_revisions()
    assert revisions()[::-1] == [script.revision for script in newest_first]
