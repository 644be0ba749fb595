//! Fills `${…}` in, as clusterctl does. It looks like a shell's syntax, but differs in the details.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use super::glob::{self, End};
use crate::config::Variables;

/// How deep `${…}` may nest.
pub(super) const MAX_NESTING: usize = 16;

/// The most bytes that all substitutions together may read or write. Text outside them is free, so the cost is
/// linear in the text, and the result is at most this much longer.
pub(super) const MAX_WORK: usize = 16 << 20;

/// Why a text is refused. It holds no value.
#[derive(Debug, PartialEq)]
pub(super) struct Error {
    pub(super) line: usize,
    pub(super) problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Problem {
    Malformed,
    Unclosed,
    TooDeep,
    TooCostly,
    SplitCharacter,
    NegativeLength,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: ", self.line)?;
        match self.problem {
            Problem::Malformed => {
                f.write_str("${ starts no known substitution; write $${ to keep it as text")
            }
            Problem::Unclosed => {
                f.write_str("${ is never closed; add the }, or write $${ to keep it as text")
            }
            Problem::TooDeep => write!(f, "substitutions are nested more than {MAX_NESTING} deep"),
            Problem::TooCostly => write!(f, "substitutions handle more than {} MiB in all", MAX_WORK >> 20),
            Problem::SplitCharacter => f.write_str("a substring splits a character; its offsets count bytes"),
            Problem::NegativeLength => f.write_str("the length of a substring cannot be negative"),
        }
    }
}

/// What carries over from one text of a provider to the next.
pub(super) struct Substitution<'a> {
    variables: &'a Variables,
    /// Each name that is used outside any other, and whether its first such use needs a value.
    required: BTreeMap<&'a str, bool>,
    work_left: usize,
    /// Of the text being read.
    rest: &'a str,
    /// The substitution being read has an argument that is not empty.
    has_argument: bool,
}

impl<'a> Substitution<'a> {
    pub(super) fn new(variables: &'a Variables) -> Self {
        Self { variables, required: BTreeMap::new(), work_left: MAX_WORK, rest: "", has_argument: false }
    }

    /// A variable without a value counts as empty: see [`Self::missing`].
    pub(super) fn expand(&mut self, text: &'a str) -> Result<String, Error> {
        self.rest = text;
        let mut expanded = String::with_capacity(text.len());
        while let Some((before, after)) = self.rest.split_once('$') {
            expanded.push_str(before);
            self.rest = after;
            if self.skip("{") {
                let line = || text[..text.len() - after.len()].matches('\n').count() + 1;
                expanded.push_str(&self.substitution(1).map_err(|problem| Error { line: line(), problem })?);
            } else {
                self.skip("$");
                expanded.push('$');
            }
        }
        expanded.push_str(self.rest);
        Ok(expanded)
    }

    /// The required variables that have no value, sorted.
    pub(super) fn missing(&self) -> Vec<&'a str> {
        let missing = self
            .required
            .iter()
            .filter(|(name, required)| **required && !self.variables.contains_key(**name));
        missing.map(|(name, _)| *name).collect()
    }

    /// Reads from after `${` to after its `}`.
    fn substitution(&mut self, depth: usize) -> Result<Cow<'a, str>, Problem> {
        if depth > MAX_NESTING {
            return Err(Problem::TooDeep);
        }
        let wants_length = self.skip("#");
        let mut is_padded = !self.take_while(|c| c.is_ascii_whitespace()).is_empty();
        let name = self.take_while(|c| c.is_alphanumeric() || c == '_');
        is_padded |= !self.take_while(|c| c.is_ascii_whitespace()).is_empty();
        if name.is_empty() || is_padded && wants_length {
            return Err(self.unexpected());
        }
        let value = self.variables.get(name).map_or("", String::as_str);
        self.has_argument = false;
        let result = if wants_length {
            value.len().to_string().into()
        } else if is_padded {
            value.into()
        } else {
            self.operation(value, depth)?
        };
        if !self.skip("}") {
            return Err(self.unexpected());
        }
        self.spend(value.len().max(result.len()))?;
        if depth == 1 {
            self.required.entry(name).or_insert(!self.has_argument);
        }
        Ok(result)
    }

    fn operation(&mut self, value: &'a str, depth: usize) -> Result<Cow<'a, str>, Problem> {
        // Each before those that it starts with.
        const OPERATORS: [&str; 18] = [
            ":=", ":-", ":?", ":+", "=", ":", "//", "/#", "/%", "/", "##", "#", "%%", "%", "^^", "^", ",,",
            ",",
        ];
        let Some(operator) = OPERATORS.into_iter().find(|operator| self.skip(operator)) else {
            return Ok(value.into());
        };
        let (first, others) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
        Ok(match operator {
            "^^" => value.chars().map(upper).collect(),
            ",," => value.chars().map(lower).collect(),
            "^" => first.chars().map(upper).chain(others.chars()).collect(),
            "," => first.chars().map(lower).chain(others.chars()).collect(),
            ":" => self.substring(value, depth)?.into(),
            "//" | "/#" | "/%" | "/" => self.replace(value, operator, depth)?,
            "##" | "#" | "%%" | "%" => {
                let pattern = self.required_argument(&['}'], false, depth)?;
                self.spend(value.len().saturating_mul(pattern.len()))?;
                let end = if operator.starts_with('#') { End::Start } else { End::Finish };
                glob::trim(value, &pattern, end, operator.len() == 2).into()
            }
            _ => {
                let default = self.argument(&['}'], false, depth)?;
                if value.is_empty() { default.into() } else { value.into() }
            }
        })
    }

    fn substring(&mut self, value: &'a str, depth: usize) -> Result<&'a str, Problem> {
        let offset = self.required_argument(&[':', '}'], false, depth)?;
        let length = if self.skip(":") { Some(self.required_argument(&['}'], false, depth)?) } else { None };
        let (Ok(offset), Ok(length)) =
            (offset.parse::<isize>(), length.map(|it| it.parse::<isize>()).transpose())
        else {
            return Ok(value);
        };
        let length = length.map_or(Ok(usize::MAX), usize::try_from).map_err(|_| Problem::NegativeLength)?;
        let start =
            if offset < 0 { value.len().saturating_add_signed(offset) } else { offset.unsigned_abs() };
        let range = start.min(value.len())..start.saturating_add(length).min(value.len());
        value.get(range).ok_or(Problem::SplitCharacter)
    }

    fn replace(&mut self, value: &'a str, operator: &str, depth: usize) -> Result<Cow<'a, str>, Problem> {
        let old = self.required_argument(&['/', '}'], true, depth)?;
        if self.take_while(|c| c == '/').is_empty() {
            return Err(self.unexpected());
        }
        let is_blank = self.rest.starts_with('}');
        let new = self.argument(&['}'], true, depth)?;
        let replaced = match operator {
            "/" => Some(value.replacen(&old, &new, 1)),
            "//" => {
                self.spend(value.matches(&old).count().saturating_mul(new.len()))?;
                Some(value.replace(&old, &new))
            }
            // clusterctl does not replace either end with nothing.
            _ if is_blank => None,
            "/#" => value.strip_prefix(&old).map(|rest| [&new, rest].concat()),
            _ => value.strip_suffix(&old).map(|rest| [rest, &new].concat()),
        };
        Ok(replaced.map_or(value.into(), Cow::Owned))
    }

    fn required_argument(&mut self, ends: &[char], escapes: bool, depth: usize) -> Result<String, Problem> {
        if self.rest.starts_with(ends) {
            return Err(Problem::Malformed);
        }
        self.argument(ends, escapes, depth)
    }

    /// Reads up to one of `ends`, and fills in what is nested.
    fn argument(&mut self, ends: &[char], escapes: bool, depth: usize) -> Result<String, Problem> {
        let mut argument = String::new();
        while !self.rest.starts_with(ends) {
            if self.skip("${") {
                argument.push_str(&self.substitution(depth + 1)?);
            } else {
                let is_escape = escapes && [r"\/", r"\\", "$$"].iter().any(|it| self.rest.starts_with(it));
                let mut chars = self.rest.chars();
                argument.push(chars.nth(usize::from(is_escape)).ok_or(Problem::Unclosed)?);
                self.rest = chars.as_str();
            }
            self.has_argument = true;
        }
        Ok(argument)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Problem> {
        self.work_left = self.work_left.checked_sub(bytes).ok_or(Problem::TooCostly)?;
        Ok(())
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn unexpected(&self) -> Problem {
        if self.rest.is_empty() { Problem::Unclosed } else { Problem::Malformed }
    }
}

/// One character stays one, so `ß` is kept.
fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}
