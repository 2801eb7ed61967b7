"""Sionna's side of `mimo_speed.py`: one drop's channels. Prints its seconds and peak GB."""

import resource
import time

import torch
from sionna.phy.channel.tr38901 import PanelArray, UMa
from sionna.sys import gen_hexgrid_topology

torch.set_num_threads(1)
shared = {"carrier_frequency": 3.5e9, "polarization": "dual"}
mast = PanelArray(8, 4, polarization_type="cross", antenna_pattern="38.901", **shared)
phone = PanelArray(1, 1, polarization_type="VH", antenna_pattern="omni", **shared)
model = UMa(3.5e9, "low", phone, mast, "downlink")
began_s = time.process_time()
model.set_topology(*gen_hexgrid_topology(1, 1, 10, "uma"))
coefficients, _ = model(1, 1.0)
assert coefficients.shape[1:5] == (210, 2, 21, 64)
print(time.process_time() - began_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
