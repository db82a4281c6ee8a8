//! The compilers, ABIs and languages that a build can use.

use std::fmt;
use std::path::Path;
use std::process::Command;

use crate::emulator::detect_cross_target;

/// A compiler and the ABI that it compiles for. The default is `clang` with gnustep-2.0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toolchain {
    /// The compiler driver.
    pub compiler: Compiler,
    /// The ABI of the generated code.
    pub abi: Abi,
}

impl Toolchain {
    /// Returns the toolchain that uses the system's default compiler for `abi`.
    pub const fn from_abi(abi: Abi) -> Self {
        let compiler = match abi {
            Abi::Gnustep2_0 | Abi::Gnustep2_2 => Compiler::Clang,
            Abi::Gcc => Compiler::Gcc,
        };
        Self { compiler, abi }
    }
}

/// A compiler driver on the `PATH`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compiler {
    /// The system's `clang`.
    #[default]
    Clang,
    /// `clang-19`, which emits the fast paths and direct methods of gnustep-2.2.
    Clang19,
    /// The system's `gcc`, which has only [`Abi::Gcc`], and neither blocks nor ARC.
    Gcc,
}

impl Compiler {
    /// All supported clang versions.
    pub const ALL: [Self; 2] = [Self::Clang, Self::Clang19];

    /// Returns the name of the executable.
    pub fn name(self) -> &'static str {
        match self {
            Self::Clang => "clang",
            Self::Clang19 => "clang-19",
            Self::Gcc => "gcc",
        }
    }

    /// Returns a command that compiles for this process's architecture.
    pub fn create_command(self) -> Command {
        match detect_cross_target() {
            Some(target) if self == Self::Gcc => Command::new(format!("{target}-{self}")),
            target => {
                let mut command = Command::new(self.name());
                command.args(target.map(|target| format!("--target={target}")));
                command
            }
        }
    }

    /// Returns the Debian package that provides this compiler with Objective-C support.
    pub fn package_name(self) -> &'static str {
        if self == Self::Gcc {
            "gobjc"
        } else {
            self.name()
        }
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The binary interface between compiled Objective-C and the runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Abi {
    /// gnustep-2.0.
    #[default]
    Gnustep2_0,
    /// gnustep-2.2. A clang older than 18 emits 2.0 for it.
    Gnustep2_2,
    /// GCC's ABI. A program is built against GCC's headers and library, and then runs on hotsend.
    Gcc,
}

impl Abi {
    /// Every version of gnustep-2.
    pub const ALL: [Self; 2] = [Self::Gnustep2_0, Self::Gnustep2_2];

    /// Returns the value for `-fobjc-runtime=`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gnustep2_0 => "gnustep-2.0",
            Self::Gnustep2_2 => "gnustep-2.2",
            Self::Gcc => "gcc",
        }
    }

    /// Returns the name of the function that a compiled image calls to register itself.
    pub fn loader_symbol(self) -> &'static str {
        match self {
            Self::Gnustep2_0 | Self::Gnustep2_2 => "__objc_load",
            Self::Gcc => "__objc_exec_class",
        }
    }

    /// Returns the soname of the runtime that programs of this ABI link against.
    pub const fn soname(self) -> &'static str {
        match self {
            Self::Gnustep2_0 | Self::Gnustep2_2 => "libobjc.so.4.6",
            Self::Gcc => "libobjc.so.4",
        }
    }
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The language of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// C.
    C,
    /// Objective-C.
    ObjC,
    /// C++.
    Cxx,
    /// Objective-C++.
    ObjCxx,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 4] = [Self::C, Self::ObjC, Self::Cxx, Self::ObjCxx];

    /// Returns the language for the extension of `path`, or `None` if it is not recognized.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "m" => Some(Self::ObjC),
            "cc" | "cpp" | "cxx" | "C" => Some(Self::Cxx),
            "mm" | "M" => Some(Self::ObjCxx),
            _ => None,
        }
    }

    /// Returns the value for `-x`.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::ObjC => "objective-c",
            Self::Cxx => "c++",
            Self::ObjCxx => "objective-c++",
        }
    }

    /// Returns `true` if a program in this language must be linked against the C++ library.
    pub fn needs_cxx_library(self) -> bool {
        matches!(self, Self::Cxx | Self::ObjCxx)
    }
}
