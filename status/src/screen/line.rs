//! A line of styled text. All text passes through here, and loses whatever a terminal would obey.

use unicode_width::UnicodeWidthChar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Style {
    Plain,
    Bold,
    Dim,
    Red,
    Green,
    Yellow,
    Blue,
    Magenta,
}

impl Style {
    fn code(self) -> Option<u8> {
        match self {
            Self::Plain => None,
            Self::Bold => Some(1),
            Self::Dim => Some(2),
            Self::Red => Some(31),
            Self::Green => Some(32),
            Self::Yellow => Some(33),
            Self::Magenta => Some(35),
            Self::Blue => Some(36),
        }
    }
}

/// Control characters, and those that break a line, or change the direction or width of their neighbours.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fe0f}')
}

fn columns(character: char) -> usize {
    character.width().unwrap_or(0)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line(Vec<(Style, String)>);

impl Line {
    pub(super) fn of(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().and(style, text)
    }

    pub(super) fn and(mut self, style: Style, text: impl AsRef<str>) -> Self {
        let text: String =
            text.as_ref().chars().map(|it| if is_unprintable(it) { ' ' } else { it }).collect();
        if !text.is_empty() {
            self.0.push((style, text));
        }
        self
    }

    pub(super) fn gap(self, width: usize) -> Self {
        self.and(Style::Plain, " ".repeat(width))
    }

    pub(super) fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// With dots between those that are not empty.
    pub(super) fn list(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().filter(|part| !part.0.is_empty());
        parts.reduce(|line, part| line.and(Style::Dim, " · ").then(part)).unwrap_or_default()
    }

    pub(crate) fn width(&self) -> usize {
        self.0.iter().flat_map(|(_, text)| text.chars()).map(columns).sum()
    }

    /// Cut to `width` columns, of which the last then says so.
    pub(super) fn fit(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let (mut fitted, mut used) = (Self::default(), 1);
        for (style, text) in self.0 {
            let fits = |character: &char| {
                used += columns(*character);
                used <= width
            };
            fitted = fitted.and(style, text.chars().take_while(fits).collect::<String>());
        }
        if width == 0 { fitted } else { fitted.and(Style::Dim, "…") }
    }

    pub(crate) fn paint(&self, has_colour: bool) -> String {
        let paint = |(style, text): &(Style, String)| match style.code().filter(|_| has_colour) {
            Some(code) => format!("\x1b[{code}m{text}\x1b[0m"),
            None => text.clone(),
        };
        self.0.iter().map(paint).collect::<String>().trim_end().to_owned()
    }
}

/// Breaks between words, and inside only those that are longer than a line. The last of `most` lines
/// has all the rest.
pub(super) fn wrap(text: &str, width: usize, most: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in text.split(|it: char| it == ' ' || is_unprintable(it)).filter(|word| !word.is_empty()) {
        let mut needs = word.chars().map(columns).sum::<usize>() + 1;
        for character in std::iter::once(' ').chain(word.chars()) {
            if used > 0 && used + needs.max(columns(character)) > width && lines.len() + 1 < most {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
            needs = 0;
            if character != ' ' || !line.is_empty() {
                line.push(character);
                used += columns(character);
            }
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

/// Aligns the cells of the rows, and leaves out a column that is empty in all.
pub(super) fn table(rows: Vec<Vec<Line>>) -> Vec<Line> {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| rows.iter().filter_map(|row: &Vec<Line>| row.get(column)).map(Line::width).max();
    let widths: Vec<usize> = (0..count).map(|column: usize| widest(column).unwrap_or(0)).collect();
    let align = |mut row: Vec<Line>| {
        while row.last().is_some_and(|cell| cell.0.is_empty()) {
            row.pop();
        }
        let (mut line, mut owed) = (Line::default(), 2);
        for (cell, width) in row.into_iter().zip(&widths).filter(|(_, width)| **width > 0) {
            let padding = width - cell.width() + 2;
            line = line.gap(std::mem::replace(&mut owed, padding)).then(cell);
        }
        line
    };
    rows.into_iter().map(align).collect()
}
