"""Certificates from openssl, password hashes from libcrypt, and a client that uses them."""
import base64
import contextlib
import ctypes
import http.client
import json
import secrets
import ssl
import subprocess

DATA_ROUTES = "/metrics", "/", "/api/v1/snapshot", "/api/v1/fit?size=1GiB"
EC = "ec", "-pkeyopt", "ec_paramgen_curve:P-256"


def openssl(*arguments, data=None):
    return subprocess.run(["openssl", *map(str, arguments)], input=data, check=True, capture_output=True).stdout


class Identity:
    """With no `issuer`, an authority."""

    def __init__(self, folder, name, issuer=None, usage="clientAuth", san="IP:127.0.0.1", days=2, kind=EC):
        self.cert, self.key = folder / f"{name}.crt", folder / f"{name}.key"
        new = "req", "-newkey", *kind, "-nodes", "-subj", f"/CN={name}", "-keyout", self.key
        if issuer:
            request = openssl(*new, "-addext", f"extendedKeyUsage={usage}", "-addext", f"subjectAltName={san}")
            openssl("x509", "-req", "-CA", issuer.cert, "-CAkey", issuer.key, "-copy_extensions", "copy",
                    "-days", days, "-out", self.cert, data=request)
        else:
            openssl(*new, "-x509", "-addext", "keyUsage=keyCertSign", "-out", self.cert)
        self.key.chmod(0o644)  # started as root, the exporter reads it as nobody
        self.files = {"cert_file": str(self.cert), "key_file": str(self.key)}


class Identities:
    def __init__(self, folder):
        self.ca, self.other_ca = Identity(folder, "ca"), Identity(folder, "other-ca")
        self.server = Identity(folder, "server", self.ca, "serverAuth")
        self.client = Identity(folder, "client", self.ca, san="DNS:prometheus,IP:::1,URI:spiffe://a/b,email:a@b")
        self.foreign = Identity(folder, "foreign", self.other_ca)
        self.expired = Identity(folder, "expired", self.ca, days=-1)
        self.verifying = {**self.server.files, "client_ca_file": str(self.ca.cert),
                          "client_auth_type": "RequireAndVerifyClientCert"}

    def context(self, identity=None, version=None, ciphers=None):
        context = ssl.create_default_context(cafile=self.ca.cert)
        if identity:
            context.load_cert_chain(identity.cert, identity.key)
        if version:
            context.minimum_version = context.maximum_version = version
        if ciphers:
            context.set_ciphers(ciphers)
        return context


def bcrypt(password, cost=4):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), f"$2y${cost:02}${secrets.token_hex(11)}".encode()).decode()


def basic(login):
    return {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}


def web_flag(folder, **config):
    """Writes web.yml, in JSON, which is YAML."""
    (folder / "web.yml").write_text(json.dumps(config, indent=1))
    return f"--web.config.file={folder}/web.yml"


def connect(port, context):
    return contextlib.closing(http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=20))


def ask(connection, path="/metrics", login=None):
    """The HTTP status, or None if TLS refused the client."""
    try:
        connection.request("GET", path, headers=basic(login) if login else {})
        response = connection.getresponse()
        response.read()
        return response.status
    except ssl.SSLCertVerificationError:
        raise
    except (ssl.SSLError, ConnectionResetError, BrokenPipeError):
        return None


def status(port, context, path="/metrics", login=None):
    with connect(port, context) as connection:
        return ask(connection, path, login)
