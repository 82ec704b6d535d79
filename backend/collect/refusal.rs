//! The reason in a cloud's error reply, without the XML or JSON around it.

use std::error::Error;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::text::clean;

const MOST_CHARACTERS: usize = 400;

/// The codes with which AWS, Azure, Google and DigitalOcean refuse credentials.
const BAD_CREDENTIALS: &[&str] = &[
    "AuthFailure",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "invalid_client",
    "unauthorized_client",
    "invalid_grant",
    "InvalidAuthenticationToken",
    "UNAUTHENTICATED",
    "Unauthorized",
    "unauthorized",
];

/// AWS follows a wrong signature with the request that it expected, which has the session's token.
const ECHOED_REQUEST: &str = "The Canonical String";

/// How the AWS SDK prints a reply that it has no type for.
static SDK_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"code: "(?<code>[^"]*)", message: "(?<message>(?:[^"\\]|\\.)*)"#)
        .expect("the pattern is valid")
});

#[derive(Default)]
struct Reason {
    code: Option<String>,
    message: Option<String>,
}

/// One line from the error of a cloud's library, whose innermost cause may quote a whole reply.
pub fn explain_error(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    explain(&error.to_string())
}

/// One line from an error reply. It is empty if the reply says nothing.
pub fn explain(reply: &str) -> String {
    let reply = reply.trim();
    let Reason { code, message } = read(reply);
    let message = message.unwrap_or_default();
    let message = message.split(ECHOED_REQUEST).next().unwrap_or_default();
    // Azure adds lines of trace ids.
    let first_line = message.lines().next().unwrap_or_default().trim();
    let line = match code {
        Some(code) if BAD_CREDENTIALS.contains(&code.as_str()) => {
            format!("The credentials were not accepted. {first_line} ({code})")
        }
        Some(code) => format!("{first_line} ({code})"),
        None => first_line.to_owned(),
    };
    clean(line.trim(), MOST_CHARACTERS)
}

fn read(reply: &str) -> Reason {
    if reply.starts_with('<') {
        // A proxy's page of HTML has neither element.
        return from_xml(reply).unwrap_or_default();
    }
    if let Some(found) = SDK_ERROR.captures(reply) {
        return Reason {
            code: Some(found["code"].to_owned()),
            message: Some(found["message"].to_owned()),
        };
    }
    let json = reply
        .find('{')
        .and_then(|start| serde_json::from_str(&reply[start..]).ok());
    match json {
        Some(json) => from_json(&json),
        None if reply.starts_with(['{', '[']) => Reason::default(),
        None => Reason {
            code: None,
            message: Some(reply.to_owned()),
        },
    }
}

fn from_xml(reply: &str) -> Option<Reason> {
    let document = roxmltree::Document::parse(reply).ok()?;
    let text_of = |name: &str| {
        let element = document
            .descendants()
            .find(|node| node.tag_name().name() == name)?;
        element.text().map(|text| text.trim().to_owned())
    };
    Some(Reason {
        code: text_of("Code"),
        message: text_of("Message"),
    })
}

fn from_json(reply: &Value) -> Reason {
    let first_text = |pointers: &[&str]| {
        let text = pointers
            .iter()
            .find_map(|pointer| reply.pointer(pointer)?.as_str());
        text.map(str::to_owned)
    };
    Reason {
        code: first_text(&["/error/code", "/error/status", "/error", "/__type", "/id"]),
        message: first_text(&[
            "/error/message",
            "/error_description",
            "/message",
            "/Message",
        ]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clouds_refusal_becomes_one_line() {
        let refused = "The credentials were not accepted.";
        let cases = [
            (
                "<?xml version=\"1.0\"?>\n<Response><Errors><Error><Code>AuthFailure</Code>\
                 <Message>Wrong key.</Message></Error></Errors><RequestID>1</RequestID></Response>",
                format!("{refused} Wrong key. (AuthFailure)"),
            ),
            (
                r#"Error { code: "InvalidClientTokenId", message: "Wrong key.", aws_request_id: "1" }"#,
                format!("{refused} Wrong key. (InvalidClientTokenId)"),
            ),
            (
                r#"{"error": "invalid_client", "error_description": "Wrong secret.\r\nTrace ID: 1"}"#,
                format!("{refused} Wrong secret. (invalid_client)"),
            ),
            (
                r#"Server unavailable: {"error": "invalid_grant", "error_description": "Wrong key."}"#,
                format!("{refused} Wrong key. (invalid_grant)"),
            ),
            (
                r#"{"error": {"code": 403, "message": "It needs a role.", "status": "PERMISSION_DENIED"}}"#,
                "It needs a role. (PERMISSION_DENIED)".to_owned(),
            ),
            (
                r#"{"id": "Unauthorized", "message": "Wrong token."}"#,
                format!("{refused} Wrong token. (Unauthorized)"),
            ),
            (
                "<html><body><h1>Bad Gateway</h1><hr></body></html>",
                String::new(),
            ),
            ("connection refused", "connection refused".to_owned()),
        ];
        for (reply, line) in cases {
            assert_eq!(explain(reply), line);
        }
    }

    #[test]
    fn the_request_that_aws_echoes_is_left_out() {
        let reply = r#"{"message": "No match. The Canonical String should have been 'x-amz-security-token:secret'"}"#;
        assert_eq!(explain(reply), "No match.");
    }
}
