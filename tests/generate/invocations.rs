//! Methods with random signatures, each called through an `NSInvocation`.

use super::types::{TypeGenerator, TypeUsage};

const CASE_COUNT: usize = 60;

/// Excludes a bare `__int128`: compilers disagree on how to pass it when registers run out.
fn generate_argument_type(types: &mut TypeGenerator) -> String {
    loop {
        let ty = types.generate_value_type(2);
        if !types.source.contains(&format!("__int128 {ty};")) {
            return ty;
        }
    }
}

fn generate_case(types: &mut TypeGenerator, n: usize) -> String {
    let result = match n % 3 {
        0 => types.generate_record("struct", 1).0,
        _ => types.generate_value_type(2),
    };
    // These leading scalars push the other arguments to the limit of the argument registers.
    let (words, floats) = (n % 5, n % 9);
    let bases = ["long"]
        .repeat(words)
        .into_iter()
        .chain(["double"].repeat(floats));
    let mut arguments: Vec<_> = bases.map(|base| types.define_scalar(base)).collect();
    arguments.push(types.generate_record("struct", 1).0);
    arguments.extend((0..n % 4).map(|_| generate_argument_type(types)));
    let format_arguments = |format_argument: &dyn Fn(usize, &str) -> String| -> String {
        arguments
            .iter()
            .enumerate()
            .map(|(i, ty)| format_argument(i, ty))
            .collect()
    };
    let globals = format_arguments(&|i, ty| format!("static {ty} argument{n}_{i};\n"));
    let parameters = format_arguments(&|i, ty| format!(" :({ty})a{i}"));
    let checks = format_arguments(&|i, ty| format!("  EXPECT({ty}, a{i}, argument{n}_{i});\n"));
    let fill = format_arguments(&|i, ty| format!("fill_{ty}(&argument{n}_{i}); "));
    let values = format_arguments(&|i, _| format!(" :argument{n}_{i}"));
    format!(
        "{globals}static {result} result{n};
@implementation Target (Case{n})
- ({result})case{n}{parameters} {{
{checks}  call_count++;
  return result{n};
}}
@end
static void send{n}(Target *receiver) {{
  {fill}fill_{result}(&result{n});
  {result} actual = [receiver case{n}{values}];
  EXPECT({result}, actual, result{n});
}}
"
    )
}

pub fn generate_program(seed: u64) -> String {
    let mut types = TypeGenerator::new(seed, TypeUsage::Invoked);
    let cases: String = (0..CASE_COUNT)
        .map(|n| generate_case(&mut types, n))
        .collect();
    let runs: String = (0..CASE_COUNT)
        .map(|n| format!("check_forwarded_send(send{n});\n"))
        .collect();
    format!(
        "// test: foundation\n#include \"generated/invocations.h\"\n{}{cases}int main(void) {{\n{runs}}}\n",
        types.source
    )
}
