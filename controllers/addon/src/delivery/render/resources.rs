//! Finds the `resourceRequirements` entry for a container.

use fleetwright_apply::json::{items, text};
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

const MOST_EXPRESSIONS: usize = 100;
const LONGEST_EXPRESSION: usize = 1024;
const COMPILED_SIZE_LIMIT: usize = 64 << 10;

pub(super) struct Requirements<'a>(Vec<([Pattern<'a>; 3], &'a Value)>);

enum Pattern<'a> {
    Any,
    /// The usual case, which is not worth compiling for every cluster.
    Literal(&'a str),
    Expression(Regex),
}

impl<'a> Requirements<'a> {
    pub(super) fn new(config: &'a Value) -> Result<Self, String> {
        let mut expressions = 0;
        let rules = items(&config["resourceRequirements"]).iter().map(|rule| {
            let id = text(&rule["containerID"]);
            let patterns = patterns(id, &mut expressions)
                .map_err(|why| format!("resourceRequirements has an invalid containerID ({why}): {id:?}"))?;
            Ok((patterns, &rule["resources"]))
        });
        rules.collect::<Result<_, String>>().map(Self)
    }

    /// The last match for a resource, a workload's name and a container's name.
    pub(super) fn of(&self, id: [&str; 3]) -> Option<&'a Value> {
        let matches = |(pattern, part): (&Pattern<'_>, &str)| match pattern {
            Pattern::Any => true,
            Pattern::Literal(literal) => *literal == part,
            Pattern::Expression(expression) => expression.is_match(part.as_bytes()),
        };
        self.0.iter().rfind(|(patterns, _)| patterns.iter().zip(id).all(matches)).map(|rule| rule.1)
    }
}

fn patterns<'a>(id: &'a str, expressions: &mut usize) -> Result<[Pattern<'a>; 3], String> {
    let parts: Vec<&str> = id.splitn(4, ':').collect();
    let [resource, name, container] = parts[..] else {
        return Err("write it as <resource>:<name>:<container>".to_owned());
    };
    let mut pattern = |part: &'a str| {
        if part == "*" {
            return Ok(Pattern::Any);
        }
        if part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Ok(Pattern::Literal(part));
        }
        *expressions += 1;
        if *expressions > MOST_EXPRESSIONS || part.len() > LONGEST_EXPRESSION {
            return Err(format!(
                "use at most {MOST_EXPRESSIONS} regular expressions, of {LONGEST_EXPRESSION} bytes each"
            ));
        }
        let mut builder = RegexBuilder::new(&format!("^(?:{part})$"));
        let built = builder.unicode(false).size_limit(COMPILED_SIZE_LIMIT).build();
        built.map(Pattern::Expression).map_err(|_| "not a regular expression, or too complex".to_owned())
    };
    Ok([pattern(resource)?, pattern(name)?, pattern(container)?])
}
