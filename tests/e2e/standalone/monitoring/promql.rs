//! Finds the metrics and labels that a query names. Whether it is valid is for Prometheus to say.

const WORDS: [&str; 6] = ["and", "or", "unless", "sum", "max", "min"];

pub struct Selector {
    pub metric: String,
    /// As written.
    pub matchers: Vec<String>,
}

impl Selector {
    /// Selects series that have all of its labels. The values must be there too, except for patterns and a
    /// condition's status, which may occur only after a failure.
    pub fn relaxed(&self) -> String {
        let relax = |matcher: &String| {
            let (label, rest) = matcher.split_at(matcher.find(['=', '!']).unwrap());
            if rest.starts_with("=\"") && label != "status" {
                matcher.clone()
            } else {
                format!("{label}!=\"\"")
            }
        };
        format!("{}{{{}}}", self.metric, Vec::from_iter(self.matchers.iter().map(relax)).join(","))
    }
}

/// Its selectors, and the labels by which it groups or joins.
pub fn names_in(query: &str) -> (Vec<Selector>, Vec<String>) {
    let list = |text: &str| Vec::from_iter(text.split(',').map(|item| item.trim().to_owned()));
    let (mut selectors, mut labels, mut rest) = (Vec::new(), Vec::new(), query);
    while let Some(start) = rest.find(|c: char| c.is_ascii_alphabetic() || c == '[') {
        rest = &rest[start..];
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (word, after) = (&rest[..end], rest[end..].trim_start());
        let enclosed = |close| after[1..].split_once(close).unwrap();
        rest = match (word, after.chars().next()) {
            ("", _) => enclosed(']').1,
            (_, Some('{')) => {
                selectors.push(Selector { metric: word.to_owned(), matchers: list(enclosed('}').0) });
                enclosed('}').1
            }
            ("by" | "on", _) => {
                labels.extend(list(enclosed(')').0));
                enclosed(')').1
            }
            (_, next) => {
                assert!(next == Some('(') || WORDS.contains(&word), "{word} has no matchers in {query}");
                after
            }
        };
    }
    (selectors, labels)
}
