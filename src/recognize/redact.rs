//! Takes tokens, passwords and keys out of text before it is stored, sent or shown.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

pub const REDACTED: &str = "[redacted]";

/// Names whose value is a secret. A bare `secret` or `key` is not one: those name objects.
const SECRET_KEY: &str = r"(?i:pass(?:word|wd|phrase)|token|(?:api|access|secret|private|signing|account|encryption)[-_]?key|(?:client|app|aws|shared)[-_]?secret|key-data|certificate-key|cookie|(?-i:_SECRET))";

/// In each, the group is the secret. Text may be escaped to any depth, and cut anywhere.
fn forms() -> [String; 17] {
    let assign = r#"\\*["']?(?:=|:|: |" ?: ?)"#;
    [
        r"(?s:(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*KEY-----|$)))".into(),
        r"(eyJ[\w-]{8,}(?:\.[\w-]*){0,4})".into(),
        // A JWT, and a PEM block, as a Secret holds them: in base64 once more.
        r"((?:ZXlK|LS0tLS1CRUdJTi)[\w+/=-]{16,})".into(),
        r#"(?i:authorization)[\\"':=\[ ]+(?i:bearer|basic|token|negotiate) +([^\s"'\\\]]+)"#.into(),
        r"Bearer +([\w.~+/=-]{12,})".into(),
        r#"://[^\s/:@"]*:([^\s/"]+|[^\s"\d][^\s"]*)@|:([^\s:"]+)@tcp\("#.into(),
        // A container's environment, as Go and as JSON dump it.
        format!(r#"(?i:name)\\*"?: ?\\*"?[\w.-]*(?:{SECRET_KEY}|(?i:secret))\w*\\*"?, ?\\*"?(?i:value)\\*"?: ?\\*"?([^"\\,]+)"#),
        format!(r#"{SECRET_KEY}\\*"?(?::\[| = )\\*"?([^\]"\\\s]+)"#),
        format!(r"{SECRET_KEY}=<((?:\n *\t[^\n]*)+)"),
        r#""(?:data|stringData)\\*": ?\{([^}]+)"#.into(),
        // A line of a key whose first line was another entry.
        r"^([A-Za-z0-9+/]{60,}={0,2})$".into(),
        format!(r#"{SECRET_KEY}{assign}(?:"((?:[^"\\]|\\.)+)|\\+"((?:[^"\\]|\\+[^"\\])+))"#),
        format!(r#"{SECRET_KEY}'?(?:=|: ?)'([^']+)"#),
        // After a colon, `invalid token: expired` is prose. Only an unbroken value with a digit is not.
        format!(r#"{SECRET_KEY}(?:=([^\s"'\\&,;]+)|: ?([\w+/=.-]{{6,}}\d[\w+/=.-]*))|(?:\b(?i:password)|_(?i:password)|Password): ?([^\s"\\]+)"#),
        format!(r"--[\w-]*{SECRET_KEY} ([^\s\\-][^\s\\]*)"),
        // Bootstrap and k3s tokens, cloud and GitHub keys, signed URLs, Slack hooks, a Secret's bytes.
        r"\b([a-z0-9]{6}\.[a-z0-9]{16}\b|K10[0-9a-f]{40,}::[^\s\x22\\]+|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}|xox[a-z]-[\w-]+|sha256~[\w-]{20,})".into(),
        r#"(?i:[?&](?:sig|signature|x-amz-signature|x-amz-credential)=|hooks\.slack\.com/services/)([^\s&"\\]+)|\[\]uint8\{(0x[^}]+)"#.into(),
    ]
}

fn compile(source: &str) -> Option<Regex> {
    Regex::new(&format!("(?-u){source}")).ok()
}

/// Whether a field of this name holds a secret.
pub fn is_secret_key(key: &[u8]) -> bool {
    static KEY: LazyLock<Option<Regex>> = LazyLock::new(|| compile(&format!("{SECRET_KEY}$")));
    KEY.as_ref().is_none_or(|regex| regex.is_match(key))
}

/// The forms with a key make a large automaton that is slow to build, so here the key stands for them.
fn is_suspect(text: &[u8]) -> bool {
    static SUSPECT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let keyless: Vec<_> = forms().into_iter().filter(|form| !form.contains(SECRET_KEY)).collect();
        compile(&format!("{SECRET_KEY}|(?i:secret)|{}", keyless.join("|")))
    });
    SUSPECT.as_ref().is_none_or(|regex| regex.is_match(text))
}

pub fn redact(text: &[u8]) -> String {
    static SECRETS: LazyLock<Option<Regex>> = LazyLock::new(|| compile(&forms().join("|")));
    if !is_suspect(text) {
        return String::from_utf8_lossy(text).into_owned();
    }
    let Some(secrets) = SECRETS.as_ref() else { return REDACTED.to_owned() };
    let redacted = secrets.replace_all(text, |found: &Captures<'_>| {
        let whole = found.get_match();
        let secret = found.iter().skip(1).flatten().next().unwrap_or(whole);
        [&text[whole.start()..secret.start()], REDACTED.as_bytes(), &text[secret.end()..whole.end()]].concat()
    });
    String::from_utf8_lossy(&redacted).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_taken_out_and_their_surroundings_stay() {
        for (before, secret, after) in [
            ("sent ", "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln", " twice"),
            ("Authorization: Bearer ", "opaque", " refused"),
            (r#"\"Authorization\":[\"Basic "#, "Ym86cHc=", r#"\"]"#),
            ("dial https://bo:", "p@ss", "@proxy:3128/x"),
            ("--etcd-password=", "swordfish", " --v=2"),
            ("--token ", "swordfish", " --v=2"),
            (r#"err="bad {\"client_secret\":\""#, "two words", r#"\"}""#),
            (r#"BearerToken:""#, "swordfish", r#"", Impersonate"#),
            ("password: ", "swordfish", "\n"),
            ("password = ", "swordfish", "\n"),
            ("{'password': '", "swordfish", "'}"),
            ("password=\"", r#"sword\"fish"#, "\" n=1"),
            ("password=<", "\n\tsword\n\tfish", "\n >"),
            ("JWT_SECRET=", "swordfish", ""),
            ("EnvVar{Name:DB_PASSWORD,Value:", "swordfish", ",ValueFrom:nil}"),
            (r#"{"name":"API_TOKEN","value":""#, "swordfish", r#""}"#),
            ("map[X-Auth-Token:[", "swordfish", "]]"),
            ("dial root:", "swordfish", "@tcp(db:3306)"),
            (r#"{"kind":"Secret","data":{"#, r#""pw":"aGk=""#, "}}"),
            ("GET /x?access_token=", "abc", "&y=1"),
            ("join with ", "abc123.0123456789abcdef", " failed"),
            ("key ", "-----BEGIN RSA PRIVATE KEY-----\nMIIE and cut", ""),
            ("as ", "AKIAIOSFODNN7EXAMPLE", ""),
            (r#"Data:{"pw":[]uint8{"#, "0x68, 0x69", "}}"),
        ] {
            let redacted = redact(format!("{before}{secret}{after}").as_bytes());
            assert_eq!(redacted, format!("{before}{REDACTED}{after}"));
        }
    }

    #[test]
    fn what_an_operator_needs_to_read_stays() {
        for text in [
            r#"secret "metrics-tls" not found" secret="shop/tls" key="shop/web""#,
            r#"User "system:serviceaccount:onepassword:connect" cannot"#,
            "Get https://cp:6443/api/v1/users/bo@example.com",
            "[invalid bearer token, service account token has expired]",
            "failed to fetch token: Post https://10.0.0.1:6443/api/v1/serviceaccounts/default/token: refused",
            "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
            r#"FLAG: --token-auth-file="/etc/tokens.csv""#,
        ] {
            assert_eq!(redact(text.as_bytes()), text);
        }
    }
}
