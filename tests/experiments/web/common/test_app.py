import mimetypes

from fastapi import APIRouter
from starlette.testclient import TestClient

from experiments.web.common.app import create_app


def test_media_types_do_not_depend_on_system_registry(monkeypatch):
    registry = mimetypes.MimeTypes()
    for suffix in (".js", ".css"):
        registry.add_type("text/plain", suffix)
    monkeypatch.setattr(mimetypes, "_db", registry)
    client = TestClient(create_app("workbench", APIRouter(), None), "http://localhost")
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/shared/style.css").headers["content-type"].startswith("text/css")
