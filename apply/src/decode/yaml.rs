//! Builds the JSON value of a parsed YAML document: expands aliases, merges and resolves scalars.

use serde_json::{Map, Value};

use super::Bare;
use super::error::{Cause, Failure};
use super::limits::{AliasBudget, TreeSize, check_key, descend};
use super::scalar::{self, Scalar, Tag};
use super::syntax::{Kind, Tree};

pub(super) fn value(tree: &Tree, aliases: &mut AliasBudget) -> Result<Value, Failure> {
    value_with(tree, aliases, None)
}

pub(super) fn value_with(
    tree: &Tree,
    aliases: &mut AliasBudget,
    bare: Option<Bare>,
) -> Result<Value, Failure> {
    if tree.nodes.is_empty() {
        return Ok(Value::Null);
    }
    let root = Place { index: 0, depth: 0, alias_line: None };
    Builder { tree, aliases, bare, size: TreeSize::default() }.value(root)
}

struct Builder<'a> {
    tree: &'a Tree,
    aliases: &'a mut AliasBudget,
    bare: Option<Bare>,
    size: TreeSize,
}

/// A node, and how it was reached.
#[derive(Clone, Copy)]
struct Place {
    index: usize,
    depth: usize,
    /// The line of the outermost alias that led here.
    alias_line: Option<usize>,
}

impl Place {
    fn child(self, index: usize) -> Self {
        Self { index, depth: self.depth + 1, ..self }
    }
}

impl<'a> Builder<'a> {
    fn value(&mut self, place: Place) -> Result<Value, Failure> {
        let place = self.visit(place)?;
        let tree = self.tree;
        match self.kind(place) {
            Kind::Scalar(text, tag) => {
                let value = scalar::resolve(text, *tag).and_then(Scalar::into_value);
                match self.bare.filter(|_| *tag == Tag::Bare) {
                    Some(read) => Ok(read(text, value.unwrap_or_else(|_| text.as_str().into()))),
                    None => value.map_err(self.fail(place)),
                }
            }
            Kind::Mapping => {
                let mut entries = Map::new();
                self.fill(&mut entries, place)?;
                Ok(Value::Object(entries))
            }
            _ => tree.children(place.index).map(|item| self.value(place.child(item))).collect(),
        }
    }

    /// Later entries replace earlier ones, whether they are written out or merged in.
    fn fill(&mut self, entries: &mut Map<String, Value>, mapping: Place) -> Result<(), Failure> {
        for (key, value) in self.tree.entries(mapping.index) {
            let (key, value) = (mapping.child(key), mapping.child(value));
            match self.kind(key) {
                Kind::Scalar(text, tag) if scalar::is_merge_key(text, *tag) => self.merge(entries, value)?,
                _ => drop(entries.insert(self.key(key)?, self.value(value)?)),
            }
        }
        Ok(())
    }

    fn key(&mut self, place: Place) -> Result<String, Failure> {
        let place = self.visit(place)?;
        match self.kind(place) {
            Kind::Scalar(text, Tag::Bare) if self.bare.is_some() => Ok(text.clone()),
            Kind::Scalar(text, tag) => scalar::resolve(text, *tag).and_then(Scalar::into_key),
            _ => Err(Cause::CollectionKey),
        }
        .and_then(|key| check_key(&key).map(|()| key))
        .map_err(self.fail(place))
    }

    fn merge(&mut self, entries: &mut Map<String, Value>, source: Place) -> Result<(), Failure> {
        let sources = match self.kind(source) {
            Kind::Sequence => self.tree.children(self.visit(source)?.index).collect(),
            _ => vec![source.index],
        };
        // The first in a list wins, so it goes in last.
        for index in sources.into_iter().rev() {
            let mapping = self.visit(Place { index, ..source })?;
            if !matches!(self.kind(mapping), Kind::Mapping) {
                return Err(self.fail(mapping)(Cause::Merge));
            }
            self.fill(entries, mapping)?;
        }
        Ok(())
    }

    /// Follows an alias, and charges the node to the limits.
    fn visit(&mut self, mut place: Place) -> Result<Place, Failure> {
        if let Kind::Alias(target) = self.kind(place) {
            place.alias_line.get_or_insert(self.tree.nodes[place.index].line);
            place.index = *target;
        }
        self.charge(place).map_err(self.fail(place))?;
        Ok(place)
    }

    fn charge(&mut self, place: Place) -> Result<(), Cause> {
        let kind = self.kind(place);
        let bytes =
            if let Kind::Scalar(text, _) = kind { text.len() } else { descend(place.depth).map(|_| 0)? };
        if place.alias_line.is_some() {
            self.aliases.add_node(bytes)?;
        }
        if matches!(kind, Kind::Mapping) { self.size.add_mapping() } else { self.size.add_node(bytes) }
    }

    fn kind(&self, place: Place) -> &'a Kind {
        &self.tree.nodes[place.index].kind
    }

    fn fail(&self, place: Place) -> impl Fn(Cause) -> Failure + use<> {
        let line = place.alias_line.unwrap_or(self.tree.nodes[place.index].line);
        move |cause| cause.at(line)
    }
}
