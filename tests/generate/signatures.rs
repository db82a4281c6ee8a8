//! Methods with random signatures, each sent through every dispatch path in signatures.h.

use super::types::{TypeGenerator, TypeUsage};

const CASE_COUNT: usize = 40;

/// Return types that each use a different return convention.
const RETURN_TYPES: [&str; 6] = [
    "float",
    "long double",
    "__int128",
    "_Complex double",
    "_Complex long double",
    "long",
];

/// Types that the default argument promotions do not change.
const VARIADIC_TYPES: [&str; 6] = [
    "int",
    "long",
    "double",
    "double",
    "long double",
    "_Complex double",
];

struct Method {
    result: String,
    fixed: Vec<String>,
    variadic: Vec<String>,
}

impl Method {
    fn generate_from_seed(types: &mut TypeGenerator, number: usize) -> Self {
        let result = match RETURN_TYPES.get(number) {
            Some(base) => types.define_scalar(base),
            None if number.is_multiple_of(3) => types.generate_record("struct", 2).0,
            None => types.generate_value_type(2),
        };
        // Some methods have more vectors, or more integers, than there are registers for them.
        let fixed = match number % 5 {
            0 => (0..10).map(|_| types.generate_vector()).collect(),
            1 => (0..7).map(|_| types.define_scalar("long")).collect(),
            2 => (0..types.rng.usize(..6))
                .map(|_| types.generate_scalar())
                .collect(),
            _ => (0..types.rng.usize(1..12))
                .map(|_| types.generate_value_type(2))
                .collect(),
        };
        let mut method = Self {
            result,
            fixed,
            variadic: Vec::new(),
        };
        // Clang's `va_arg` can read the wrong offset after a wide vector, so these have none.
        if matches!(number % 10, 1 | 2 | 7) {
            // `va_start` needs a last argument that is not promoted either.
            method.fixed.push(types.define_scalar("int"));
            for _ in 0..types.rng.usize(1..14) {
                let base = types.choose_random(&VARIADIC_TYPES);
                method.variadic.push(types.define_scalar(base));
            }
        }
        method
    }

    /// Concatenates the output of `format_argument` for the index and type of every argument.
    fn format_arguments(&self, format_argument: impl Fn(usize, &str) -> String) -> String {
        let all = self.fixed.iter().chain(&self.variadic);
        all.enumerate()
            .map(|(index, ty)| format_argument(index, ty))
            .collect()
    }

    /// Returns the source of the method `case{n}` and of the code that sends it.
    fn format_source(&self, n: usize) -> String {
        let (result, fixed) = (&self.result, self.fixed.len());
        let globals = self.format_arguments(|i, ty| format!("static {ty} argument{n}_{i};\n"));
        let parameters = self.format_arguments(|i, ty| match i.checked_sub(fixed) {
            None => format!(" :({ty})a{i}"),
            Some(0) => ", ...".into(),
            Some(_) => String::new(),
        });
        let declaration = format!("- ({result})case{n}{parameters}");
        let receive = self.format_arguments(|i, ty| {
            let fetch = match i.checked_sub(fixed) {
                None => String::new(),
                Some(0) => format!(
                    "va_list rest; va_start(rest, a{}); READ_VARIADIC({ty}, a{i}); ",
                    i - 1
                ),
                Some(_) => format!("READ_VARIADIC({ty}, a{i}); "),
            };
            format!("  {fetch}EXPECT({ty}, a{i}, argument{n}_{i});\n")
        });
        let fill = self.format_arguments(|i, ty| format!("fill_{ty}(&argument{n}_{i}); "));
        let values = self.format_arguments(|i, _| {
            format!("{}argument{n}_{i}", if i < fixed { " :" } else { ", " })
        });
        let send = |receiver, expected: &str| {
            format!(
                "{{\n  fill_case{n}(); {result} actual = [{receiver} case{n}{values}];\n  \
                 EXPECT({result}, actual, {expected});\n}}"
            )
        };
        let direct = send("receiver", &format!("*(receiver ? &result{n} : &zero{n})"));
        let to_super = send("super", &format!("result{n}"));
        format!(
            "{globals}static {result} result{n}, zero{n};
static void fill_case{n}(void) {{ {fill}fill_{result}(&result{n}); }}
@interface Forwarder (Case{n}) {declaration}; @end
@implementation Target (Case{n})
{declaration} {{
{receive}  record_call(self, _cmd);
  return result{n};
}}
@end
static void send{n}(Target *receiver) {direct}
@implementation TargetSubclass (Case{n}) - (void)super{n} {to_super} @end
@implementation ForwarderSubclass (Case{n}) - (void)super{n} {to_super} @end
"
        )
    }
}

/// Returns the sizes in bytes of the vector registers that programs can use on this CPU.
pub fn detect_vector_sizes() -> Vec<usize> {
    #[cfg(target_arch = "x86_64")]
    let (avx, avx512) = (
        is_x86_feature_detected!("avx"),
        // Valgrind's CPU has no AVX-512.
        is_x86_feature_detected!("avx512f") && std::env::var_os("HOTSEND_VALGRIND").is_none(),
    );
    #[cfg(not(target_arch = "x86_64"))]
    let (avx, avx512) = (false, false);
    [Some(16), avx.then_some(32), avx512.then_some(64)]
        .into_iter()
        .flatten()
        .collect()
}

/// Returns a program whose vectors have up to `widest_vector` bytes.
pub fn generate_program(seed: u64, widest_vector: usize) -> String {
    let directive = match widest_vector {
        32 => "// test: flags -mavx\n",
        64 => "// test: flags -mavx512f\n",
        _ => "",
    };
    let mut types = TypeGenerator::new(seed, TypeUsage::Passed { widest_vector });
    let (mut methods, mut runs) = (String::new(), String::new());
    for n in 0..CASE_COUNT {
        let method = Method::generate_from_seed(&mut types, n);
        methods += &method.format_source(n);
        let colons = ":".repeat(method.fixed.len());
        runs += &format!(
            "check_all_dispatch_paths(@selector(case{n}{colons}), send{n}, @selector(super{n}));\n"
        );
    }
    format!(
        "{directive}#include \"generated/signatures.h\"\n{}{methods}int main(void) {{\n{runs}}}\n",
        types.source
    )
}
