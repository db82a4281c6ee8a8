//! The build configurations in which each program is compiled.

use std::env;
use std::sync::LazyLock;

use hotsend_sdk::{Abi, Build, Clang, Compiler, Sdk, Toolchain};

use super::{Result, Source};

#[derive(Clone, Copy)]
pub struct Config {
    pub name: &'static str,
    toolchain: Toolchain,
    opt_level: u8,
    pie: bool,
    legacy_dispatch: bool,
    /// Compiles as `hotsend cc` does: with the optimizer, and with `CC` or the newest clang.
    optimizer: bool,
}

const CLANG_19: Toolchain = Toolchain {
    compiler: Compiler::Clang19,
    abi: Abi::Gnustep2_2,
};

const BASE: Config = Config {
    name: "clang-O0",
    toolchain: Toolchain::from_abi(Abi::Gnustep2_0),
    opt_level: 0,
    pie: true,
    legacy_dispatch: false,
    optimizer: false,
};

/// The first four cover all pairwise combinations of compiler, optimisation level and PIE.
const ALL: [Config; 9] = [
    BASE,
    Config {
        name: "clang-O2-nopie",
        opt_level: 2,
        pie: false,
        ..BASE
    },
    Config {
        name: "clang19-O0-nopie",
        toolchain: CLANG_19,
        pie: false,
        ..BASE
    },
    Config {
        name: "clang19-O2",
        toolchain: CLANG_19,
        opt_level: 2,
        ..BASE
    },
    Config {
        name: "clang19-legacy",
        toolchain: Toolchain {
            abi: Abi::Gnustep2_0,
            ..CLANG_19
        },
        opt_level: 2,
        legacy_dispatch: true,
        ..BASE
    },
    Config {
        name: "cc-O2",
        toolchain: CLANG_19,
        opt_level: 2,
        optimizer: true,
        ..BASE
    },
    Config {
        name: "gcc-O0-nopie",
        toolchain: Toolchain::from_abi(Abi::Gcc),
        pie: false,
        ..BASE
    },
    Config {
        name: "gcc-O2",
        toolchain: Toolchain::from_abi(Abi::Gcc),
        opt_level: 2,
        ..BASE
    },
    Config {
        name: "clang-as-gcc",
        toolchain: Toolchain {
            compiler: Compiler::Clang,
            abi: Abi::Gcc,
        },
        opt_level: 2,
        ..BASE
    },
];

impl Config {
    /// Returns the configuration that `HOTSEND_CONFIG` names, or all of them if it is unset.
    pub fn select_from_env() -> Result<Vec<Self>> {
        let Some(requested_name) = env::var_os("HOTSEND_CONFIG") else {
            return Ok(ALL.into());
        };
        match ALL.into_iter().find(|config| config.name == requested_name) {
            Some(config) => Ok(vec![config]),
            None => {
                let names = ALL.map(|config| config.name).join(", ");
                Err(format!("HOTSEND_CONFIG must be one of {names}").into())
            }
        }
    }

    pub fn supports_program(&self, program: &Source) -> bool {
        // The cross toolchain has no libc++.
        let lacks_library = program.uses_libcxx && hotsend_sdk::detect_emulator().is_some();
        !lacks_library
            && program.abi.map_or(self.toolchain.abi != Abi::Gcc, |abi| {
                abi == self.toolchain.abi
            })
    }

    /// Returns the path of the source of class `Root`, relative to the suite directory.
    pub fn root_class_path(&self) -> &'static str {
        if self.toolchain.abi == Abi::Gcc {
            "gcc/parts/root.m"
        } else {
            "root.m"
        }
    }

    pub fn create_build<'sdk>(&self, sdk: &'sdk Sdk) -> Build<'sdk> {
        let legacy = [
            "-Xclang",
            "-fobjc-dispatch-method=legacy",
            "-DSENDS_BY_LOOKUP",
        ];
        static SELECTED_CLANG: LazyLock<Clang> = LazyLock::new(|| Clang::select(None).unwrap());
        let mut build = sdk.new_build();
        if self.optimizer {
            build = build
                .clang(SELECTED_CLANG.clone())
                .optimizer(true)
                .arg("-DUNIQUE_SELECTORS");
        }
        build
            .toolchain(self.toolchain)
            .opt_level(self.opt_level)
            .pie(self.pie)
            .args(self.legacy_dispatch.then_some(legacy).into_iter().flatten())
    }
}
