//! A file for the machine, and what its fields mean.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Not `Debug`: the content may be a key.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct File {
    pub path: String,
    pub content: Vec<u8>,
    /// How `content` is encoded already, as in `spec.files`. Empty for plain.
    pub encoding: String,
    /// `user`, `user:group`, or empty for root.
    pub owner: String,
    /// Octal, or empty for 0644.
    pub permissions: String,
}

impl File {
    pub(super) fn of_root(path: &str, permissions: &str, content: impl Into<Vec<u8>>) -> Self {
        Self {
            path: path.into(),
            content: content.into(),
            encoding: String::new(),
            owner: "root:root".into(),
            permissions: permissions.into(),
        }
    }

    pub(super) fn problem(&self, problem: &str) -> String {
        format!("spec.files: {:?}: {problem}", self.path)
    }

    pub(super) fn check_path(&self) -> Result<(), String> {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        if matches!(name, "" | "." | "..") || self.path.contains('\0') {
            return Err(self.problem("path must name a file"));
        }
        Ok(())
    }

    pub(super) fn mode(&self) -> Result<Option<u32>, String> {
        let digits = self.permissions.trim();
        if digits.is_empty() {
            return Ok(None);
        }
        match u32::from_str_radix(digits.strip_prefix("0o").unwrap_or(digits), 8) {
            Ok(mode @ ..=0o7777) => Ok(Some(mode)),
            _ => Err(self.problem("permissions must be octal, such as \"0644\"")),
        }
    }

    /// The content with its base64 undone. Line breaks in it mean nothing.
    pub(super) fn unbase64(&self) -> Result<Vec<u8>, String> {
        let packed: Vec<u8> =
            self.content.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        STANDARD
            .decode(packed)
            .map_err(|_| self.problem("content is not base64, though its encoding says so"))
    }
}
