//! Seeded generators. For a longer search, set `FLEETWRIGHT_TEST_YAML_CASES`.

use fastrand::Rng;

pub fn cases(generate: fn(&mut Rng) -> String) -> impl Iterator<Item = String> {
    let count = std::env::var("FLEETWRIGHT_TEST_YAML_CASES").map_or(1000, |count| count.parse().unwrap());
    (0..count).map(move |seed| generate(&mut Rng::with_seed(seed)))
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn several(rng: &mut Rng, most: usize, choices: &[&str]) -> String {
    (0..rng.usize(1..=most)).map(|_| pick(rng, choices)).collect()
}

/// Numbers, and near misses.
pub fn number(rng: &mut Rng) -> String {
    let sign = pick(rng, &["", "", "", "-", "+"]);
    let prefix = pick(rng, &["", "", "", "", "0", ".", "0x", "0X", "0o", "0b", "0_"]);
    let parts = [
        "0",
        "1",
        "1",
        "7",
        "9",
        "10",
        "000",
        "123456",
        "9223372036",
        "854775808",
        "_",
        ".",
        "e",
        "E",
        "-",
        "+",
        "f",
    ];
    format!("{sign}{prefix}{}", several(rng, 5, &parts))
}

/// Mappings whose few keys collide, with anchors that are reused and redefined.
pub fn merges(rng: &mut Rng) -> String {
    fn mapping(rng: &mut Rng, depth: usize) -> String {
        let entries = (0..rng.usize(..4)).map(|_| {
            format!("{}: {}", pick(rng, &["a", "b", "c", "a", "<<", "<<", "'<<'"]), node(rng, depth))
        });
        format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
    }
    fn node(rng: &mut Rng, depth: usize) -> String {
        let anchor = pick(rng, &["", "", "", "", "&p ", "&q "]);
        match rng.usize(..if depth < 3 { 8 } else { 4 }) {
            0 => format!("{anchor}{}", rng.u8(..)),
            1..4 => pick(rng, &["*p", "*q"]).into(),
            4 => format!("{anchor}[{}, {}]", node(rng, depth + 1), node(rng, depth + 1)),
            _ => format!("{anchor}{}", mapping(rng, depth + 1)),
        }
    }
    format!("HEADp: &p {{a: 1, b: 2}}\nq: &q {{b: 3, c: 4}}\nv: {}\nw: {}\n", mapping(rng, 0), node(rng, 0))
}

/// Scalars over several lines, in every style, with uneven indentation.
pub fn text_block(rng: &mut Rng) -> String {
    let (open, close) = match pick(rng, &["|", "|", ">", ">", "\"", "'", "x"]) {
        style @ ("|" | ">") => {
            (format!("{style}{}\n", pick(rng, &["", "", "-", "+", "1", "2-", "+2", " #c"])), "")
        }
        quote => (quote.to_owned(), quote),
    };
    let words =
        ["", "a", "b c", " ", "\t", "#", "é", "\\", "\\'", "''", "x:,", "!a,", "\u{85}", "\u{2028}", "\r"];
    let lines: String = (0..rng.usize(..5))
        .map(|_| {
            let indent = pick(rng, &["", "  ", "   ", "    ", "    ", "    ", "     "]);
            format!("{indent}{}{}", several(rng, 2, &words), pick(rng, &["\n", "\n", "\r\n"]))
        })
        .collect();
    format!("HEADv:\n  k: {open}{lines}{close}{}", pick(rng, &["", "\n", "\nz: 1\n"]))
}

/// YAML's punctuation in no particular order.
pub fn syntax(rng: &mut Rng) -> String {
    let tokens = [
        "a", "b", "c", "1", "a: ", "b: ", ": ", ":", " ", " ", "\n", "\n ", "\n  ", "\n  ", "\t", "- ", "-",
        ",", ", ", "[", "]", "{", "}", "[a]", "{a: b}", "\"q\"", "'s'", "\"", "'", "\\", " #c", "#", "&r ",
        "*r", "!!str ", "!t ", "|", ">", "%", "@", "? ", "?", "!", "...", "---", "<<: ",
    ];
    let (open, close) = [("v: ", ""), ("v:\n  ", ""), ("v: [", "]"), ("v: {", "}")][rng.usize(..4)];
    format!("HEADr: &r {{k: 1}}\n{open}{}{close}\n", several(rng, 7, &tokens))
}
