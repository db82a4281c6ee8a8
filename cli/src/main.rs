//! The `hotsend` command. Each subcommand is a module with an `Args` type and a `run_*` function.

mod arc_detection;
mod bench;
mod cc;
mod compare;
mod compile;
mod demo;
mod exec;
mod input_file;
mod inspect;
mod number_format;
mod run;
mod stress;
mod table;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use console::style;

/// The exit status for an error in the command itself, the same as for a usage error.
const ERROR_EXIT_STATUS: u8 = 2;

/// An Objective-C runtime whose classes can be changed while every core is sending messages.
///
/// With no subcommand, runs the demo.
#[derive(Parser)]
#[command(name = "hotsend", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Send messages on every core while other threads swizzle, and check every result
    Demo(demo::Args),
    /// Test this runtime, or any other libobjc, for concurrency bugs
    Stress(Box<stress::Args>),
    /// Benchmark this runtime against other runtimes
    Bench(Box<bench::Args>),
    /// Compare two benchmark runs and report regressions
    Compare(compare::Args),
    /// Compile Objective-C with clang, and run it on this runtime and its Foundation
    Run(run::Args),
    /// Compile and link as clang does, for this runtime and with its optimizer
    Cc(cc::Args),
    /// The same as `cc`, in place of clang++
    #[command(name = "c++")]
    Cxx(cc::Args),
    /// Show the classes, categories and protocols of a source file or a library
    Inspect(inspect::Args),
    /// Run a program that was built for libobjc2 or for GCC's libobjc on this runtime
    Exec(exec::Args),
    #[command(name = stress::WORKER_SUBCOMMAND, hide = true)]
    StressWorker { job: String },
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        None => demo::run_demo(&demo::Args::default()),
        Some(Command::Demo(args)) => demo::run_demo(&args),
        Some(Command::Stress(args)) => stress::run_stress(&args),
        Some(Command::Bench(args)) => bench::run_bench(&args),
        Some(Command::Compare(args)) => compare::run_compare(&args),
        Some(Command::Run(args)) => run::run_program(&args),
        Some(Command::Cc(args)) => cc::run_cc(&args, false),
        Some(Command::Cxx(args)) => cc::run_cc(&args, true),
        Some(Command::Inspect(args)) => inspect::run_inspect(&args),
        Some(Command::Exec(args)) => exec::run_exec(&args),
        Some(Command::StressWorker { job }) => stress::run_worker(&job),
    };
    result.unwrap_or_else(|error| {
        let kind = error.downcast_ref().map(io::Error::kind);
        if kind != Some(ErrorKind::BrokenPipe) {
            print_error(&error);
        }
        ExitCode::from(ERROR_EXIT_STATUS)
    })
}

fn print_error(error: &anyhow::Error) {
    eprintln!("{} {error:#}", style("error:").for_stderr().red().bold());
}
