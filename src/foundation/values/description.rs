//! Object descriptions, in the format of Apple's Foundation.

use super::string::{Buffer, Units};
use super::{NSArray, NSData, NSDictionary, NSSet, NSString};
use crate::foundation::recursion_limit;
use crate::{Message, Object, Result, Retained};

// SAFETY: a compiled `description` has this signature by convention.
static DESCRIPTION: Message<(), Option<Retained<NSString>>> =
    unsafe { Message::foreign("description") };

/// Returns the `-description` of `object`, which is what `%@` writes.
pub fn describe(object: &Object) -> Result<Retained<NSString>> {
    match NSString::from_immutable_object(object) {
        Some(string) => Ok(Retained::new(string)),
        None => Ok(object
            .send(&DESCRIPTION, ())?
            .unwrap_or_else(|| NSString::new("(null)"))),
    }
}

/// Returns the description of `collection`. A cyclic reference is written as `...` in brackets.
pub(super) fn describe_collection(collection: &Object) -> Result<Retained<NSString>> {
    let mut writer = DescriptionWriter::default();
    writer.write_value(collection, 0)?;
    NSString::from_units(writer.0.units())
}

#[derive(Default)]
struct DescriptionWriter(Buffer);

impl DescriptionWriter {
    fn write_indented(&mut self, indent: usize, text: &str) {
        (0..indent).for_each(|_| self.0.push_str("    "));
        self.0.push_str(text);
    }

    fn write_value(&mut self, object: &Object, level: usize) -> Result<()> {
        if let Some(array) = NSArray::of(object) {
            self.write_bracketed(object, level, ["(", ")"], |writer| {
                writer.write_list(array.items()?.iter(), level + 1)
            })
        } else if let Some(dictionary) = NSDictionary::of(object) {
            self.write_bracketed(object, level, ["{", "}"], |writer| {
                writer.write_dictionary(dictionary, level + 1)
            })
        } else if let Some(set) = NSSet::of(object) {
            self.write_bracketed(object, level, ["{(", ")}"], |writer| {
                writer.write_list(set.members()?.keys(), level + 1)
            })
        } else {
            self.write_leaf(object)
        }
    }

    fn write_bracketed(
        &mut self,
        collection: &Object,
        level: usize,
        [open, close]: [&str; 2],
        write_body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if recursion_limit::is_traversing(collection) {
            self.write_indented(0, &format!("{open}...{close}"));
            return Ok(());
        }
        self.write_indented(level, open);
        self.write_indented(0, "\n");
        recursion_limit::traverse_collection(collection, || write_body(self))?;
        self.write_indented(level, close);
        Ok(())
    }

    fn write_list<'a>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = &'a Retained>,
        level: usize,
    ) -> Result<()> {
        while let Some(item) = items.next() {
            self.write_indented(level, "");
            self.write_value(item, level)?;
            self.write_indented(0, if items.len() == 0 { "\n" } else { ",\n" });
        }
        Ok(())
    }

    fn write_dictionary(&mut self, write_dictionary: &NSDictionary, level: usize) -> Result<()> {
        let entries = write_dictionary.entries()?;
        let mut entries: Vec<_> = entries.iter().collect();
        entries.sort_by_cached_key(|(key, _)| NSString::of(key).map(NSString::to_string));
        for (key, value) in entries {
            self.write_indented(level, "");
            self.write_value(key, level)?;
            self.write_indented(0, " = ");
            self.write_value(value, level)?;
            self.write_indented(0, ";\n");
        }
        Ok(())
    }

    /// Writes a non-collection, quoted unless it is alphanumeric or data. Only strings are escaped:
    /// escaping the descriptions of nested models would double their length at each level.
    fn write_leaf(&mut self, object: &Object) -> Result<()> {
        let description = describe(object)?;
        let text = description.snapshot();
        let is_word = matches!(text.units(), Units::Ascii(word) if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let quote = if is_word || NSData::of(object).is_some() {
            ""
        } else {
            "\""
        };
        self.write_indented(0, quote);
        if NSString::of(object).is_some() && !is_word {
            let escapes = [
                ("\\", r"\\"),
                ("\"", "\\\""),
                ("\n", r"\n"),
                ("\r", r"\r"),
                ("\t", r"\t"),
            ];
            self.write_indented(
                0,
                &escapes
                    .iter()
                    .fold(description.to_string(), |text, (from, to)| {
                        text.replace(from, to)
                    }),
            );
        } else {
            self.0.push(text.units());
        }
        self.write_indented(0, quote);
        Ok(())
    }
}
