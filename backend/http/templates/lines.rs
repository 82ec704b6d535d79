//! Numbers the lines of a text or of a diff, for showing them on a page.

pub struct Line<'a> {
    /// The element that shows the line: `span`, `ins` or `del`.
    pub tag: &'static str,
    /// The line's number, and in a diff its sign.
    pub margin: String,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    fn unchanged(number: usize, text: &'a str) -> Self {
        Self {
            tag: "span",
            margin: format!("{number:>3}  "),
            text,
        }
    }

    fn removed(number: usize, text: &'a str) -> Self {
        Self {
            tag: "del",
            margin: format!("{number:>3} -"),
            text,
        }
    }

    fn added(number: usize, text: &'a str) -> Self {
        Self {
            tag: "ins",
            margin: format!("{number:>3} +"),
            text,
        }
    }

    /// Stands for the lines that a diff leaves out.
    fn gap() -> Self {
        Self {
            tag: "span",
            margin: "  …  ".to_owned(),
            text: "",
        }
    }
}

pub fn of_text(text: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    for (index, line) in text.lines().enumerate() {
        lines.push(Line::unchanged(index + 1, line));
    }
    lines
}

/// Reads a unified diff. A removed line has its number in the old text, and any other line has its
/// number in the new text.
pub fn of_diff(diff: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut old_number = 0;
    let mut new_number = 0;
    for line in diff.lines() {
        // A hunk begins with a header such as `@@ -12,7 +12,8 @@`.
        if let Some(ranges) = line.strip_prefix("@@ -") {
            let (old_range, new_range) = ranges.split_once(" +").unwrap_or((ranges, ""));
            old_number = start_of(old_range);
            new_number = start_of(new_range);
            if new_number > 1 {
                lines.push(Line::gap());
            }
        } else if let Some(text) = line.strip_prefix('-') {
            lines.push(Line::removed(old_number, text));
            old_number += 1;
        } else if let Some(text) = line.strip_prefix('+') {
            lines.push(Line::added(new_number, text));
            new_number += 1;
        } else {
            let text = line.get(1..).unwrap_or_default();
            lines.push(Line::unchanged(new_number, text));
            old_number += 1;
            new_number += 1;
        }
    }
    lines
}

/// The number of the first line in a hunk's range, such as 12 in `12,7`.
fn start_of(range: &str) -> usize {
    let start = range.split([',', ' ']).next().unwrap_or_default();
    start.parse().unwrap_or(1)
}

/// The line numbers beside a `textarea` that holds this text, one a line.
pub fn numbers(text: &str) -> String {
    let line_count = text.split('\n').count();
    (1..=line_count)
        .map(|number| format!("{number}\n"))
        .collect()
}
