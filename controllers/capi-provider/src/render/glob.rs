//! Trims what a pattern with `*`, `?` and `[…]` matches from one end of a text.

use std::{ops::RangeInclusive, str::Chars};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Start,
    Finish,
}

enum Token {
    Star,
    /// One character that is in a range, or if `negated` in none.
    One {
        negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
}

/// Cuts the shortest match that is not empty, or the longest. A malformed pattern matches nothing.
///
/// It never backtracks, so it takes the length of the text times that of the pattern.
pub(super) fn trim<'a>(text: &'a str, pattern: &str, end: End, longest: bool) -> &'a str {
    let Some(mut tokens) = tokens(pattern) else { return text };
    match end {
        End::Start => &text[matched_bytes(&tokens, text.chars(), longest)..],
        End::Finish => {
            tokens.reverse();
            &text[..text.len() - matched_bytes(&tokens, text.chars().rev(), longest)]
        }
    }
}

fn matched_bytes(tokens: &[Token], text: impl Iterator<Item = char>, longest: bool) -> usize {
    // `fits[n]`: the first n tokens match all that has been read.
    let stars = tokens.iter().take_while(|token| matches!(token, Token::Star)).count();
    let mut fits: Vec<_> = (0..=tokens.len()).map(|n| n <= stars).collect();
    let (mut read, mut matched) = (0, 0);
    for c in text {
        read += c.len_utf8();
        let mut fitted = std::mem::replace(&mut fits[0], false);
        for (n, token) in tokens.iter().enumerate() {
            let now = match token {
                Token::Star => fits[n] || fits[n + 1],
                Token::One { negated, ranges } => {
                    fitted && ranges.iter().any(|it| it.contains(&c)) != *negated
                }
            };
            fitted = std::mem::replace(&mut fits[n + 1], now);
        }
        if fits[tokens.len()] {
            matched = read;
            if !longest {
                break;
            }
        }
    }
    matched
}

fn tokens(pattern: &str) -> Option<Vec<Token>> {
    let mut rest = pattern.chars();
    let mut tokens = Vec::new();
    while !rest.as_str().is_empty() {
        tokens.push(if skip(&mut rest, '*') {
            Token::Star
        } else if skip(&mut rest, '?') {
            Token::One { negated: true, ranges: Vec::new() }
        } else if skip(&mut rest, '[') {
            class(&mut rest)?
        } else {
            let c = literal(&mut rest)?;
            Token::One { negated: false, ranges: vec![c..=c] }
        });
    }
    Some(tokens)
}

fn class(rest: &mut Chars<'_>) -> Option<Token> {
    let negated = skip(rest, '^');
    let mut ranges = Vec::new();
    while !skip(rest, ']') {
        let low = literal(rest)?;
        ranges.push(low..=if skip(rest, '-') { literal(rest)? } else { low });
    }
    (!ranges.is_empty()).then_some(Token::One { negated, ranges })
}

fn literal(rest: &mut Chars<'_>) -> Option<char> {
    skip(rest, '\\');
    rest.next()
}

fn skip(rest: &mut Chars<'_>, c: char) -> bool {
    rest.as_str().starts_with(c) && rest.next().is_some()
}
