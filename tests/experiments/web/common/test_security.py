import json

import pytest

REQUEST_BODY = {"marks": "." * 36, "agent": "random"}


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"origin": "http://localhost:8000", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "lab.example.org", "origin": "https://lab.example.org"}, 200),
        ({"host": "other.example"}, 400),
        ({"host": "["}, 400),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://localhost:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 403),
        ({"content-type": "text/plain"}, 415),
        ({"content-length": "40000"}, 413),
    ],
    ids=str,
)
def test_request_headers_are_validated(workbench_client, headers, expected_status):
    response = workbench_client.post("/api/inspect", json=REQUEST_BODY, headers=headers)
    assert response.status_code == expected_status


@pytest.mark.parametrize(("byte_count", "expected_status"), [(32_000, 200), (32_001, 413)])
def test_size_limit_applies_to_chunked_body(workbench_client, byte_count, expected_status):
    chunks = iter([json.dumps(REQUEST_BODY).ljust(byte_count).encode()])
    response = workbench_client.post("/api/inspect", content=chunks, headers={"content-type": "application/json"})
    assert response.request.headers["transfer-encoding"] == "chunked"
    assert response.status_code == expected_status


def test_cross_site_navigation_is_allowed(workbench_client):
    response = workbench_client.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"})
    assert response.status_code == 200
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_cross_site_embedding_is_rejected(workbench_client):
    response = workbench_client.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"})
    assert response.status_code == 403
