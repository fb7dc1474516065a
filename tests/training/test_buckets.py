"""`gs://` paths, through the real client and a stand-in for Cloud Storage's XML API on loopback."""

import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

import ctprep
from trainer.models.huggingface import Pretrained
from trainer.options import Pretraining
from trainer.prediction import predict_file
from trainer.storage import bucket, files
from trainer.training.pretraining import pretrain

MODIFIED = "<LastModified>2020-01-01T00:00:00Z</LastModified>"


class Storage(BaseHTTPRequestHandler):
    def handle_request(self):
        url, objects, parts = urlsplit(self.path), self.server.objects, self.server.parts
        query, key = parse_qs(url.query, keep_blank_values=True), unquote(url.path[1:])
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = 200, b""
        if not key.startswith("bucket"):
            status = 403
        elif "list-type" in query:
            start = f"bucket/{query['prefix'][0]}"
            listed = (
                f"<Contents><Key>{name[7:]}</Key><Size>{len(own)}</Size>{MODIFIED}</Contents>"
                for name, own in objects.items()
                if name.startswith(start)
            )
            answer = f"<ListBucketResult>{''.join(listed)}</ListBucketResult>".encode()
        elif "uploads" in query:
            answer = b"<Result><UploadId>1</UploadId></Result>"
        elif "partNumber" in query:
            parts[int(query["partNumber"][0])] = body
        elif "uploadId" in query:
            objects[key] = b"".join(parts.pop(number) for number in sorted(parts))
            answer = (
                b"<CompleteMultipartUploadResult><ETag>1</ETag></CompleteMultipartUploadResult>"
            )
        elif self.command == "PUT":
            objects[key] = body
        elif key not in objects:
            status = 404
        else:
            answer = objects[key] if self.command != "DELETE" else objects.pop(key)[:0]
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.send_header("ETag", "1")
        self.send_header("Last-Modified", "Wed, 01 Jan 2020 00:00:00 GMT")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else answer)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request

    def log_message(self, *_):
        pass


@pytest.fixture
def objects(here, monkeypatch, no_discovery):
    with ThreadingHTTPServer(("127.0.0.1", 0), Storage) as server:
        server.objects, server.parts = {}, {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("GOOGLE_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GOOGLE_ALLOW_HTTP", "true")
        bucket._client.cache_clear()
        yield server.objects
        server.shutdown()


def upload(objects, name, folder):
    objects[f"bucket/{name}/"] = b""
    for file in filter(Path.is_file, Path(folder).rglob("*")):
        objects[f"bucket/{name}/{file.relative_to(folder)}"] = file.read_bytes()
    return f"gs://bucket/{name}"


@pytest.mark.parametrize("source", ["shards", "corpus"])
def test_a_run_in_a_bucket_resumes_to_the_weights_of_a_local_one(request, objects, model, source):
    local = Pretraining(
        str(request.getfixturevalue(source)), model, steps=4, batch_size=8, eval_batches=1
    )
    paths = (
        upload(objects, "data", local.instances),
        upload(objects, "model", model),
        "gs://bucket/run",
    )
    remote = replace(local, instances=paths[0], model=paths[1], output=paths[2])
    pretrain(replace(remote, steps=2))
    pretrain(remote)
    assert list(Path().iterdir()) == []
    assert not [key for key in objects if "checkpoints/step-2" in key]
    pretrain(local)
    assert (
        Pretrained.load("gs://bucket/run/model").checksum
        == Pretrained.load("runs/pretrain/model").checksum
    )
    with pytest.raises(ctprep.OutputError, match="would delete"):
        pretrain(replace(remote, model="gs://bucket/run/model"), overwrite=True)


def test_predictions_go_from_a_bucket_to_a_bucket(objects, finetuned):
    objects["bucket/posts.csv"] = b"id,text\n1234567,virus mask\n"
    model = upload(objects, "model", finetuned / "model")
    predict_file("gs://bucket/posts.csv", model, "gs://bucket/out.csv")
    assert b"\n1234567,health," in objects["bucket/out.csv"]


def test_a_large_file_goes_up_in_parts(objects):
    bucket.Bucket("gs://bucket/a").write("b", content := bytes(range(251)) * 50_000)
    assert files.read("gs://bucket/a/b") == content


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gs://other/a", "cannot be reached.*log in"),
        ("gs://bucket/a", "does not exist"),
        ("ftp://a/b", "gs://"),
    ],
)
def test_a_path_that_cannot_be_read_gets_a_message(objects, path, message):
    with pytest.raises(ctprep.CtprepError, match=message):
        Pretrained.load(path)
