"""What verdicts need of a change, where each cell hangs, and holds that an operator releases."""

import io

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in "margin_pct", "sent_s", "steady_since_s":
        op.add_column("changes", sa.Column(name, sa.Double()))
    # It was sent no sooner than it was proposed, so counters up to then were taken without it.
    op.execute("UPDATE changes SET sent_s = proposed_s WHERE state = 'applied'")

    for name in "x_m", "y_m", "z_m", "azimuth_deg", "frequency_mhz":
        op.add_column("cells", sa.Column(name, sa.Double()))
    op.add_column(
        "cells", sa.Column("on_hold", sa.Boolean(), nullable=False, server_default=sa.false())
    )

    connection = op.get_bind()
    motions = sa.text("SELECT network, data FROM documents WHERE name = 'motion'")
    rewrite = sa.text("UPDATE documents SET data = :data WHERE name = 'motion' AND network = :id")
    for network, data in connection.execute(motions).all():
        arrays = dict(np.load(io.BytesIO(data)))
        np.savez(file := io.BytesIO(), changed_s=arrays["last_move_s"], **arrays)
        connection.execute(rewrite, {"data": file.getvalue(), "id": network})
