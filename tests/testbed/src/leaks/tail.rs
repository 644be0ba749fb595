//! Follows a log, to its end even after its folder has been removed.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

pub(super) struct Tail {
    path: PathBuf,
    file: BufReader<File>,
    unfinished: Vec<u8>,
}

impl Tail {
    /// Creates the file if its writer has not yet.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        Ok(Self { path: path.into(), file: BufReader::with_capacity(64 << 10, file), unfinished: Vec::new() })
    }

    /// Gives `each` the lines that are new. Returns whether more can come.
    pub fn read(&mut self, mut each: impl FnMut(&[u8])) -> bool {
        let is_live = self.path.exists();
        while self.file.read_until(b'\n', &mut self.unfinished).is_ok_and(|count| count > 0) {
            if self.unfinished.ends_with(b"\n") {
                each(&self.unfinished);
                self.unfinished.clear();
            }
        }
        if !is_live {
            each(&self.unfinished);
        }
        is_live
    }
}
