//! One set of Objective-C workloads, measured on any runtime.
//!
//! The workloads are in `workloads/`. They are compiled once per ABI into a [`Program`], which runs
//! as a [`Worker`] process on a [`Runtime`]. [`suite`] defines the benchmarks, a
//! [`BenchmarkRunner`] measures them, [`Results`] stores the measurements, and [`analysis`]
//! evaluates them. [`WholePrograms`] builds and times the complete programs in `programs/`.

#![forbid(unsafe_code)]

pub mod analysis;
mod machine;
mod parameters;
mod program;
pub mod results;
mod runner;
mod runtime;
mod startup;
pub mod stats;
pub mod suite;
mod whole_program;
mod worker;

pub use machine::{Machine, count_available_cores};
pub use parameters::WorkloadParameters;
pub use program::{Program, ProgramBuilder};
pub use results::Results;
pub use runner::{BenchmarkRunner, SamplingConfig};
pub use runtime::Runtime;
pub use whole_program::{Compilers, WholePrograms};
pub use worker::{DeclaredWorkload, Sample, Worker};
