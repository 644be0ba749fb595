//! Parses one YAML document into a flat list of nodes, with scalars unresolved and aliases unexpanded.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use libyaml_safer::{Encoding, EventData, Mark, Parser};

use super::dialect::Marked;
use super::error::{Cause, Failure};
use super::limits::{TreeSize, descend};
use super::object::Step;
use super::scalar::Tag;
use super::text::{YamlDocument, count_lines};

/// Nodes in the order of the text. The root is first; an empty document has none.
#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
}

pub(super) struct Node {
    pub kind: Kind,
    pub line: usize,
    /// The index after this node and all that it contains.
    end: usize,
}

pub(super) enum Kind {
    Scalar(String, Tag),
    Sequence,
    /// Its children are keys and values in turn.
    Mapping,
    /// The index of an earlier, complete node that is not an alias.
    Alias(usize),
}

impl Tree {
    pub fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        let within = move |index: usize| (index < self.nodes[parent].end).then_some(index);
        std::iter::successors(within(parent + 1), move |&child| within(self.nodes[child].end))
    }

    pub fn entries(&self, mapping: usize) -> impl Iterator<Item = (usize, usize)> {
        let mut children = self.children(mapping);
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// The line of the field at `path`, or of the nearest one around it that is written out.
    pub fn line_of(&self, path: &[Step]) -> usize {
        let (mut named, mut index) = (0, 0);
        for step in path {
            let found = match (step, &self.nodes[index].kind) {
                (Step::Item(n), Kind::Sequence) => self.children(index).nth(*n).map(|item| (item, item)),
                (_, Kind::Mapping) => self
                    .entries(index)
                    .filter(
                        |&(key, _)| matches!(&self.nodes[key].kind, Kind::Scalar(text, _) if step.is(text)),
                    )
                    .last(),
                _ => None,
            };
            let Some(found) = found else { break };
            (named, index) = found;
        }
        self.nodes.get(named).map_or(1, |node| node.line)
    }
}

pub(super) fn parse(document: &YamlDocument<'_>) -> Result<Tree, Failure> {
    if let Some(line) = document.bad_separator {
        return Err(Cause::Separator.at(line));
    }
    // Files joined by a script bring a byte-order mark each.
    let text = document.text.strip_prefix('\u{feff}').unwrap_or(document.text);
    // kubectl drops one CR from each line before it parses, so CRLF converted twice is one line end.
    let text = if text.contains("\r\r\n") { Cow::from(text.replace("\r\n", "\n")) } else { text.into() };
    if let Some(offset) = leading_directive(&text) {
        return Err(Cause::Directive.at(document.line + count_lines(&text[..offset])));
    }
    let marked = Marked::new(&text).map_err(|cause| cause.at(document.line))?;
    // kubectl ends every line, which shows in a final block scalar.
    let line_end: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
    let mut parser = Parser::new();
    parser.set_encoding(Encoding::Utf8);
    // The parser widens all that it is given to four bytes a character.
    parser.set_input(BufReader::with_capacity(1024, marked.text.as_bytes().chain(line_end)));
    Composer {
        marked: &marked,
        first_line: document.line,
        tree: Tree::default(),
        open: Vec::new(),
        anchors: HashMap::new(),
        size: TreeSize::default(),
    }
    .run(&mut parser)
}

/// A directive needs a `---` after it, where the text has been cut, so it can never work. The parser
/// would find that out too, but only after comparing each directive with all the others.
fn leading_directive(text: &str) -> Option<usize> {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if !rest.starts_with('#') {
            return rest.starts_with('%').then_some(text.len() - rest.len());
        }
        rest = rest.split_once(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'])?.1;
    }
}

struct Composer<'a> {
    marked: &'a Marked<'a>,
    first_line: usize,
    tree: Tree,
    open: Vec<usize>,
    anchors: HashMap<String, usize>,
    size: TreeSize,
}

impl Composer<'_> {
    fn run(mut self, parser: &mut Parser<impl BufRead>) -> Result<Tree, Failure> {
        loop {
            let event = parser.parse().map_err(|error| self.explain(&error))?;
            let line = self.line(event.start_mark);
            match event.data {
                EventData::StreamEnd | EventData::DocumentEnd { implicit: false } => return Ok(self.tree),
                // kubectl drops whatever follows. Unless `...` asked for that, it would be a silent loss.
                EventData::DocumentEnd { implicit: true } => {
                    let rest = self.marked.text.get(event.start_mark.index as usize..).unwrap_or_default();
                    return match rest.as_bytes() {
                        [] | [b'%', ..] => Ok(self.tree),
                        [b'-', b'-', b'-', ..] => Err(Cause::LineEnds.at(line)),
                        _ => Err(Cause::SecondValue.at(line)),
                    };
                }
                data => self.add(data, line).map_err(|cause| cause.at(line))?,
            }
        }
    }

    fn add(&mut self, event: EventData, line: usize) -> Result<(), Cause> {
        let index = self.tree.nodes.len();
        let (kind, anchor) = match event {
            EventData::Scalar { anchor, tag, value, plain_implicit, .. } => {
                self.size.add_node(value.len())?;
                (Kind::Scalar(self.marked.unmark(value), Tag::new(tag.as_deref(), plain_implicit)), anchor)
            }
            EventData::SequenceStart { anchor, .. } => (Kind::Sequence, anchor),
            EventData::MappingStart { anchor, .. } => (Kind::Mapping, anchor),
            EventData::Alias { anchor } => {
                let target = *self.anchors.get(&anchor).ok_or(Cause::UnknownAnchor)?;
                if self.open.contains(&target) {
                    return Err(Cause::AliasCycle);
                }
                self.size.add_node(0)?;
                (Kind::Alias(target), None)
            }
            EventData::SequenceEnd | EventData::MappingEnd => {
                if let Some(collection) = self.open.pop() {
                    self.tree.nodes[collection].end = index;
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        if matches!(kind, Kind::Sequence | Kind::Mapping) {
            descend(self.open.len())?;
            self.size.add_node(0)?;
            self.open.push(index);
        }
        if let Some(anchor) = anchor {
            self.size.add_node(anchor.len())?;
            self.anchors.insert(anchor, index);
        }
        self.tree.nodes.push(Node { kind, line, end: index + 1 });
        Ok(())
    }

    fn line(&self, mark: Mark) -> usize {
        self.first_line + mark.line as usize
    }

    /// The parser's own phrases are fixed strings, but the common ones deserve a fix.
    fn explain(&self, error: &libyaml_safer::Error) -> Failure {
        let text = &*self.marked.text;
        let Some(found) = error.problem_mark() else {
            let before = text.split(is_forbidden).next().unwrap_or_default();
            return Cause::ControlCharacter.at(self.first_line + count_lines(before));
        };
        let began = error.context_mark().unwrap_or(found);
        let rest = text.get(found.index as usize..).unwrap_or_default();
        let (mark, advice) = match error.problem() {
            problem if problem.contains("tab character") || rest.starts_with('\t') => {
                (found, "a tab is used as indentation; use spaces")
            }
            "found character that cannot start any token" => {
                (found, "a bare value cannot start with this character; quote it")
            }
            "mapping values are not allowed in this context" => {
                (found, "unexpected colon; check the indentation, or quote a value that contains one")
            }
            "could not find expected ':'" => (began, "a key needs a colon and a space after it"),
            "did not find expected key" | "did not find expected '-' indicator" => {
                (found, "expected the next key or list item; check the indentation and the quotes")
            }
            "found unexpected end of stream" | "found unexpected document indicator" => {
                (began, "a quote is never closed")
            }
            "did not find expected ',' or ']'" => (began, "a [ list lacks a comma or its closing bracket"),
            "did not find expected ',' or '}'" => (began, "a { mapping lacks a comma or its closing brace"),
            "found unknown escape character" => {
                (found, "unknown escape in double quotes; double the backslash, or use single quotes")
            }
            "did not find expected alphabetic or numeric character" => {
                (found, "malformed anchor or alias; quote a value that starts with & or *")
            }
            problem => (found, problem),
        };
        let last_line = self.first_line + count_lines(text.trim_end());
        Cause::Yaml(advice).at(self.line(mark).min(last_line))
    }
}

fn is_forbidden(c: char) -> bool {
    c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}') || matches!(c, '\u{fffe}' | '\u{ffff}')
}
