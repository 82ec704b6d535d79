//! Turns the byte offsets that parsers report into the line numbers that users are shown.

/// Where the lines of one text end.
pub struct LineIndex {
    newline_offsets: Vec<usize>,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let newline_offsets = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { newline_offsets }
    }

    /// The number of the line that holds an offset. The first line is 1.
    pub fn line_at(&self, offset: usize) -> u64 {
        let lines_before = self
            .newline_offsets
            .partition_point(|newline| *newline < offset);
        lines_before as u64 + 1
    }
}
