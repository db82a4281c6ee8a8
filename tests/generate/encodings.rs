//! Checks that layouts computed from `@encode` strings match the compiler's.

use super::types::{TypeGenerator, TypeUsage};

const ROUNDS: usize = 200;

/// Returns a program that checks the size, alignment and field offsets of random types.
pub fn generate_program(seed: u64) -> String {
    let mut types = TypeGenerator::new(seed, TypeUsage::Encoded);
    let mut checks = String::new();
    for _ in 0..ROUNDS {
        let keyword = types.choose_random(&["struct", "struct", "union"]);
        let (any_type, (record, fields)) = (
            types.generate_object_type(3),
            types.generate_record(keyword, 3),
        );
        checks +=
            &format!("CHECK_TYPE({any_type});\nCHECK_TYPE({record});\nBEGIN_LAYOUT({record});\n");
        for field in fields {
            checks += &match field.width {
                Some(_) => "CHECK(objc_layout_structure_next_member(&layout));\n".into(),
                None => format!("CHECK_FIELD({record}, {});\n", field.name),
            };
        }
        checks += "CHECK(!objc_layout_structure_next_member(&layout));\n";
    }
    format!(
        "#include \"generated/encodings.h\"\n{}int main(void) {{\n{checks}}}\n",
        types.source
    )
}
