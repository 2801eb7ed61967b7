"""The central NMS: leases, averaging, planning, the change workflow and the API."""
