"""Connections, migrations, and the rule that one NMS writes at a time."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Engine, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from nms_central.store import schema
from son_core.errors import InputError

MIGRATIONS = Path(__file__).parent / "migrations"
TIMEOUT_S = 5
ROWS_PER_STATEMENT = 250
SQLITE_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")  # how the names of such errors begin


class SupersededError(InputError):
    """Another NMS has taken the database over, so this one must stop."""


class DamagedError(InputError, SQLAlchemyError):
    """A SQLite file cannot be read. Waiting does not mend it, and writing could make it worse."""

    def __init__(self, detail: object) -> None:
        super().__init__(
            f"the database is damaged ({detail}). "
            "Restore it from a backup, or move it away to start afresh."
        )


class Database:
    def __init__(self, url: str, password: str = "") -> None:
        self.engine = _engine(url, password)
        self.where = self.engine.url.set(query={}).render_as_string(hide_password=True)
        self._owner = token_hex(8)

    def open(self) -> None:
        """Bring the tables up to date, in one transaction, and become their one writer."""
        with self.engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                _check_pages(connection)
            if _revision(connection) != schema.REVISION:
                self._migrate(connection)
            connection.execute(schema.owner.delete())
            connection.execute(schema.owner.insert().values(name=self._owner, last_write=0))

    def read(self) -> Connection:
        return self.engine.connect()

    def write(self, number: int, work: Callable[[Connection], object]) -> None:
        """Do `work` in a transaction that is on the disk when this returns.

        A connection can break after a commit, so repeating the last `number` does nothing.
        """
        owner = schema.owner
        with self.engine.begin() as connection:
            claim = owner.update().filter_by(name=self._owner).values(name=self._owner)
            last = connection.scalar(claim.returning(owner.c.last_write))
            if last is None:
                raise SupersededError(f"{self.where}: another NMS has taken over this database")
            if last != number:
                work(connection)
                connection.execute(owner.update().values(last_write=number))

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config, util  # slow to import, and seldom needed

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise InputError(
                f"{self.where}: a later release, or another program, made this database ({error})"
            ) from None


def cause(error: SQLAlchemyError) -> str:
    """The driver's first line, without the statement or its values."""
    if isinstance(error, DamagedError):
        return str(error)
    return str(getattr(error, "orig", None) or type(error).__name__).partition("\n")[0]


def upsert(
    connection: Connection,
    table: Table,
    columns: Mapping[str, Sequence[Any]],
    changing: Sequence[str] = (),
) -> None:
    """Insert rows, or where the key exists, update the `changing` columns: by default, all.

    A round may bring tens of thousands, so they go to the driver many to a statement.
    """
    if not (rows := list(zip(*columns.values(), strict=True))):
        return
    keys = table.primary_key.columns.keys()
    updates = (f"{name} = excluded.{name}" for name in changing or columns if name not in keys)
    start = f"INSERT INTO {table.name} ({', '.join(columns)})"
    end = f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {', '.join(updates)}"
    if connection.dialect.name == "postgresql":
        kinds = (table.c[name].type.compile(connection.dialect) for name in columns)
        arrays = ", ".join(f"CAST(%b AS {kind}[])" for kind in kinds)
        statement = f"{start} SELECT * FROM unnest({arrays}) {end}"
        connection.exec_driver_sql(statement, tuple(map(list, columns.values())))
        return
    marks = f"({', '.join('?' * len(columns))})"
    for first in range(0, len(rows), ROWS_PER_STATEMENT):
        some = rows[first : first + ROWS_PER_STATEMENT]
        statement = f"{start} VALUES {', '.join([marks] * len(some))} {end}"
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(some)))


def put(connection: Connection, table: Table, **row: Any) -> None:
    upsert(connection, table, {name: [value] for name, value in row.items()})


def plain(column: NDArray[Any]) -> list[Any]:
    """Python values, with None for a number that is not finite."""
    if column.dtype.kind == "f" and not (finite := np.isfinite(column)).all():
        column = np.where(finite, column, np.array(None))
    return list(column.tolist())


def _check_pages(connection: Connection) -> None:
    """Find damage now, before the radio is touched, and not when an old row is next needed."""
    first_fault = str(connection.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    if first_fault != "ok":
        raise DamagedError(first_fault.splitlines()[-1])


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def _engine(address: str, password: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise InputError("database_url: should look like sqlite:///son.db") from None
    options: dict[str, Any] = {"hide_parameters": True, "pool_timeout": TIMEOUT_S}
    if url.get_backend_name() in ("postgresql", "postgres"):
        waits = {"connect_timeout": TIMEOUT_S, "tcp_user_timeout": 4000 * TIMEOUT_S}
        url = url.set(drivername="postgresql+psycopg", password=password or url.password)
        try:
            return create_engine(url, pool_pre_ping=True, connect_args=waits, **options)
        except ImportError:
            raise InputError("database_url: install son-controller[postgres] first") from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("database_url: should name a SQLite file or a PostgreSQL database")
    try:
        (path := Path(str(url.database))).parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        raise InputError(f"database_url: {error.filename}: {error.strerror}") from None
    engine = create_engine(url, connect_args={"timeout": TIMEOUT_S}, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # the driver would leave migrations outside BEGIN
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 33554432"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "handle_error")
    def name_damage(context: ExceptionContext) -> None:
        error = context.original_exception
        if getattr(error, "sqlite_errorname", "").startswith(SQLITE_DAMAGE):
            raise DamagedError(error)

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine
