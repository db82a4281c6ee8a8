//! The harness of the compiled tests.

mod builder;
mod config;
mod run;
mod source;

pub use builder::ProgramBuilder;
pub use config::Config;
pub use run::run_program;
pub use source::Source;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
