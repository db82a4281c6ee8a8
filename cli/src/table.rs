//! Renders a table with notes for a terminal, as Markdown or as HTML.
//!
//! Cell text may come from the user or from a file, so all three renderers escape it.

use std::io::{self, Write};

use console::{Alignment, Style, measure_text_width, pad_str};
use maud::{Html, html};

/// The style of a table cell or note. The lowercase variant name is its CSS class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellStyle {
    Plain,
    Dim,
    Success,
    Warning,
    Failure,
}

impl CellStyle {
    fn to_terminal_style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Dim => Style::new().dim(),
            Self::Success => Style::new().green(),
            Self::Warning => Style::new().yellow(),
            Self::Failure => Style::new().red().bold(),
        }
    }

    fn to_css_class(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Returns `text` as a single line in this style, with control characters escaped.
    pub fn style_text(self, style_text: impl AsRef<str>) -> StyledText {
        StyledText(escape_control_characters(style_text.as_ref()), self)
    }
}

/// Returns `text` with its control characters escaped.
pub fn escape_control_characters(text: &str) -> String {
    let escape = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.into(),
    };
    text.chars().map(escape).collect()
}

#[derive(Clone, Debug)]
pub struct StyledText(String, CellStyle);

impl StyledText {
    fn to_markdown(&self) -> String {
        let escape = |c: char| {
            "\\`*_[]<>|&~"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        };
        let text = String::from_iter(self.0.chars().flat_map(escape));
        if self.1 == CellStyle::Failure {
            format!("**{text}**")
        } else {
            text
        }
    }
}

pub struct Table {
    /// The columns after the first. The first column's heading is the section's heading.
    pub columns: Vec<(StyledText, Alignment)>,
    pub sections: Vec<(StyledText, Vec<Vec<StyledText>>)>,
    pub notes: Vec<StyledText>,
}

impl Table {
    fn iter_alignments(&self) -> impl Iterator<Item = Alignment> {
        [Alignment::Left]
            .into_iter()
            .chain(self.columns.iter().map(|column| column.1))
    }

    fn iter_headings<'a>(&'a self, first: &'a StyledText) -> impl Iterator<Item = &'a StyledText> {
        [first]
            .into_iter()
            .chain(self.columns.iter().map(|column| &column.0))
    }

    pub fn write_terminal(&self, out: &mut impl Write) -> io::Result<()> {
        let mut widths = vec![0; self.columns.len() + 1];
        for (heading, rows) in &self.sections {
            let cells = rows.iter().flat_map(|row| row.iter().enumerate());
            for (column, text) in self.iter_headings(heading).enumerate().chain(cells) {
                widths[column] = measure_text_width(&text.0).max(widths[column]);
            }
        }
        let line = |texts: &mut dyn Iterator<Item = &StyledText>, is_heading: bool| {
            let columns = texts.zip(&widths).zip(self.iter_alignments());
            let cells = columns.map(|((StyledText(text, cell_style), &width), alignment)| {
                let style = if is_heading {
                    Style::new().bold()
                } else {
                    cell_style.to_terminal_style()
                };
                format!(
                    "  {}",
                    pad_str(&style.apply_to(text).to_string(), width, alignment, None)
                )
            });
            String::from_iter(cells).trim_end().to_owned()
        };
        for (heading, rows) in &self.sections {
            writeln!(out, "\n{}", line(&mut self.iter_headings(heading), true))?;
            for row in rows {
                writeln!(out, "{}", line(&mut row.iter(), false))?;
            }
        }
        writeln!(out)?;
        for StyledText(note, cell_style) in &self.notes {
            writeln!(out, "  {}", cell_style.to_terminal_style().apply_to(note))?;
        }
        writeln!(out)
    }

    pub fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        let line = |texts: &mut dyn Iterator<Item = &StyledText>| {
            String::from_iter(texts.map(|text| format!(" {} |", text.to_markdown())))
        };
        let delimiter = |alignment| {
            if alignment == Alignment::Right {
                "-:|"
            } else {
                "-|"
            }
        };
        for (heading, rows) in &self.sections {
            writeln!(out, "|{}", line(&mut self.iter_headings(heading)))?;
            writeln!(
                out,
                "|{}",
                String::from_iter(self.iter_alignments().map(delimiter))
            )?;
            for row in rows {
                writeln!(out, "|{}", line(&mut row.iter()))?;
            }
            writeln!(out)?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(out, "- {}", note.to_markdown()))
    }

    pub fn to_html(&self) -> Html {
        html! {
            div.scroll {
                table {
                    @for (heading, rows) in &self.sections {
                        tbody {
                            tr {
                                @for (text, alignment) in self.iter_headings(heading).zip(self.iter_alignments()) {
                                    th.numeric[alignment == Alignment::Right] scope="col" { (text.0) }
                                }
                            }
                            @for row in rows {
                                tr {
                                    @for (StyledText(text, cell_style), alignment) in row.iter().zip(self.iter_alignments()) {
                                        td.(cell_style.to_css_class()).numeric[alignment == Alignment::Right] { (text) }
                                    }
                                }
                            }
                        }
                    }
                }
            }
            ul {
                @for StyledText(note, cell_style) in &self.notes {
                    li.(cell_style.to_css_class()) { (note) }
                }
            }
        }
    }
}
