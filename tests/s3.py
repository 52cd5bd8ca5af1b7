"""An S3 server on loopback. Run as a script, this file is that server.

It stands in for Google Cloud Storage too, when a request comes with a bearer token.

To slow, count or break its requests, give clients `environment(link.endpoint)`, where `link` is a
`network.Link` to the server.
"""

import io
import logging
import os
import threading
import uuid
from contextlib import contextmanager
from urllib.parse import quote
from urllib.request import Request, urlopen

from support import background

SECRETS = {
    "AWS_ACCESS_KEY_ID": "DUMMYKEYID",
    "AWS_SECRET_ACCESS_KEY": "dummysecretkey",
    "AWS_SESSION_TOKEN": "dummysessiontoken",
}
AUTHORIZATION = "AWS4-HMAC-SHA256 Credential=DUMMYKEYID/0/us-east-1/s3/x"  # moto checks no more


def environment(endpoint):
    return SECRETS | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def new_bucket(name=None):
    name = name or f"bucket-{uuid.uuid4().hex}"
    url = f"{os.environ['AWS_ENDPOINT_URL']}/{name}"
    urlopen(Request(url, method="PUT", headers={"Authorization": AUTHORIZATION})).close()
    return f"s3://{name}"


@contextmanager
def server():
    with background(__file__, stderr=None) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


def serve():
    from moto.server import create_backend_app
    from werkzeug.serving import make_server
    from werkzeug.wrappers import Request, Response

    moto, lock = create_backend_app("s3"), threading.Lock()

    @Request.application
    def app(request):
        if request.path.startswith("/forbidden"):  # S3's refusals echo the request like this
            return Response(f"<Code>SignatureDoesNotMatch</Code>{request.headers}", 403)
        if request.headers.get("Authorization", "").startswith("Bearer"):
            return as_google(request)
        return as_s3(request)

    def as_google(request):
        """Google's XML API is that of S3, but for the differences that are made here."""
        environ = request.environ
        environ["HTTP_AUTHORIZATION"] = AUTHORIZATION
        # obstore escapes even the slashes in a path, which moto would keep in the key.
        environ["RAW_URI"] = environ["REQUEST_URI"] = quote(request.path)
        environ.pop("HTTP_IF_NONE_MATCH", None)  # Google heeds it only when reading
        if environ.pop("HTTP_X_GOOG_IF_GENERATION_MATCH", None) == "0":
            environ["HTTP_IF_NONE_MATCH"] = "*"
        if request.method == "DELETE" and not request.args:
            found = as_s3(Request(environ | {"REQUEST_METHOD": "HEAD"}))
            if found.status_code == 404:
                return Response("<Error><Code>NoSuchKey</Code></Error>", 404)
        return as_s3(request)

    def as_s3(request):
        if request.path.startswith("/careless"):
            request.environ.pop("HTTP_IF_NONE_MATCH", None)
        # S3 takes a write whole or not at all, and a conditional one atomically. Moto does not.
        body = request.get_data()
        if len(body) < (request.content_length or 0):
            return Response(status=400)
        request.environ["wsgi.input"] = io.BytesIO(body)
        with lock:
            return Response.from_app(moto, request.environ, buffered=True)

    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    listener = make_server("127.0.0.1", 0, app, threaded=True)
    print(listener.port, flush=True)
    listener.serve_forever()


if __name__ == "__main__":
    serve()
