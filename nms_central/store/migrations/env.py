"""Alembic runs this on the connection that `Database.open` gives it."""

from alembic import context

from nms_central.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
