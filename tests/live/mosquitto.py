"""A real Mosquitto on loopback, with a password, one port for TLS and one without."""

import getpass
import socket
import subprocess

import trustme
from paho.mqtt import publish

from tests.product import eventually, on_a_thread
from tierce.embedded.programs import installed

USER, PASSWORD = "town", "a broker's password"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Mosquitto:
    def __init__(self, folder):
        self.prefix = on_a_thread(installed, "mosquitto-2", ["mosquitto 2.*"], "Mosquitto")
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        self.authority = (folder / "ca.pem").read_text()
        add_user = [self.prefix / "bin/mosquitto_passwd", "-b", "-c", folder / "passwords", USER, PASSWORD]
        subprocess.run(add_user, check=True, capture_output=True)
        settings = [
            f"user {getpass.getuser()}",
            f"password_file {folder}/passwords",
            f"persistence true\npersistence_location {folder}/",
            "log_type all",
            f"listener {self.port} 127.0.0.1",
            f"listener {self.tls_port} 127.0.0.1\ncertfile {folder}/server.pem\nkeyfile {folder}/server.pem\n",
        ]
        (folder / "mosquitto.conf").write_text("\n".join(settings))
        self.start()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def acknowledged(self):
        return self.log.count("Received PUBACK from tierce")

    def start(self):
        with (self.folder / "log").open("w") as log:
            command = [self.prefix / "sbin/mosquitto", "-c", self.folder / "mosquitto.conf"]
            self.process = subprocess.Popen(command, stderr=log)
        eventually(lambda: " running" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def publish(self, *messages, qos=1):
        """Each is a topic and a payload."""
        publish.multiple(
            [(topic, payload, qos) for topic, payload in messages],
            "127.0.0.1",
            self.port,
            auth={"username": USER, "password": PASSWORD},
        )
