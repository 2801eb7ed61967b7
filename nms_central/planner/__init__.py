"""Plans tilts and powers from phones' measurement reports. `docs/planner.md` explains how."""
