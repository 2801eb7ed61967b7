"""A real NETCONF server: netconfd behind a private sshd on loopback."""

import getpass
import os
import socket
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

from ncclient import manager

from tests.waiting import until

YANG = Path(__file__).parent / "yang"
SA5 = "urn:3gpp:sa5:_3gpp-"
BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
NAMESPACE = {
    "ManagedElement": "common-managed-element",
    "GNBDUFunction": "nr-nrm-gnbdufunction",
    "GNBCUCPFunction": "nr-nrm-gnbcucpfunction",
    "NRCellDU": "nr-nrm-nrcelldu",
    "NRCellCU": "nr-nrm-nrcellcu",
    "NRCellRelation": "nr-nrm-nrcellrelation",
    "NRSectorCarrier": "nr-nrm-nrnetwork-nrsectorcarrier",
    "CommonBeamformingFunction": "nr-nrm-nrnetwork-commonbeamformingfunction",
}


def entry(kind, id_, *children, **attributes):
    leaves = "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in attributes.items())
    inner = (f"<attributes>{leaves}</attributes>" if leaves else "") + "".join(children)
    return f'<{kind} xmlns="{SA5}{NAMESPACE[kind]}"><id>{escape(str(id_))}</id>{inner}</{kind}>'


def carrier(cell_id, tilt_deg, power_dbm):
    beam = entry("CommonBeamformingFunction", 1, digitalTilt=round(tilt_deg * 10))
    milliwatts = round(10 ** (power_dbm / 10))
    return entry("NRSectorCarrier", f"for {cell_id}", beam, configuredMaxTxPower=milliwatts)


def nr_model(cells, relations=()):
    """A ManagedElement for each site. `relations` holds (cell, other, handover allowed)."""
    elements = []
    for number, site in enumerate(dict.fromkeys(cells.site_id)):
        du, cu = [], []
        for cell in (cells.site_id == site).nonzero()[0]:
            name = cells.cell_id[cell]
            reference = f"ManagedElement={site},GNBDUFunction=7,NRSectorCarrier=for {name}"
            du += [
                carrier(name, cells.tilt_deg[cell], cells.power_dbm[cell]),
                entry(
                    "NRCellDU",
                    name,
                    cellLocalId=cell,
                    administrativeState="UNLOCKED",
                    nRSectorCarrierRef=reference,
                ),
            ]
            related = [
                entry(
                    "NRCellRelation",
                    other,
                    adjacentNRCellRef=f"SubNetwork=1,ManagedElement={cells.site_id[other]},"
                    f"GNBCUCPFunction=1,NRCellCU=cu{other}",
                    isHOAllowed=str(allowed).lower(),
                )
                for own, other, allowed in relations
                if own == cell
            ]
            cu.append(entry("NRCellCU", f"cu{cell}", *related, cellLocalId=cell))
        functions = (
            entry("GNBDUFunction", 7, *du, gNBId=number),
            entry("GNBCUCPFunction", 1, *cu, gNBId=number),
        )
        elements.append(entry("ManagedElement", site, *functions))
    return "".join(elements)


def make_key(path):
    if not path.exists():
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text().strip()


class Server:
    def __init__(self, program, folder, client_key, startup, target="candidate"):
        netconfd, sshd, subsystem = map(program, ("netconfd", "sshd", "netconf-subsystem"))
        self.client_key, self.target, self.user = client_key, target, getpass.getuser()
        make_key(client_key)
        self.host_key = make_key(folder / "host")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        pipe = folder / "socket"
        (folder / "startup.xml").write_text(f'<config xmlns="{BASE}">{startup}</config>')
        options = {
            "modpath": f"{YANG}:/usr/share/yuma/modules",
            "port": self.port,
            "ncxserver-sockname": pipe,
            "startup": folder / "startup.xml",
            "target": target,
            "superuser": self.user,
        }
        command = [netconfd, *(f"--{name}={value}" for name, value in options.items())]
        command += [f"--module={path.stem}" for path in sorted(YANG.iterdir())]
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": folder / "host",
            "PidFile": "none",
            "AuthorizedKeysFile": client_key.with_suffix(".pub"),
            "StrictModes": "no",
            "PasswordAuthentication": "no",
            "DisableForwarding": "yes",
            "Subsystem": f"netconf {subsystem} --ncxserver-sockname={self.port}@{pipe}",
            "SetEnv": f"HOME={folder}",  # so that no shell profile runs
        }
        (folder / "sshd.conf").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        with (folder / "log").open("w") as log:
            self.processes = [
                subprocess.Popen(
                    each,
                    cwd=folder,
                    env={"HOME": str(folder)},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
                for each in (command, [sshd, "-D", "-e", "-f", folder / "sshd.conf"])
            ]
        try:
            until(lambda: pipe.exists() and "listening" in (folder / "log").read_text(), 20)
        except AssertionError:
            self.stop()
            raise

    def node(self, *sites):
        """Its entry in the gateway's settings."""
        return {"host": "127.0.0.1", "port": self.port, "host_key": self.host_key, "sites": sites}

    def engineer(self):
        """A session of somebody else's."""
        return manager.connect(
            host="127.0.0.1",
            port=self.port,
            username=self.user,
            key_filename=str(self.client_key),
            hostkey_b64=self.host_key.split()[1],
            allow_agent=False,
            look_for_keys=False,
        )

    def edit(self, xml):
        with self.engineer() as session:
            session.edit_config(f'<config xmlns="{BASE}">{xml}</config>', target=self.target)
            if self.target == "candidate":
                session.commit()

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


def stored(session):
    """{cell_id: (tenths of a degree, milliwatts)}, read without any of the gateway's code."""
    data = session.get_config("running").data_ele
    return {
        each.findtext("{*}id").removeprefix("for "): (
            int(each.findtext(".//{*}digitalTilt")),
            int(each.findtext(".//{*}configuredMaxTxPower")),
        )
        for each in data.iter("{*}NRSectorCarrier")
    }
