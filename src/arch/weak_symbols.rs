//! Weak references to C functions, which stable Rust can declare only in assembly.

/// Defines a struct of nullable functions, and its constant `LINKED`, in which the linker leaves
/// each undefined symbol null. Unlike `dlsym`, this takes no lock and works in a static executable.
macro_rules! define_weak_functions {
    (
        $(#[$doc:meta])* $visibility:vis struct $name:ident as $table:literal {
            $($field:ident: $type:ty = $symbol:literal,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        $visibility struct $name { $($visibility $field: Option<$type>,)* }

        impl $name {
            /// The NUL-terminated symbol of each field.
            #[allow(dead_code, reason = "only some tables are also resolved with `dlsym`")]
            const SYMBOLS: &[&str] = &[$(concat!($symbol, "\0"),)*];
        }

        std::arch::global_asm!(
            concat!(".pushsection .data.rel.ro.", $table, ", \"aw\""),
            ".balign 8",
            ".globl {table}",
            ".hidden {table}",
            "{table}:",
            $(concat!(".weak ", $symbol, "\n.quad ", $symbol),)*
            ".popsection",
            table = sym LINKED,
        );

        unsafe extern "C" {
            // The version lets two releases of the crate be linked together.
            #[link_name = concat!($table, "_", env!("CARGO_PKG_VERSION_MAJOR"), "_", env!("CARGO_PKG_VERSION_MINOR"))]
            safe static LINKED: $name;
        }
    };
}

pub(crate) use define_weak_functions;
