//! Renders image metadata as text that resembles an Objective-C header.

use console::measure_text_width;

use super::metadata::{ImageMetadata, Members};

/// A member's kind, name and encoding.
type Row = [String; 3];

pub fn render_text(metadata: &ImageMetadata) -> String {
    let mut blocks = Vec::new();
    for class in &metadata.classes {
        let parent = class
            .superclass
            .as_ref()
            .map(|superclass| format!(" : {superclass}"));
        let title = format!("@interface {}{}", class.name, parent.unwrap_or_default());
        let ivars = class.ivars.iter().map(|ivar| {
            let ownership = ivar.ownership.map(|ownership| format!(" {ownership}"));
            let detail = format!("{}{}", ivar.encoding, ownership.unwrap_or_default());
            ["ivar".into(), ivar.name.clone(), detail]
        });
        let rows = ivars.chain(build_member_rows(&class.members, ""));
        blocks.push(format_declaration(&title, &class.members, rows));
    }
    for category in &metadata.categories {
        let title = format!("@interface {} ({})", category.class, category.name);
        blocks.push(format_declaration(
            &title,
            &category.members,
            build_member_rows(&category.members, ""),
        ));
    }
    for protocol in &metadata.protocols {
        let title = format!("@protocol {}", protocol.name);
        let rows = build_member_rows(&protocol.required, "")
            .chain(build_member_rows(&protocol.optional, "optional "));
        blocks.push(format_declaration(&title, &protocol.required, rows));
    }
    if blocks.is_empty() {
        return "There are no classes, categories or protocols.\n".into();
    }
    blocks.join("\n")
}

fn build_member_rows<'a>(members: &'a Members, prefix: &'a str) -> impl Iterator<Item = Row> + 'a {
    let lists = [
        ("property", "+", &members.class_properties),
        ("property", "", &members.properties),
        ("method", "+", &members.class_methods),
        ("method", "-", &members.methods),
    ];
    lists.into_iter().flat_map(move |(kind, sign, list)| {
        list.iter().map(move |member| {
            let name = format!("{sign}{}", member.name);
            [format!("{prefix}{kind}"), name, member.encoding.clone()]
        })
    })
}

fn format_declaration(title: &str, members: &Members, rows: impl Iterator<Item = Row>) -> String {
    let mut text = match members.protocols.join(", ").as_str() {
        "" => sanitize_name(title),
        adopted => sanitize_name(&format!("{title} <{adopted}>")),
    };
    let rows = Vec::from_iter(rows.map(|row| row.map(|cell| sanitize_name(&cell))));
    let max_width = |column: usize| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
    };
    let widths = [0, 1].map(|column| max_width(column).unwrap_or(0));
    for row in &rows {
        let [kind, name] = [0, 1].map(|column| {
            console::pad_str(&row[column], widths[column], console::Alignment::Left, None)
        });
        text += &format!("\n  {kind}  {name}  {}", row[2]);
    }
    text + "\n"
}

/// Replaces control characters and characters that XML forbids in `name` with U+FFFD.
pub fn sanitize_name(name: &str) -> String {
    let is_special =
        |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    name.replace(is_special, "\u{fffd}")
}
