//! A text that is sent as a file.

pub struct Download {
    pub file_name: String,
    pub text: String,
}
