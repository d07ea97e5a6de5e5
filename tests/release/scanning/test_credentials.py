# SPDX-License-Identifier: Apache-2.0
"""Which files hold credentials, and which of those are mere samples."""

import pytest

from wheelgate.scanning.credentials import holds_credentials, is_sample

KEY = "-----BEGIN RSA PRIVATE KEY-----\r\n" + "A" * 64


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (".env", "DATABASE_URL=postgres://app:hunter2@db.example/app", True),
        (".env", "\ufeffDEBUG=1\r\nCACHE='redis://:hunter2@cache'\r\n", True),
        ("deploy/.ENV.staging", "DB_PASS=hunter2", True),
        ("deploy/prod.env", "API_TOKEN=abc", True),
        (".envrc", "export API_TOKEN=abc", True),
        (".pypirc", "[a]\nrepository = https://me:hunter2@index.example/", True),
        ("requirements-dev.txt", "--index-url https://me:hunter2@index.example/", True),
        ("pip.conf", "index-url = https://me:hunter2@index.example/", True),
        ("tests/server.key", KEY, True),
        (".env", "URL=postgres://app:${PASSWORD}@db\nHOME=https://a.example:80/@me", False),
        (".env", '# URL=postgres://app:hunter2@db\nTOKEN=""\nSECRET="$OTHER"', False),
        (".env.example", "API_TOKEN=abc", False),
        ("requirements.txt", "-i https://user:password@index.example/", False),
        ("requirements.txt", "a @ git+ssh://git@host.example/a.git@v1", False),
        ("README.md", "https://me:hunter2@index.example/", False),
    ],
)
def test_a_secret_is_found_by_name_and_content(path, text, expected):
    assert holds_credentials(path, text.encode()) is expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("demo/tests/.env", True),
        ("demo-1.0/tests/a.key", True),
        ("demo-1.0/dummyserver/a.key", True),
        ("demo/demo/.env", True),
        ("demo-1.0/.env.test", True),
        ("django_test_plus-1.0/.env", False),
        ("demo-1.0/src/demo/.env", False),
        ("faker/.env", False),
    ],
)
def test_a_sample_is_not_known_by_the_projects_name(path, expected):
    assert is_sample(path) is expected
