//! A generated program with many compiled classes, which sends one message and exits.

const UNIT_COUNT: usize = 20;
const CLASSES_PER_UNIT: usize = 500;
const DEPTH: usize = 5;

const MAIN: &str = r#"#include "bench.h"
long depth_of_last_class(void);
int main(void) { return depth_of_last_class() != DEPTH; }
"#;

/// Generates the name and contents of each source file.
pub(crate) fn generate_sources() -> Vec<(String, String)> {
    let mut units: Vec<String> = (0..UNIT_COUNT).map(generate_unit).collect();
    let last_class_index = UNIT_COUNT * CLASSES_PER_UNIT - 1;
    units[UNIT_COUNT - 1] += &format!(
        "long depth_of_last_class(void) {{ return [[Compiled{last_class_index} new] depth]; }}\n"
    );
    units.push(MAIN.replace("DEPTH", &DEPTH.to_string()));
    let indexed_units = units.into_iter().enumerate();
    indexed_units
        .map(|(index, source)| (format!("unit{index}.m"), source))
        .collect()
}

fn generate_unit(index: usize) -> String {
    let classes = index * CLASSES_PER_UNIT..(index + 1) * CLASSES_PER_UNIT;
    let mut source = String::from("#include \"bench.h\"\n");
    source.extend(classes.map(generate_class));
    source
}

/// Generates a class with an ivar, an overriding method and a unique selector.
fn generate_class(index: usize) -> String {
    let (superclass, inherited) = match index % DEPTH {
        0 => ("BenchObject".into(), "0"),
        _ => (format!("Compiled{}", index - 1), "[super depth]"),
    };
    format!(
        "@interface Compiled{index} : {superclass} {{ long field{index}; }}
- (long)depth;
@end
@implementation Compiled{index}
- (long)depth {{ return {inherited} + 1; }}
- (long)field{index} {{ return field{index}; }}
@end
"
    )
}
