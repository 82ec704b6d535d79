//! Turns a cloud's error reply into one line for the user, without the XML or JSON around it.

use std::error::Error;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::text::clean;

const MAX_CHARACTERS: usize = 400;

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

/// When a signature is wrong, AWS quotes the request that it expected after these words. That
/// request has the session's token in it.
const ECHOED_REQUEST: &str = "The Canonical String";

/// Where the clouds put the code and the message in a JSON reply. The first one found counts.
const CODE_POINTERS: &[&str] = &["/error/code", "/error/status", "/error", "/__type", "/id"];
const MESSAGE_POINTERS: &[&str] = &[
    "/error/message",
    "/error_description",
    "/message",
    "/Message",
];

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

/// Explains the error of a cloud's library, whose innermost cause may quote a whole reply.
pub fn explain_error(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    explain(&error.to_string())
}

/// Explains an error reply in one line. The line is empty if the reply gives no reason.
pub fn explain(reply: &str) -> String {
    let reason = read_reason(reply.trim());

    let message = reason.message.unwrap_or_default();
    let without_echo = message.split(ECHOED_REQUEST).next().unwrap_or_default();
    // Azure adds lines of trace ids.
    let first_line = without_echo.lines().next().unwrap_or_default().trim();

    let line = match reason.code {
        Some(code) if BAD_CREDENTIALS.contains(&code.as_str()) => {
            format!("The credentials were not accepted. {first_line} ({code})")
        }
        Some(code) => format!("{first_line} ({code})"),
        None => first_line.to_owned(),
    };
    clean(line.trim(), MAX_CHARACTERS)
}

fn read_reason(reply: &str) -> Reason {
    if reply.starts_with('<') {
        return read_xml(reply);
    }
    if let Some(captures) = SDK_ERROR.captures(reply) {
        return Reason {
            code: Some(captures["code"].to_owned()),
            message: Some(captures["message"].to_owned()),
        };
    }
    if let Some(json) = find_json(reply) {
        return Reason {
            code: first_text(&json, CODE_POINTERS),
            message: first_text(&json, MESSAGE_POINTERS),
        };
    }

    let is_unreadable_json = reply.starts_with(['{', '[']);
    if is_unreadable_json {
        return Reason::default();
    }
    Reason {
        code: None,
        message: Some(reply.to_owned()),
    }
}

/// Reads one of AWS's XML errors. A proxy's page of HTML gives no reason.
fn read_xml(reply: &str) -> Reason {
    let Ok(document) = roxmltree::Document::parse(reply) else {
        return Reason::default();
    };
    Reason {
        code: element_text(&document, "Code"),
        message: element_text(&document, "Message"),
    }
}

fn element_text(document: &roxmltree::Document, name: &str) -> Option<String> {
    let element = document
        .descendants()
        .find(|node| node.tag_name().name() == name)?;
    Some(element.text()?.trim().to_owned())
}

/// Finds the JSON object that a reply ends with. A library may put words of its own before it.
fn find_json(reply: &str) -> Option<Value> {
    let start = reply.find('{')?;
    serde_json::from_str(&reply[start..]).ok()
}

fn first_text(json: &Value, pointers: &[&str]) -> Option<String> {
    let text = pointers
        .iter()
        .find_map(|pointer| json.pointer(pointer)?.as_str())?;
    Some(text.to_owned())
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
                "Error { code: \"InvalidClientTokenId\", message: \"Wrong key.\", \
                 aws_request_id: \"1\" }",
                format!("{refused} Wrong key. (InvalidClientTokenId)"),
            ),
            (
                r#"{"error": "invalid_client",
                    "error_description": "Wrong secret.\r\nTrace ID: 1"}"#,
                format!("{refused} Wrong secret. (invalid_client)"),
            ),
            (
                r#"Server unavailable: {"error": "invalid_grant",
                    "error_description": "Wrong key."}"#,
                format!("{refused} Wrong key. (invalid_grant)"),
            ),
            (
                r#"{"error": {"code": 403, "message": "It needs a role.",
                    "status": "PERMISSION_DENIED"}}"#,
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
        let message =
            "No match. The Canonical String should have been 'x-amz-security-token:secret'";
        let reply = format!(r#"{{"message": "{message}"}}"#);
        assert_eq!(explain(&reply), "No match.");
    }
}
