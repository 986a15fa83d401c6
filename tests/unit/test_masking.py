"""Masking secrets in text, while leaving prose, hashes and code alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth import Pairing
from quoth.masking import mask_secrets

RANDOM = "Zq7Lm2Xv9Rt4Bn6Kc8Wd3Hf5Jg1Ps0YaEuTi"
HEX = "9f2c4e6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a"
# In pieces, so that no scanner takes this file for a leak.
TOKENS = [
    *(prefix + RANDOM for prefix in "ghp_ gho_ github_pat_11 glpat- sk- sk-proj- sk-ant-api03- xai- hf_ npm_".split()),
    *(prefix + RANDOM for prefix in "sk_live_ rk_test_ whsec_ xoxb-12-34- AIza ya29. pypi-AgEI gsk_".split()),
    "sk-" + "a" * 48,
    "AKIA" + "Q7LM2XV9RT4BN6KC",
    f"SG.{RANDOM[:22]}.{RANDOM}",
    f"123456789:AA{RANDOM}",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}-_x",
    f"quoth_{HEX}{HEX[:24]}",
    Pairing("memory.example:50051", "home", "any key").link,
]
BEGIN, END = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:10])
def test_a_token_is_masked_wherever_it_appears(token):
    for template in ("{}", "Use {} for now.", '{{"a": "{}"}}', "`{}`", "鍵は{} です", "one\\n{}", "X={}\nY=1"):
        assert mask_secrets(template.format(token)) == template.format("[secret]")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Here:\n{}\nThanks.", f"{BEGIN}\n{RANDOM}\nab==\n{END}"),
        ('{{"pem": "{}\\n"}}', f"{BEGIN}\\n{RANDOM}\\n{END}"),
        ("{}\nand it was cut off", f"{BEGIN}\n{RANDOM}\n{RANDOM}"),
        ("postgres://app:{}@db.example:5432/shop", "p@ss!word"),
        ("redis://:{}@cache", "swordfish"),
        ("https://{}@git.example/x.git", HEX),
        ("curl -H 'Authorization: Bearer {}' x", "abcdefgh"),
        ('{{"Authorization": "Basic {}"}}', "YWxpY2U6c2VzYW1l=="),
        ("Authorization: {}", RANDOM),
        ("X-Api-Key: {}", HEX),
        ("Cookie: {}", "session=abc123def; theme=dark"),
        ("curl -s -u alice:{} x", "sesame"),
        ("mysql -u root -p{} shop", "sesame"),
        ("https://hooks.slack.com/services/{}", f"T01/B02/{RANDOM}"),
        ("https://x.example/?api_key={}&page=2", HEX),
        ("export DB_PASSWORD={} && run", "s(e)s.a$me"),
        ("DB_PASS={}", "sesame"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJalr/K7MDENG/bPxRfiCYzzzzzzzKEY"),
        ("aws_secret_access_key = {}", "wJalr/K7MDENG/bPxRfiCYzzzzzzzKEY"),
        ("STRIPE_KEY={}", HEX),
        ("JWT_SECRET={}", "changeme"),
        ("API_TOKEN={}", RANDOM * 30),
        ("db:\n  password: {}\n  port: 1", "sesame"),
        ('password = "{}"', "correct horse battery"),
        ("password = '{}'", "[x9\\'q"),
        ('password: str = "{}"', "sesame"),
        ('{{\\"clientSecret\\": \\"{}\\"}}', RANDOM),
        ("const apiKey = '{}';", HEX),
        ("Server=db;Pwd={};User=me", "sesame"),
        ("login --password {} --verbose", "sesame"),
        ("login --token={}", HEX),
        ("My password is {}, so use that.", "hunter2"),
        ("**Password:** {}", "Tr0ub4dor&3"),
        ("the API key is {}.", RANDOM),
        ("here's the token {} for staging", HEX),
        ("DB_PASSWORD_PROD={}", "sesame"),
        ("DB_PASSWORD_BILLING={}", "Xk29fjLq83"),
        ("KEY_PASSWORD={}", "sesame"),
        ("TOKEN2={}", RANDOM),
        ("API_KEY_ANDROID={}", RANDOM),
        ('SECRET_KEY_V2 = "{}"', RANDOM),
        ("apiKeyBilling: {}", HEX),
        ("my API key for Mistral is {}", RANDOM),
        ("the password for the staging db is {}.", "Xk29fjLq83"),
        ("the key for the db password: {}", "sesame"),
        ("here is the token:\n\n{}", HEX),
        ("The password is:\n```text\n{}\n```", "Xk29fjLq83"),
        ("the token:\n```\nAPI_TOKEN={}\n```", RANDOM),
        ("- name: DB_PASSWORD\n  value: {}\n", "sesame"),
        ('<add key="ApiKey" value="{}"/>', HEX),
        ("define('DB_PASSWORD', '{}');", "sesame"),
        ('os.getenv("API_KEY", "{}")', RANDOM),
        ('headers.put("X-Api-Key", "{}")', RANDOM),
        ("<password>{}</password>", "open sesame"),
        ('user.setPassword("{}")', "sesame"),
        ("CREATE USER a WITH PASSWORD '{}';", "sesame"),
        ("CREATE USER a IDENTIFIED BY '{}';", "sesame"),
        ("ENV DB_PASSWORD {}", "sesame"),
        ("machine git.example login ann password {}", "sesame"),
        ("| password | {} |", "Xk29fjLq83"),
        ("sshpass -p {} ssh -p 22 box", "sesame"),
        ("DB_PASSWORD={}", "my_dog_rex"),
        ('password: "{}"', "my-prod-pass"),
        ("password: {}", "Tr0ub(dor&3"),
        ("password = {}", "Tr0ub(dor&3"),
        ("password: {}\nport: 1", "BlueHorseStaple"),
        ("curl -H 'cookie: {}' x", 'sid=abc123; x="y"; t=def456'),
        ("postgres://app:{}@db/x", "p4ss/w0rd"),
        ('{{"auth": "{}"}}', "YWxpY2U6c2VzYW1l"),
    ],
    ids=lambda value: value[:24],
)
def test_a_secret_is_recognised_by_its_context_and_the_rest_stays(template, secret):
    masked = mask_secrets(template.format(secret))
    assert masked == template.format("[secret]")
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "The password is wrong, the token is expired, and the secret is patience.",
        "Password: must be twelve characters. Key: the thing to remember. Secret: nobody knows.",
        "Bearer tokens and Basic authentication; the bearer of bad news. Authorization: required.",
        "The risk-assessment-and-mitigation-plan and task-0123456789abcdef0123 use sk-learn-style-estimators.",
        f"commit {HEX}, sha256:{HEX}, id 123e4567-e89b-12d3-a456-426614174000, cache_key = '{HEX}'",
        "def login(password: str, token: str | None = None, api_key: Optional[str] = None):",
        "connect(password=password, token=self.token, secret=load_secret(), api_key=os.environ['API_KEY'])",
        "if password == other: token = tokens[0]; key = 'name'; max_tokens=4096; token = 'identifier'",
        "const token = await getToken(); const apiKey = process.env.OPENAI_API_KEY; password: user.password,",
        "password = new_password\nsecret_key = settings.SECRET_KEY\ntoken = oauth2_token\nPWD=/home/me",
        "API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=<secret> PASSWORD={{ vault }} API_KEY=your-key-here KEY=...",
        "Authorization: Bearer $TOKEN, or postgres://app:${PASSWORD}@db, or --password-file /etc/x",
        "http://localhost:8080/a@b ssh://git@host:22/x https://example.com:443?to=me@example.com",
        "-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE\n-----END PUBLIC KEY-----",
        f"The file starts with {BEGIN} as usual.",
        'entered = input("Password: "); print("Thanks")',
        "quoth_server, quoth:50051, PRIMARY KEY (id), MAX_TOKEN=100000, USE_TOKEN=true",
        "Change the password to something longer, and move the token to src/auth/v2/tokens.py",
        "PASSWORD_FILE=secrets.txt PASSWORD_MIN_LENGTH=12 token_type='bearer' SECRET_NAME=prod-db-2 tokenizer=gpt2",
        f"password_hash = '{HEX}'; the cache key for this build is {HEX}; token_id: {HEX}",
        "The password for the staging db is wrong, the password in the header is base64-encoded.",
        "The password is argon2id, so use password v2.1.0-beta and the password 2026-03-02 notes.",
        'fields = ("password", "email"); getpass("Password"); get_secret("billing"); {"auth": "oauth2-proxy"}',
        "password:\n  secretKeyRef:\n    name: db\ntoken:\n\nSee the docs.",
        "password: SecretStr\npassword: newPassword\npassword: form.pw\npassword = b64decode(raw,\n",
        "Run it with <password> and <token>, and eat the cookie: chocolate.",
        "http://[::1]:80/a@b http://localhost:port/@me",
    ],
    ids=lambda text: text[:24],
)
def test_prose_hashes_and_code_are_left_alone(text):
    assert mask_secrets(text) == text


@given(
    st.lists(
        st.sampled_from(
            [*"=:\"' \n@/\\", "password", "token", "_2", " for ", " is ", "://", "Bearer ", "x1", TOKENS[0]]
        )
    ).map("".join)
)
def test_masking_again_changes_nothing(text):
    masked = mask_secrets(text)
    assert mask_secrets(masked) == masked
