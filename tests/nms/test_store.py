"""Every test here runs on SQLite and on a real PostgreSQL."""

from dataclasses import replace
from datetime import time
from math import inf

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from nms_central.live import Live
from nms_central.samples import CELL_FIGURES, Sample
from nms_central.store import models, schema
from nms_central.store.database import Database, SupersededError
from nms_central.store.documents import Documents
from nms_central.store.history import History
from nms_central.store.retention import Retention
from nms_central.workflow import actions
from nms_central.workflow.policy import ChangeWindow, Cluster
from son_core.errors import InputError
from son_core.kpi import BIN_COUNT
from son_core.learning import Model
from son_core.limits import PROFILES
from son_core.network import Capabilities
from tests.doubles import row_of_sites, window_of

NETWORK = row_of_sites(30)
USERS = CELL_FIGURES.index("users")


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    database.open()
    yield database
    database.close()


@pytest.fixture
def tx(database):
    with database.engine.begin() as connection:
        yield connection


def load(tx, network=NETWORK):
    return Live(tx, network, PROFILES["live"])


def save(tx, live):
    live.take_journal(live.workflow.unsaved())
    live.drain(0.0, with_documents=True)(tx)


def by_hand(live, cell):
    wanted = np.array([7.0]), np.array([np.nan])
    actions.change_by_hand(live.book, live.workflow.limits, np.array([cell]), wanted, "me", "'; --")


def rows_in(tx, table):
    return tx.scalar(select(func.count()).select_from(table))


def test_the_migrations_make_the_schema(tx):
    assert compare_metadata(MigrationContext.configure(tx), schema.metadata) == []


def test_a_database_of_a_later_release_is_refused_and_left_alone(database):
    with database.engine.begin() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="a later release"):
        database.open()
    with database.read() as tx:
        assert rows_in(tx, schema.owner) == 1


def test_a_write_is_whole_once_only_and_by_one_nms(database, database_url):
    def put(data):
        return lambda tx: Documents(tx).put("x", data)

    database.write(1, put(b"first"))
    database.write(1, put(b"again"))
    with pytest.raises(ZeroDivisionError):
        database.write(2, lambda tx: (put(b"half")(tx), 1 / 0))
    (other := Database(database_url)).open()
    with pytest.raises(SupersededError):
        database.write(3, put(b"late"))
    with other.read() as tx:
        assert Documents(tx).get("x") == b"first"
    other.close()


def test_the_workflow_comes_back_whole_even_when_the_sheet_is_reordered(tx):
    live = load(tx)
    cluster = Cluster("advise", (ChangeWindow(time(23), time(5), ("sat",)),))
    actions.set_cluster(live.book, "north", cluster)
    actions.set_cells(live.book, np.array([3]), {"locked": True, "cluster": "north"})
    by_hand(live, 5)
    live.book.alarm("off_air", 7, "gone")
    actions.set_stopped(live.book, False)
    save(tx, live)
    last = len(NETWORK.cells) - 1
    book = load(tx, replace(NETWORK, cells=NETWORK.cells.take(np.arange(last, -1, -1)))).book
    assert book.scope.policy == live.book.scope.policy and book.scope.policy.proposal_life_s == inf
    assert np.flatnonzero(book.scope.rules.locked).tolist() == [last - 3]
    assert book.alarms == {("off_air", last - 7)}
    [change] = book.waiting.rows.rows()
    assert (change["cell"], change["tilt_deg"], change["reason"]) == (last - 5, 7, "'; --")


def test_what_the_gateway_left_out_adds_up_in_one_alarm_even_after_a_restart(tx):
    for time_s, warning in enumerate(["a.csv is broken", "b.csv is old"], 1):
        live = load(tx)
        live.workflow.observe(replace(window_of(NETWORK, time_s), warnings=(warning,)))
        save(tx, live)
    [alarm] = tx.execute(select(schema.alarms).filter_by(kind="left_out")).all()
    assert (alarm.detail, alarm.cleared_s) == ("a.csv is broken; b.csv is old", None)


def test_a_real_network_never_inherits_a_simulators_auto_mode(tx):
    live = load(tx)
    actions.set_cluster(live.book, "default", Cluster("auto"))
    save(tx, live)
    assert set(load(tx, replace(NETWORK, capabilities=Capabilities())).book.scope.mode) == {
        "advise"
    }


def history(tx, periods):
    """Each cell's users are its number plus the period's; cell 70 reports only odd periods."""
    store = History(tx, load(tx).slots)
    for period in range(1, periods + 1):
        users = np.arange(90.0) + period
        users[70] = users[70] if period % 2 else np.nan
        window = replace(window_of(NETWORK, 900.0 * period, users=users), duration_s=900.0)
        store.add([Sample.of(NETWORK, window)])
    return store


def test_history_is_read_by_range_and_missing_is_never_zero(tx):
    store = history(tx, 8)
    assert store.of_cell(65, 1800, 3600).values[:, USERS].tolist() == [67, 68, 69]
    assert store.of_cell(70).thinned(2).values[:, USERS].tolist() == [72, 76]


def test_old_history_is_averaged_into_longer_periods_and_stays_bounded(tx):
    store = history(tx, 200)
    for _ in range(3):
        store.thin_out(keep=10)
    series = store.of_cell(0)
    assert len(series.time_s) <= 23 and series.duration_s.sum() == 200 * 900
    assert np.average(series.values[:, USERS], weights=series.duration_s) == pytest.approx(100.5)


def test_retention_keeps_open_changes_checkpoints_and_imports(tx):
    live = load(tx)
    for cell in range(4):
        by_hand(live, cell)
    actions.reject(live.book, [2, 3], "me", "")
    save(tx, live)
    models.save_models(tx, (Model("m", v, np.zeros(2)) for v in range(250)), 0.0)
    models.save_models(tx, [Model("m", 7, np.ones(2))], 0.0, "imported")
    Retention(days=1).trim(tx, live.slots)
    Retention(days=1).expire(tx, 2e5)
    assert sorted(tx.scalars(select(schema.changes.c.id))) == [1, 4]
    assert sorted(tx.scalars(select(schema.models.c.version))) == [0, 7, 100, 200, *range(230, 250)]


REAL = replace(NETWORK, capabilities=Capabilities())


def real_network_in_auto(tx):
    live = load(tx, REAL)
    actions.set_cluster(live.book, "default", Cluster("auto"))
    actions.set_cells(live.book, np.array([3]), {"locked": True})
    by_hand(live, 5)
    save(tx, live)


def with_cells(**columns):
    return replace(REAL, cells=replace(REAL.cells, **columns))


@pytest.mark.parametrize(
    "other",
    [
        with_cells(x_m=REAL.cells.x_m + 90_000),
        with_cells(cell_id=np.char.add("N", REAL.cells.cell_id), y_m=REAL.cells.y_m + 5000),
    ],
)
def test_another_real_network_starts_in_advise_and_the_first_keeps_its_own(tx, other):
    real_network_in_auto(tx)
    book = load(tx, other).book
    assert set(book.scope.mode) == {"advise"} and not book.waiting and not book.alarms
    assert set(load(tx, REAL).book.scope.mode) == {"auto"}


def test_a_renamed_cell_keeps_its_lock_and_changes_and_a_doubtful_one_holds(tx):
    real_network_in_auto(tx)
    cell_id, azimuth_deg = REAL.cells.cell_id.astype("U9"), REAL.cells.azimuth_deg.copy()
    cell_id[[3, 5, 7]], azimuth_deg[[7, 9]] = ["three", "five", "new"], 55.0
    for _ in range(2):  # the doubts outlast a restart
        book = load(tx, with_cells(cell_id=cell_id, azimuth_deg=azimuth_deg)).book
        assert np.flatnonzero(book.scope.rules.locked).tolist() == [3]
        assert book.waiting.rows.cell.tolist() == [5]
        assert np.flatnonzero(~book.scope.rules.tuned).tolist() == [3, 5, 7, 9]
        assert book.alarms == {("identity", cell) for cell in (3, 5, 7, 9)}


def test_a_period_that_comes_in_parts_and_twice_counts_once(tx):
    store, rates = History(tx, load(tx, REAL).slots), np.full(90, 500.0)
    for cells in slice(0, 40), slice(30, 90), slice(0, 90):
        users = np.full(90, np.nan)
        users[cells] = 2.0
        window = window_of(
            REAL, 900.0 + cells.start, users=users, edge_kbps=rates, median_kbps=rates
        )
        store.merge(replace(window, duration_s=900.0))
    [sample] = store.recent(inf)
    assert (sample.figure("users") == 2).all()
    assert sample.network[:BIN_COUNT].sum() == pytest.approx(180)
