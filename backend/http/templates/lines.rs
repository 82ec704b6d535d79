//! Numbered lines of a text or a diff.

use crate::domain::templates::setting::Setting;

pub struct Line<'a> {
    /// The element that shows it: `span`, `ins` or `del`.
    pub tag: &'static str,
    /// Its number and sign.
    pub margin: String,
    pub text: &'a str,
}

fn line<'a>(tag: &'static str, number: usize, sign: char, text: &'a str) -> Line<'a> {
    Line {
        tag,
        margin: format!("{number:>3} {sign}"),
        text,
    }
}

pub fn of_text(text: &str) -> Vec<Line<'_>> {
    text.lines()
        .zip(1..)
        .map(|(text, number)| line("span", number, ' ', text))
        .collect()
}

/// From a unified diff.
pub fn of_diff(diff: &str) -> Vec<Line<'_>> {
    let (mut old, mut new, mut lines) = (0, 0, Vec::new());
    for written in diff.lines() {
        if let Some(header) = written.strip_prefix("@@ -") {
            let mut starts = header.split(" +").map(|range| {
                range
                    .split([',', ' '])
                    .next()
                    .and_then(|start| start.parse().ok())
                    .unwrap_or(1)
            });
            (old, new) = (starts.next().unwrap_or(1), starts.next().unwrap_or(1));
            lines.extend((new > 1).then(|| Line {
                tag: "span",
                margin: "  …  ".to_owned(),
                text: "",
            }));
            continue;
        }
        let (sign, text) = written.split_at_checked(1).unwrap_or_default();
        lines.push(match sign {
            "-" => line("del", old, '-', text),
            "+" => line("ins", new, '+', text),
            _ => line("span", new, ' ', text),
        });
        (old, new) = (
            old + usize::from(sign != "+"),
            new + usize::from(sign != "-"),
        );
    }
    lines
}

/// The margin of an editor with this text.
pub fn numbers(text: &str) -> String {
    (1..=text.split('\n').count())
        .map(|number| format!("{number}\n"))
        .collect()
}

pub fn grouped(settings: &[Setting]) -> Vec<&[Setting]> {
    settings
        .chunk_by(|one, other| one.group == other.group)
        .collect()
}
