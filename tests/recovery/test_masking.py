import pytest

from recovery.masking import mask

SECRET = "h7Kq2mZp9xWv4LcB8nRt3dYf"


@pytest.mark.parametrize(
    "text",
    [
        "STRIPE_SECRET_KEY={}",
        "APP_SECRET=correct horse {}",
        "my password is {}",
        'password: "{} and more"',
        '{{"api_key": "{}"}}',
        "{{'arguments': 'export DB_PASS={}'}}",
        "postgres://app:{}@db.example.com/shop",
        "curl -H 'Authorization: Bearer {}' example.com",
        "mysql -u root -p{} shop",
        "redis-cli -h cache -a {} ping",
        "ALTER USER app IDENTIFIED BY '{}'",
        "deploy --token {}",
        "it pasted sk-proj-{} in chat",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----",
        "-----BEGIN RSA PRIVATE KEY-----\n{}",
    ],
)
def test_a_secret_is_hidden(text):
    assert SECRET not in mask(text.format(SECRET))


@pytest.mark.parametrize(
    "text",
    [
        "PWD=/home/ada/project",
        "TOKEN=$GITHUB_TOKEN",
        "Restore the task-runner-configuration-file from commit 3f2a9c1d0b7e4a5f6c8d",
        "https://example.com:8080/path",
    ],
)
def test_other_text_stays(text):
    assert mask(text) == text
