"""Makes a bucket in a test's own MinIO, or a container in its Azurite: KIND PORT NAME ACCOUNT SECRET."""

import base64
import hashlib
import hmac
import json
import sys
from datetime import UTC, datetime
from email.utils import format_datetime
from http.client import HTTPConnection


def put(port: int, path: str, headers: dict[str, str], body: bytes = b"") -> None:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("PUT", path, body, headers)
    reply = connection.getresponse()
    assert reply.status < 300, reply.read()


def put_s3(port: int, path: str, query: str, account: str, secret: str, body: bytes = b"") -> None:
    now = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
    digest = hashlib.sha256(body).hexdigest()
    headers = {"host": f"127.0.0.1:{port}", "x-amz-content-sha256": digest, "x-amz-date": now}
    names = ";".join(headers)
    request = "\n".join(["PUT", path, query, *(f"{k}:{v}" for k, v in headers.items()), "", names, digest])
    scope = f"{now[:8]}/us-east-1/s3/aws4_request"
    signed = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(request.encode()).hexdigest()])
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), signed]:
        key = hmac.digest(key, part.encode(), "sha256")
    proof = f"AWS4-HMAC-SHA256 Credential={account}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
    put(port, f"{path}?{query}", headers | {"authorization": proof}, body)


def make_container(port: int, name: str, account: str, secret: str) -> None:
    headers = {"x-ms-date": format_datetime(datetime.now(UTC), usegmt=True), "x-ms-version": "2023-11-03"}
    resource = f"/{account}/{account}/{name}\nrestype:container"
    signed = "PUT" + "\n" * 12 + "".join(f"{k}:{v}\n" for k, v in headers.items()) + resource
    signature = base64.b64encode(hmac.digest(base64.b64decode(secret), signed.encode(), "sha256")).decode()
    proof = {"authorization": f"SharedKey {account}:{signature}"}
    put(port, f"/{account}/{name}?restype=container", headers | proof)


if __name__ == "__main__":
    kind, port, name, account, secret = sys.argv[1:]
    if kind == "azure":
        make_container(int(port), name, account, secret)
    else:
        put_s3(int(port), f"/{name}", "", account, secret)
    if kind == "public":
        resources = [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"]
        anyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": resources}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [anyone]}).encode()
        put_s3(int(port), f"/{name}", "policy=", account, secret, policy)
