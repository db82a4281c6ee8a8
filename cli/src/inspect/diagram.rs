//! Renders image metadata as an SVG diagram: one row per class, with an instance on the left and
//! the metaclass on the right. Subclasses are indented below their superclass.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::{mem, ptr};

use anyhow::{Result, ensure};
use console::measure_text_width;
use hotsend_sdk::Sdk;
use maud::{Html, html};

use super::metadata::ImageMetadata;
use super::text::sanitize_name;

const MARGIN: usize = 24;
/// Vertical space for the legend and for the arrow above a root class.
const TOP_MARGIN: usize = 76;
const ROW_PITCH: usize = 58;
const BOX_HEIGHT: usize = 30;
const INDENT: usize = 28;
const COLUMN_GAP: usize = 56;
/// The width of a character at a font size of 13 pixels, rounded up.
const CHARACTER_WIDTH: usize = 8;

const ISA_COLOUR: &str = "#c2410c";
const SUPERCLASS_COLOUR: &str = "#1d4ed8";

enum Parent {
    Root,
    Class(String),
    /// The class is defined in a library that is not among the inputs.
    Unknown,
}

struct Row<'a> {
    name: &'a str,
    depth: usize,
    /// The row indices of the superclass and the root class, if known.
    parent: Option<usize>,
    root: Option<usize>,
}

pub fn render_svg(metadata: &ImageMetadata, sdk: &Sdk) -> Result<String> {
    let parents = resolve_superclasses(metadata, sdk)?;
    let rows = layout_rows(&parents);
    ensure!(rows.len() == parents.len(), "a class inherits from itself");
    let local_classes = BTreeSet::from_iter(metadata.classes.iter().map(|class| &*class.name));

    let width_of = |text: &str| CHARACTER_WIDTH * measure_text_width(&sanitize_name(text)) + 20;
    let row_width = |row: &Row| row.depth * INDENT + width_of(row.name);
    let max_row_width = rows.iter().map(row_width).max().unwrap_or(0);
    let instance_width = width_of("instance");
    let class_column_x = MARGIN + instance_width + COLUMN_GAP;
    let metaclass_column_x = class_column_x + max_row_width + COLUMN_GAP;
    let suffix_width = CHARACTER_WIDTH * " meta".len();
    let isa_connector_x = metaclass_column_x + max_row_width + suffix_width + COLUMN_GAP / 2;
    let (width, height) = (
        isa_connector_x + MARGIN,
        TOP_MARGIN + rows.len() * ROW_PITCH,
    );
    let top_of = |index| TOP_MARGIN + index * ROW_PITCH;

    let row = |index: usize, row: &Row| {
        let (top, indent, box_width) = (top_of(index), row.depth * INDENT, width_of(row.name));
        let (middle, bottom) = (top + BOX_HEIGHT / 2, top + BOX_HEIGHT);
        let (class, meta) = (class_column_x + indent, metaclass_column_x + indent);
        let meta_end = meta + box_width + suffix_width;
        let fill = if local_classes.contains(row.name) {
            "#fef9c3"
        } else {
            "#f1f5f9"
        };
        html! {
            (draw_label(MARGIN, top, instance_width, "instance", "white"))
            (draw_label(class, top, box_width, row.name, fill))
            (draw_label(meta, top, box_width + suffix_width, &format!("{} meta", row.name), fill))
            (draw_arrow(ISA_COLOUR, &[(MARGIN + instance_width, middle + 6), (class, middle + 6)]))
            (draw_arrow(ISA_COLOUR, &[(class + box_width, middle + 6), (meta, middle + 6)]))
            @if let Some(parent) = row.parent {
                @for left in [class, meta] {
                    @let trunk = left - INDENT / 2;
                    (draw_arrow(SUPERCLASS_COLOUR, &[(left, middle - 6), (trunk, middle - 6), (trunk, top_of(parent) + BOX_HEIGHT)]))
                }
            }
            @if let Some(root) = row.root {
                @let end = (metaclass_column_x + width_of(rows[root].name) + suffix_width, top_of(root) + 8);
                (draw_arrow(ISA_COLOUR, &[(meta_end, bottom - 9), (isa_connector_x, bottom - 9), (isa_connector_x, end.1), end]))
            }
            @if row.root == Some(index) {
                @let back = class + box_width - 14;
                (draw_arrow(SUPERCLASS_COLOUR, &[(meta + 14, top), (meta + 14, top - 18), (back, top - 18), (back, top)]))
            }
        }
    };
    let width = width.max(420);
    let diagram = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
            font-family="DejaVu Sans Mono, Menlo, monospace" font-size="13" {
            title { "Classes, with their isa and superclass arrows" }
            rect width=(width) height=(height) fill="white" {}
            @for (left, colour, name) in [(MARGIN, ISA_COLOUR, "isa"), (MARGIN + 100, SUPERCLASS_COLOUR, "superclass")] {
                (draw_arrow(colour, &[(left, MARGIN), (left + 36, MARGIN)]))
                text x=(left + 44) y=(MARGIN + 4) { (name) }
            }
            (draw_label(MARGIN + 250, MARGIN - BOX_HEIGHT / 2, width_of("in this file"), "in this file", "#fef9c3"))
            @for (index, class_row) in rows.iter().enumerate() { (row(index, class_row)) }
        }
    };
    Ok(diagram.into_string() + "\n")
}

fn draw_label(left: usize, top: usize, width: usize, text: &str, fill: &str) -> Html {
    html! {
        rect x=(left) y=(top) width=(width) height=(BOX_HEIGHT) rx="5" fill=(fill) stroke="#475569" {}
        text x=(left + 10) y=(top + 20) { (sanitize_name(text)) }
    }
}

/// Draws a polyline of horizontal and vertical segments, with an arrowhead at the last point.
fn draw_arrow(colour: &str, points: &[(usize, usize)]) -> Html {
    let line = Vec::from_iter(points.iter().map(|&(x, y)| (x as isize, y as isize)));
    let [(from_x, from_y), (x, y)] = *line.last_chunk().expect("a line has two ends");
    let (dx, dy) = ((x - from_x).signum(), (y - from_y).signum());
    let arrowhead_corner = |side: isize| (x - 8 * dx + side * dy, y - 8 * dy + side * dx);
    let format_points = |points: &[(isize, isize)]| {
        Vec::from_iter(points.iter().map(|(x, y)| format!("{x},{y}"))).join(" ")
    };
    html! {
        polyline points=(format_points(&line)) fill="none" stroke=(colour) stroke-width="1.5"
            stroke-dasharray=[(colour == ISA_COLOUR).then_some("5 3")] {}
        polygon points=(format_points(&[(x, y), arrowhead_corner(4), arrowhead_corner(-4)])) fill=(colour) {}
    }
}

/// Orders the classes depth-first, each below its superclass, with siblings sorted by name.
fn layout_rows(parents: &BTreeMap<String, Parent>) -> Vec<Row<'_>> {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for (name, parent) in parents.iter().rev() {
        let parent = if let Parent::Class(parent) = parent {
            Some(&**parent)
        } else {
            None
        };
        children.entry(parent).or_default().push(&**name);
    }
    let children_of = |name, row| {
        children
            .get(&name)
            .into_iter()
            .flatten()
            .map(move |&child| (child, row))
    };
    let mut stack = Vec::from_iter(children_of(None, None));
    let mut rows = Vec::<Row>::new();
    while let Some((name, parent)) = stack.pop() {
        let index = rows.len();
        let (depth, root) = match parent.map(|parent_index: usize| &rows[parent_index]) {
            Some(parent_row) => (parent_row.depth + 1, parent_row.root),
            None => (0, matches!(parents[name], Parent::Root).then_some(index)),
        };
        rows.push(Row {
            name,
            depth,
            parent,
            root,
        });
        stack.extend(children_of(Some(name), Some(index)));
    }
    rows
}

/// Returns the superclass of each class that `metadata` defines or extends, and of their
/// ancestors in Foundation.
fn resolve_superclasses(metadata: &ImageMetadata, sdk: &Sdk) -> Result<BTreeMap<String, Parent>> {
    let mut parents = BTreeMap::new();
    let mut pending_names = Vec::from_iter(
        metadata
            .categories
            .iter()
            .map(|category| category.class.clone()),
    );
    for class in &metadata.classes {
        let parent = class.superclass.clone().map_or(Parent::Root, Parent::Class);
        parents.insert(class.name.clone(), parent);
        pending_names.extend(class.superclass.clone());
    }
    let library = CString::new(sdk.foundation_library_path().as_os_str().as_bytes())?;
    // SAFETY: `library` is hotsend's Foundation, and this process has loaded no other runtime.
    let foundation = unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_NOW) };
    ensure!(!foundation.is_null(), "cannot load {library:?}");
    // SAFETY: each function passed to `call` takes one pointer and returns a pointer.
    let call = |function: &CStr, argument: *const c_void| unsafe {
        type Function = unsafe extern "C" fn(*const c_void) -> *const c_void;
        let function = libc::dlsym(foundation, function.as_ptr());
        mem::transmute::<*mut c_void, Option<Function>>(function)
            .map_or(ptr::null(), |function| function(argument))
    };
    while let Some(name) = pending_names.pop() {
        if parents.contains_key(&name) {
            continue;
        }
        let class = call(c"objc_lookUpClass", CString::new(&*name)?.as_ptr().cast());
        let superclass = call(c"class_getSuperclass", class);
        let parent = if class.is_null() {
            Parent::Unknown
        } else if superclass.is_null() {
            Parent::Root
        } else {
            // SAFETY: `class_getName` returns a C string that is valid for the class's lifetime.
            let name =
                unsafe { CStr::from_ptr(call(c"class_getName", superclass).cast::<c_char>()) };
            pending_names.push(name.to_string_lossy().into());
            Parent::Class(name.to_string_lossy().into())
        };
        parents.insert(name, parent);
    }
    Ok(parents)
}
