//! Unpacking a gzip file as it arrives, with faults in a user's words.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

pub struct Unpacker<R>(MultiGzDecoder<R>);

impl<R: BufRead> Unpacker<R> {
    pub fn new(packed: R) -> Self {
        Self(MultiGzDecoder::new(packed))
    }
}

impl<R: BufRead> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                io::Error::other("the gzip file is cut off; download or copy it again")
            }
            ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                io::Error::other("the gzip file is damaged; download or copy it again")
            }
            _ => error,
        })
    }
}
