//! Checks the IR that the optimizer generates. `tests/objc/optimizer/` runs such code.

use std::assert_matches;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use hotsend_cc::{Error, Llvm, OptLevel, Options, Unsupported};

const X86_64: &str = "x86_64-linux-gnu";
const AARCH64: &str = "aarch64-linux-gnu";
const PROGRAM: &str = include_str!("program.m");

struct Compiler {
    clang: &'static str,
    llvm: Llvm,
}

/// The oldest supported clang, and the newest one if it is installed.
static COMPILERS: LazyLock<Vec<Compiler>> = LazyLock::new(|| {
    let installed = ["clang-19", "clang-22"]
        .into_iter()
        .filter(|&clang| clang == "clang-19" || is_installed(clang));
    installed
        .map(|clang| Compiler {
            clang,
            llvm: Llvm::load(clang).unwrap(),
        })
        .collect()
});

fn is_installed(clang: &str) -> bool {
    Command::new(clang).arg("--version").output().is_ok()
}

impl Compiler {
    fn run(&self, arguments: &str, input: &[u8]) -> Vec<u8> {
        let mut child = Command::new(self.clang)
            .args(arguments.split_whitespace())
            .args(["-Xclang", "-disable-llvm-passes", "-o", "-", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{} {arguments} failed", self.clang);
        output.stdout
    }

    fn emit_bitcode(&self, source: &str, flags: &str) -> Vec<u8> {
        let language = "-fobjc-runtime=gnustep-2.2 -fobjc-arc -fexceptions -x objective-c";
        self.run(
            &format!("{language} -c -emit-llvm -w {flags}"),
            source.as_bytes(),
        )
    }

    fn optimize(
        &self,
        sources: &[&str],
        target: &str,
        opt_level: OptLevel,
        flags: &str,
    ) -> Vec<u8> {
        let flags = format!("--target={target} -{opt_level:?} {flags}");
        let inputs = Vec::from_iter(
            sources
                .iter()
                .map(|source| self.emit_bitcode(source, &flags)),
        );
        self.llvm
            .optimize(
                &inputs,
                Options {
                    opt_level,
                    verify: true,
                },
            )
            .unwrap()
    }

    fn optimize_to_text(&self, sources: &[&str], target: &str, opt_level: OptLevel) -> String {
        let bitcode = self.optimize(sources, target, opt_level, "");
        String::from_utf8(self.run(
            &format!("--target={target} -w -S -emit-llvm -x ir"),
            &bitcode,
        ))
        .unwrap()
    }
}

/// Returns the definition of the function `name` in `module`.
fn find_definition<'a>(module: &'a str, name: &str) -> &'a str {
    let is_named = |text: &&str| text.lines().next().unwrap().contains(&format!("@{name}("));
    let text = module.split("\ndefine ").skip(1).find(is_named).unwrap();
    text.split_once("\n}\n").unwrap().0
}

#[test]
fn output_with_debug_info_is_valid_at_every_level() {
    use OptLevel::*;
    for compiler in &*COMPILERS {
        for (target, opt_level) in [O0, O1, O2, O3, Os, Oz]
            .into_iter()
            .flat_map(|level| [(X86_64, level), (AARCH64, level)])
        {
            let bitcode =
                compiler.optimize(&[PROGRAM], target, opt_level, "-g -fobjc-arc-exceptions");
            let assembly = compiler.run(
                &format!("--target={target} -{opt_level:?} -w -S -x ir"),
                &bitcode,
            );
            let assembly = String::from_utf8_lossy(&assembly);
            assert!(
                assembly.contains(".debug_info")
                    && assembly.contains("hotsend_runtime_matching_cc_abi_version")
            );
        }
    }
}

#[test]
fn accessors_are_inlined_behind_atomic_guard_loads() {
    for compiler in &*COMPILERS {
        for (target, ordering) in [(X86_64, "monotonic"), (AARCH64, "acquire")] {
            let module = compiler.optimize_to_text(&[PROGRAM], target, OptLevel::O2);
            let function = find_definition(&module, "sum_values");
            assert!(
                !function.contains("@objc_msgSend") && !function.contains("@_i_Node"),
                "{function}"
            );
            assert!(
                function.contains("@__objc_ivar_offset_Node._value"),
                "{function}"
            );
            let guard_loads = Vec::from_iter(
                function
                    .lines()
                    .filter(|line| line.contains("load atomic i64")),
            );
            assert!(
                guard_loads
                    .iter()
                    .filter(|line| line.contains(ordering))
                    .count()
                    >= 2,
                "{function}"
            );
        }
    }
}

#[test]
fn borrowed_object_is_retained_only_on_slow_paths() {
    for compiler in &*COMPILERS {
        let module = compiler.optimize_to_text(&[PROGRAM], X86_64, OptLevel::O2);
        let function = find_definition(&module, "get_next_value");
        let blocks = || function.split("\n\n");
        let ivar_loads =
            Vec::from_iter(blocks().filter(|block| block.contains("@__objc_ivar_offset")));
        assert!(ivar_loads.len() >= 2, "{function}");
        assert!(!blocks().next().unwrap().contains("call "), "{function}");
        assert!(
            ivar_loads.iter().all(|block| !block.contains("call ")),
            "{function}"
        );
        assert!(
            function.contains("@hotsend.retain(") && function.contains("@hotsend.release("),
            "{function}"
        );
    }
}

#[test]
fn send_to_another_module_probes_the_cache_unless_linked() {
    let other =
        "@interface Root @end @implementation Root - (long)externalValue { return 1234; } @end";
    for compiler in &*COMPILERS {
        let module = compiler.optimize_to_text(&[PROGRAM], X86_64, OptLevel::O2);
        let function = find_definition(&module, "sum_external_values");
        assert!(
            function.contains("load atomic i16") && !function.contains("call i64 @objc_msgSend"),
            "{function}"
        );

        let module = compiler.optimize_to_text(&[PROGRAM, other], X86_64, OptLevel::O2);
        assert!(find_definition(&module, "sum_external_values").contains("1234"));
    }
}

#[test]
fn selector_values_are_canonical_without_optimization() {
    for compiler in &*COMPILERS {
        let module = compiler.optimize_to_text(&[PROGRAM], X86_64, OptLevel::O0);
        let function = find_definition(&module, "choose_selector");
        assert_eq!(
            function.matches("@hotsend.load_selector(").count(),
            3,
            "{function}"
        );
        assert!(!function.contains("@.objc_selector_"), "{function}");
        assert!(find_definition(&module, "get_next_value").contains("@\".objc_selector_next_"));
    }
}

#[test]
fn other_languages_import_no_runtime_symbol() {
    let compiler = &COMPILERS[0];
    let bitcode = compiler.run(
        "-O2 -c -emit-llvm -x c",
        b"int get_one(void) { int one = 1; return one; }",
    );
    assert!(!compiler.llvm.is_objective_c(&bitcode).unwrap());
    assert!(
        compiler
            .llvm
            .is_objective_c(&compiler.emit_bitcode(PROGRAM, ""))
            .unwrap()
    );
    let optimized = compiler
        .llvm
        .optimize(&[bitcode], Options::default())
        .unwrap();
    let module = String::from_utf8(compiler.run("-S -emit-llvm -x ir", &optimized)).unwrap();
    assert!(
        module.contains("ret i32 1") && !module.contains("hotsend_"),
        "{module}"
    );
}

#[test]
fn invalid_inputs_return_errors() {
    let compiler = &COMPILERS[0];
    let optimize = |inputs: &[&[u8]]| compiler.llvm.optimize(inputs, Options::default());
    let bitcode = compiler.emit_bitcode(PROGRAM, "");
    assert_matches!(optimize(&[]), Err(Error::NoInput));
    assert_matches!(optimize(&[&bitcode, b"not bitcode"]), Err(Error::InvalidBitcode(1, message)) if !message.is_empty());
    assert_matches!(optimize(&[&bitcode, &bitcode]), Err(Error::Link(1, message)) if message.contains("multiply defined"));
}

#[test]
fn unusable_compilers_return_errors() {
    assert_matches!(
        Llvm::load("hotsend-missing-clang").err(),
        Some(Unsupported::Unreadable { .. })
    );
    assert_matches!(
        Llvm::load("sh").err(),
        Some(Unsupported::NoSharedLibrary(_))
    );
    if is_installed("clang-14") {
        assert_matches!(Llvm::load("clang-14").err(), Some(Unsupported::TooOld(_)));
    }
}
