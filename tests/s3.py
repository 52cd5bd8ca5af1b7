"""An S3 server on loopback. Run as a script, this file is that server.

To slow, count or break its requests, give clients `environment(link.endpoint)`, where `link` is a
`network.Link` to the server.
"""

import io
import logging
import os
import threading
import uuid
from contextlib import contextmanager

import boto3
from support import background

SECRETS = {
    "AWS_ACCESS_KEY_ID": "DUMMYKEYID",
    "AWS_SECRET_ACCESS_KEY": "dummysecretkey",
    "AWS_SESSION_TOKEN": "dummysessiontoken",
}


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
    boto3.Session().client("s3").create_bucket(Bucket=name)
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
