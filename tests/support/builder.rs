//! Building a program, and the parts that its directives name, in one configuration.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hotsend_sdk::{Build, Language, Sdk};

use super::{Config, Result, Source};

const FLAGS: [&str; 5] = [
    // Valgrind 3.19 cannot read clang's DWARF 5.
    "-gdwarf-4",
    "-D_GNU_SOURCE",
    "-Werror",
    "-Wno-deprecated-declarations",
    // Only the runtime knows which methods a class will have.
    "-Wno-objc-method-access",
];

pub struct ProgramBuilder {
    pub config: Config,
    sdk: Arc<Sdk>,
    suite_directory: PathBuf,
    /// The object code of `root.m`, which is compiled once.
    root_class_object: OnceLock<Vec<u8>>,
}

impl ProgramBuilder {
    pub fn new(sdk: Arc<Sdk>, config: Config, suite_directory: &Path) -> Self {
        Self {
            config,
            sdk,
            suite_directory: suite_directory.into(),
            root_class_object: OnceLock::new(),
        }
    }

    /// Builds `program` and its parts in `dir`.
    pub fn build_executable(&self, program: &Source, dir: &Path) -> Result<PathBuf> {
        // Plug-ins use the program's classes and functions.
        let mut build = self
            .prepare_image_build(program, dir, false)?
            .arg("-rdynamic");
        if Language::from_path(&program.path).is_some_and(|language| language != Language::C) {
            build = build.source(self.write_root_class_object(dir)?);
        }
        let output = dir.join(&program.name);
        build.link_executable(&output)?;
        Ok(output)
    }

    fn build_library(&self, source: &Source, dir: &Path) -> Result<PathBuf> {
        let output = dir.join(format!("{}.so", source.name));
        self.prepare_image_build(source, dir, true)?
            .link_shared_library(&output)?;
        Ok(output)
    }

    /// Builds the dependencies of `source`, and returns the `Build` that links them into one image.
    fn prepare_image_build(&self, source: &Source, dir: &Path, shared: bool) -> Result<Build<'_>> {
        let mut build = self.configure_build(source);
        for linked_source in &source.linked_sources {
            let object = dir.join(format!("{}.o", linked_source.name));
            let part = self.configure_build(linked_source);
            if shared { part.pie(true) } else { part }.compile_object(&object)?;
            let language = Language::from_path(&linked_source.path);
            let cxx = matches!(language, Some(Language::Cxx | Language::ObjCxx));
            build = build.source(object).args(cxx.then_some("-lstdc++"));
        }
        for library in &source.libraries {
            build = build.source(self.build_library(library, dir)?);
        }
        for plugin in &source.plugins {
            self.build_library(plugin, dir)?;
        }
        Ok(build)
    }

    fn configure_build(&self, source: &Source) -> Build<'_> {
        self.config
            .create_build(&self.sdk)
            .source(&source.path)
            .arc(source.arc)
            .foundation(source.foundation)
            .arg("-I")
            .arg(&self.suite_directory)
            .args(FLAGS)
            .args(source.uses_libcxx.then_some("-stdlib=libc++"))
            .args(&source.flags)
    }

    fn write_root_class_object(&self, dir: &Path) -> Result<PathBuf> {
        let object = dir.join("root-class.o");
        if let Some(code) = self.root_class_object.get() {
            fs::write(&object, code)?;
        } else {
            let source = Source::read(&self.suite_directory.join(self.config.root_class_path()))?;
            self.configure_build(&source).compile_object(&object)?;
            let code = fs::read(&object)?;
            self.root_class_object.get_or_init(|| code);
        }
        Ok(object)
    }
}
